package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/adjoindb/adjoin"
)

// request is the options of a search, a join or a scan.
type request struct {
	adjoin.JoinOptions
	vectors                           [][]float32
	version                           string
	leftTable, leftVersion, leftWhere string
	asSearch, quoteWide               bool
	part, parts                       int
}

// operation is a set of the routes that take options.
type operation uint8

const (
	onSearch operation = 1 << iota
	onJoin
	onScan
	onNearest = onSearch | onJoin
	onAll     = onNearest | onScan
)

// field is an option. A null leaves it unset, except where it filters.
type field struct {
	name    string
	on      operation
	filters bool
	decode  decoder
}

type decoder func(r *request, text []byte) error

var fields = []field{
	{"vector", onSearch, false, nil},
	{"vectors", onSearch, false, nil},
	{"k", onNearest, false, positive(func(r *request) *int { return &r.K })},
	{"select", onAll, false, plain(func(r *request) any { return &r.Select })},
	{"where", onAll, true, predicate(func(r *request) *string { return &r.Where })},
	{"params", onAll, false, decodeParams},
	{"version", onAll, false, versionName(func(r *request) *string { return &r.version })},
	{"allow_rows", onAll, true, mask(func(r *request) **adjoin.RowSet { return &r.AllowRows })},
	{"block_rows", onAll, true, mask(func(r *request) **adjoin.RowSet { return &r.BlockRows })},
	{"on", onNearest, false, plain(func(r *request) any { return &r.On })},
	{"metric", onNearest, false, plain(func(r *request) any { return &r.Metric })},
	{"filter_mode", onNearest, false, either("pre", "post", func(r *request) *bool { return &r.PostFilter })},
	{"min_distance", onNearest, false, plain(func(r *request) any { return &r.MinDistance })},
	{"max_distance", onNearest, false, plain(func(r *request) any { return &r.MaxDistance })},
	{"min_similarity", onNearest, false, plain(func(r *request) any { return &r.MinSimilarity })},
	{"recall", onNearest, false, positive(func(r *request) *float64 { return &r.Recall })},
	{"exact", onNearest, false, plain(func(r *request) any { return &r.Exact })},
	{"nprobes", onNearest, false, positive(func(r *request) *int { return &r.NProbes })},
	{"max_nprobes", onNearest, false, positive(func(r *request) *int { return &r.MaxNProbes })},
	{"refine", onNearest, false, plain(func(r *request) any { return &r.Refine })},
	{"int64", onSearch, false, either("number", "string", func(r *request) *bool { return &r.quoteWide })},
	{"left_on", onJoin, false, plain(func(r *request) any { return &r.LeftOn })},
	{"left_select", onJoin, false, plain(func(r *request) any { return &r.LeftSelect })},
	{"left_table", onJoin, false, plain(func(r *request) any { return &r.leftTable })},
	{"left_version", onJoin, false, versionName(func(r *request) *string { return &r.leftVersion })},
	{"left_where", onJoin, true, predicate(func(r *request) *string { return &r.leftWhere })},
	{"how", onJoin, false, either("inner", "left", func(r *request) *bool { return &r.KeepUnmatched })},
	{"match", onJoin, true, decodeMatch},
	{"exclude_self", onJoin, false, plain(func(r *request) any { return &r.ExcludeSelf })},
	{"unique_pairs", onJoin, false, plain(func(r *request) any { return &r.UniquePairs })},
	{"audit", onJoin, false, plain(func(r *request) any { return &r.Audit })},
	{"settings", onJoin, false, plain(func(r *request) any { return &r.Settings })},
	{"as_search", onJoin, false, plain(func(r *request) any { return &r.asSearch })},
	{"part", onScan, false, plain(func(r *request) any { return &r.part })},
	{"parts", onScan, false, positive(func(r *request) *int { return &r.parts })},
}

// parseRequest reads a JSON object of options. The result shares no memory with the text.
func parseRequest(text []byte, on operation, limits *Limits, ticket *ticket) (*request, error) {
	const expansion = 16 // of a list of short values, once decoded
	r, s := &request{}, scanner{text: text}
	var seen uint64
	var filterBytes int64
	err := s.sequence('{', '}', func() error {
		name, err := s.quoted()
		if err != nil {
			return err
		}
		i := slices.IndexFunc(fields, func(f field) bool { return f.name == string(name) && f.on&on != 0 })
		switch {
		case i < 0:
			return badOption("unknown field %.40q", name)
		case seen&(1<<i) != 0:
			return badOption("the field %q is repeated", name)
		case !s.take(':'):
			return s.expected(":")
		}
		f := &fields[i]
		if seen |= 1 << i; s.takeNull() {
			if f.filters {
				return badOption("%s is null: leave it out to do without it", f.name)
			}
			return nil
		}
		if f.decode == nil {
			return r.readVectors(&s, f.name == "vectors", limits.Queries)
		}
		value := s.value()
		if f.name == "params" || strings.HasSuffix(f.name, "where") {
			if filterBytes += int64(len(value)); filterBytes > limits.Filter {
				return overLimit("the filter and its parameters have over %d bytes: send a row mask, or raise --max-filter", limits.Filter)
			}
			if err := ticket.reserve(compiledBytes(value)); err != nil {
				return err
			}
		}
		if !strings.HasSuffix(f.name, "_rows") || !bytes.HasPrefix(value, []byte{'"'}) { // Roaring does not expand
			if err := ticket.reserve(expansion * int64(len(value))); err != nil {
				return err
			}
		}
		if err := f.decode(r, value); err != nil {
			if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
				err = fmt.Errorf("found %s where %s belongs", wrong.Value, wrong.Type)
			}
			return badOption("%s: %v", f.name, err)
		}
		return nil
	})
	if s.peek(); err == nil && s.at < len(text) {
		err = s.expected("the end")
	}
	return r, err
}

