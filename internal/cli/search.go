package cli

import (
	"context"
	"os"
	"reflect"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/cobra"

	"github.com/adjoindb/adjoin"
	"github.com/adjoindb/adjoin/internal/store"
)

func (a *app) joinCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "join LEFT RIGHT",
		Short: "Pair each row of LEFT with its nearest rows of RIGHT",
		Example: `  adjoin join queries.parquet products.parquet -k 10 -o matches.parquet
  adjoin join queries.npy products.npy --left-with queries.txt --with products.csv
  adjoin join products products --unique-pairs --min-similarity 0.95
  adjoin join offers.parquet products --match country --where 'price < $most' --param most=50`,
		Args: cobra.ExactArgs(2),
	}
	f := newSearchFlags(command)
	f.flags.StringSliceVar(&f.options.LeftSelect, "left-select", nil, "`columns` of LEFT to return (default: all but the vectors)")
	how := f.flags.String("how", "inner", "inner, or left to keep the rows of LEFT that find nothing")
	f.flags.BoolVar(&f.options.ExcludeSelf, "exclude-self", false, "where LEFT is RIGHT, keep a row from finding itself")
	f.flags.BoolVar(&f.options.UniquePairs, "unique-pairs", false, "where LEFT is RIGHT, report each pair of different rows once")
	f.flags.Func("match", "find only rows that share this key, as `COL[=RIGHTCOL]`; repeatable", func(text string) error {
		left, right, _ := strings.Cut(text, "=")
		f.options.Match = append(f.options.Match, adjoin.Match{Left: left, Right: right})
		return nil
	})
	f.flags.StringVar((*string)(&f.options.Audit), "audit", "auto", "auto, on or off: tune and measure recall on a sample of LEFT")
	settings := f.flags.String("settings", "", "replay the settings in this `file` from --stats, with no retuning")
	command.RunE = a.run(func(ctx context.Context, args []string) (err error) {
		if f.flags.Changed("settings") {
			if f.options.Settings, err = readSettings(ctx, *settings); err != nil {
				return err
			}
		}
		if f.options.KeepUnmatched = *how == "left"; *how != "left" && *how != "inner" {
			return usage("unknown --how %q: use inner or left", *how)
		}
		left := func(right *adjoin.Snapshot) adjoin.Source {
			if sameFile(args[0], args[1]) && (!a.leftRead.given() || reflect.DeepEqual(a.leftRead, a.read)) {
				return right
			}
			return a.leftRead.source(ctx, args[0])
		}
		return a.answer(ctx, f, question{args[1], args[0], left, func(right *adjoin.Snapshot) batches { return right.Join(ctx, left(right), f.options) }})
	})
	return command
}

func (a *app) searchCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "search SOURCE",
		Short: "Find the nearest rows for a vector or a file of them",
		Example: `  adjoin search products --vector '[0.1, 0.7, -0.2]' -k 5
  adjoin search products --queries queries.parquet --select title -o hits.csv`,
		Args: cobra.ExactArgs(1),
	}
	literal := command.Flags().String("vector", "", "one query, as `[numbers]`")
	queries := command.Flags().String("queries", "", "a `SOURCE` of queries")
	like := command.Flags().String("like", "", "use the rows that pass this `predicate` as the queries")
	f := newSearchFlags(command)
	command.MarkFlagsOneRequired("vector", "queries", "like")
	command.MarkFlagsMutuallyExclusive("vector", "queries", "like")
	command.RunE = a.run(func(ctx context.Context, args []string) error {
		q := question{path: args[0], others: *queries}
		switch {
		case f.flags.Changed("queries"):
			q.find = func(snap *adjoin.Snapshot) batches {
				return snap.SearchAll(ctx, a.leftRead.source(ctx, *queries), f.options)
			}
		case f.flags.Changed("like"):
			where, err := predicateText(ctx, "--like", *like)
			if err != nil {
				return err
			}
			q.find = func(snap *adjoin.Snapshot) batches {
				return snap.SearchAll(ctx, snap.Where(where, f.options.Params), f.options)
			}
		default:
			vector, err := parseVector(*literal)
			if err != nil {
				return err
			}
			q.find = func(snap *adjoin.Snapshot) batches { return searchOne(ctx, snap, vector, f) }
		}
		return a.answer(ctx, f, q)
	})
	return command
}

func searchOne(ctx context.Context, snap *adjoin.Snapshot, vector []float32, f *searchFlags) batches {
	return func(yield func(arrow.RecordBatch, error) bool) {
		result, err := snap.Search(ctx, [][]float32{vector}, f.options.SearchOptions)
		if err != nil {
			yield(nil, err)
			return
		}
		f.stats = result.Stats
		yield(result.Rows, nil)
	}
}

// parseVector reads numbers that commas, or else spaces, separate, with or without brackets.
func parseVector(text string) ([]float32, error) {
	inner := strings.TrimSpace(text)
	if strings.HasPrefix(inner, "[") && strings.HasSuffix(inner, "]") {
		inner = inner[1 : len(inner)-1]
	}
	words := strings.Split(inner, ",")
	if len(words) == 1 && strings.TrimSpace(inner) != "" {
		words = strings.Fields(inner)
	}
	vector := make([]float32, len(words))
	for i, word := range words {
		value, err := strconv.ParseFloat(strings.TrimSpace(word), 32)
		if err != nil {
			return nil, usage("--vector: value %d, %.40q, is not a float32 number", i+1, strings.TrimSpace(word))
		}
		vector[i] = float32(value)
	}
	return vector, nil
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return store.Anywhere.URI(a) == store.Anywhere.URI(b) || errA == nil && errB == nil && os.SameFile(first, second)
}
