package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/adjoindb/adjoin"
	"github.com/adjoindb/adjoin/internal/store"
)

// whereFlags is a predicate and its parameters.
type whereFlags struct {
	flags  *pflag.FlagSet
	where  string
	params []string
}

func (f *whereFlags) register(flags *pflag.FlagSet) {
	f.flags = flags
	flags.Func("where", "SQL `predicate` that the rows pass, or @FILE", setOnce(&f.where))
	flags.StringArrayVar(&f.params, "param", nil, "bind $NAME in a predicate, as `NAME=VALUE`")
}

func (f *whereFlags) resolve(ctx context.Context) (where string, params adjoin.Params, err error) {
	if params, err = parseParams(f.params); err == nil && f.flags.Changed("where") {
		where, err = predicateText(ctx, "--where", f.where)
	}
	return where, params, err
}

// filterFlags says which rows a search may find.
type filterFlags struct {
	predicate          whereFlags
	mode, allow, block string
}

func (f *filterFlags) register(flags *pflag.FlagSet, o *adjoin.SearchOptions) {
	f.predicate.register(flags)
	flags.StringVar(&f.mode, "filter-mode", "pre", "pre, or post to filter the k nearest and perhaps return fewer")
	flags.Func("allow-rows", "find only the row ids in this `file`: Roaring, or one a line", setOnce(&f.allow))
	flags.Func("block-rows", "never find the row ids in this `file`", setOnce(&f.block))
	flags.Func("max-distance", "greatest `distance`, inclusive; without -k, find every row in range", setNumber(&o.MaxDistance, 32))
	flags.Func("min-distance", "least `distance`, inclusive", setNumber(&o.MinDistance, 32))
	flags.Func("min-similarity", "cosine with --max-distance 1 − `S`", setNumber(&o.MinSimilarity, 64))
}

// setOnce refuses a repeat, which would otherwise drop the earlier filter in silence.
func setOnce(target *string) func(string) error {
	given := false
	return func(text string) error {
		if given {
			return errors.New("it may be given only once")
		}
		*target, given = text, true
		return nil
	}
}

func setNumber[T float32 | float64](target **T, bits int) func(string) error {
	return func(text string) error {
		value, err := strconv.ParseFloat(text, bits)
		if *target = new(T(value)); err != nil {
			return errors.New("not a number in range")
		}
		return nil
	}
}

func (f *filterFlags) resolve(ctx context.Context, flags *pflag.FlagSet, o *adjoin.SearchOptions) (err error) {
	if o.PostFilter = f.mode == "post"; f.mode != "pre" && f.mode != "post" {
		return usage("unknown --filter-mode %q: use pre or post", f.mode)
	}
	if o.Where, o.Params, err = f.predicate.resolve(ctx); err != nil {
		return err
	}
	if flags.Changed("allow-rows") {
		if o.AllowRows, err = readRowSet(ctx, f.allow); err != nil {
			return err
		}
	}
	if flags.Changed("block-rows") {
		o.BlockRows, err = readRowSet(ctx, f.block)
	}
	return err
}

// predicateText resolves @FILE. It refuses an empty predicate, which an unset shell variable would give.
func predicateText(ctx context.Context, flag, text string) (string, error) {
	if path, ok := strings.CutPrefix(text, "@"); ok {
		data, err := store.Anywhere.Get(ctx, path)
		if err == nil {
			data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
		}
		if err != nil {
			return "", fmt.Errorf("%s: %w", flag, err)
		}
		text = string(data)
	}
	if strings.TrimSpace(text) == "" {
		return "", usage("%s is empty", flag)
	}
	return text, nil
}

func parseParams(assignments []string) (adjoin.Params, error) {
	params := adjoin.Params{}
	for _, assignment := range assignments {
		name, value, ok := strings.Cut(assignment, "=")
		if !ok || name == "" || params[name] != nil {
			return nil, usage("--param %q is not NAME=VALUE with a new name", assignment)
		}
		params[name] = adjoin.Text(value)
	}
	return params, nil
}

func readRowSet(ctx context.Context, path string) (*adjoin.RowSet, error) {
	data, err := store.Anywhere.Get(ctx, path)
	if err != nil {
		return nil, err
	}
	set, err := adjoin.ReadRowSet(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return set, nil
}