func (r *request) readVectors(s *scanner, several bool, most int64) error {
	if r.vectors != nil {
		return badOption("give vector or vectors, not both")
	}
	read := func() error {
		if int64(len(r.vectors)) == most {
			return overLimit("a search takes up to %d vectors: use /join, or raise --max-queries", most)
		}
		vector, err := s.vector()
		r.vectors = append(r.vectors, vector)
		return err
	}
	if r.vectors = [][]float32{}; several {
		return s.sequence('[', ']', read)
	}
	return read()
}

func plain(target func(*request) any) decoder {
	return func(r *request, text []byte) error { return json.Unmarshal(text, target(r)) }
}

// positive refuses 0, which the library would take for its default.
func positive[T int | float64](target func(*request) *T) decoder {
	return func(r *request, text []byte) error {
		if err := json.Unmarshal(text, target(r)); err != nil || *target(r) > 0 {
			return err
		}
		return errors.New("it must be above 0")
	}
}

func either(off, on string, target func(*request) *bool) decoder {
	return func(r *request, text []byte) error {
		var choice string
		if json.Unmarshal(text, &choice) != nil || choice != off && choice != on {
			return fmt.Errorf("use %q or %q", off, on)
		}
		*target(r) = choice == on
		return nil
	}
}

func predicate(target func(*request) *string) decoder {
	return func(r *request, text []byte) error {
		if err := json.Unmarshal(text, target(r)); err != nil || strings.TrimSpace(*target(r)) != "" {
			return err
		}
		return errors.New("it is empty")
	}
}

func versionName(target func(*request) *string) decoder {
	return func(r *request, text []byte) error {
		var number uint64
		if json.Unmarshal(text, &number) == nil {
			*target(r) = strconv.FormatUint(number, 10)
		} else if json.Unmarshal(text, target(r)) != nil || *target(r) == "" {
			return errors.New("it must be a version's number or tag")
		}
		return nil
	}
}

func mask(target func(*request) **adjoin.RowSet) decoder {
	return func(r *request, text []byte) (err error) {
		if bytes.HasPrefix(text, []byte{'['}) {
			var ids []uint64
			if bytes.Contains(text, []byte("null")) {
				return errors.New("a row id is null")
			}
			err := json.Unmarshal(text, &ids)
			*target(r) = adjoin.NewRowSet(ids...)
			return err
		}
		var data []byte
		if json.Unmarshal(text, &data) != nil || len(data) == 0 {
			return errors.New("it must be a list of row ids, or base64 of 64-bit portable Roaring")
		}
		*target(r), err = adjoin.ReadRowSet(bytes.NewReader(data))
		return err
	}
}

// decodeParams keeps numbers as text, so that integers and decimals lose no digit.
func decodeParams(r *request, text []byte) error {
	if !json.Valid(text) {
		return errors.New("it is malformed JSON")
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&r.Params); err != nil {
		return err
	}
	s, seen := scanner{text: text}, map[string]bool{}
	return s.sequence('{', '}', func() error {
		name, err := s.quoted()
		if seen[string(name)] {
			return fmt.Errorf("%.40q is repeated", name)
		}
		seen[string(name)] = true
		s.take(':')
		s.value()
		return err
	})
}

// decodeMatch reads a list whose items are a column's name, or a pair of a left and a right one.
func decodeMatch(r *request, text []byte) error {
	var items []json.RawMessage
	if err := json.Unmarshal(text, &items); err != nil {
		return err
	}
	for _, item := range items {
		var name string
		var pair []string
		if json.Unmarshal(item, &name) == nil && name != "" {
			pair = []string{name, name}
		} else if json.Unmarshal(item, &pair) != nil || len(pair) != 2 {
			return errors.New("each key must be a column's name, or a pair of a left and a right one")
		}
		r.Match = append(r.Match, adjoin.Match{Left: pair[0], Right: pair[1]})
	}
	return nil
}
