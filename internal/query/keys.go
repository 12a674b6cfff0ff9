package query

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/adjoindb/adjoin/internal/columns"
	"github.com/adjoindb/adjoin/internal/fault"
)

// Match is a left and a right column whose values must be equal.
type Match struct{ Left, Right string }

// noKey is the key of what can match nothing.
const noKey = -1

// keys divides a domain by the values of some columns, and numbers the parts.
type keys struct {
	left, right []string
	numbers     map[string]int32
	// byRow has each row id's key.
	byRow []int32
	// ids has the rows by key, and ends where each key's end.
	ids    []uint64
	ends   []int
	scopes []*scope
}

// matchColumns checks that each pair of columns can be compared, and returns their exact names.
func (s *Searcher) matchColumns(left side, matches []Match) (lefts, rights []string, err error) {
	for _, match := range matches {
		l, err := columns.Find(left.schema, match.Left)
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", left.name, err)
		}
		r, err := columns.Find(s.snap.Schema, match.Right)
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", s.snap.Name, err)
		}
		allNull := l.Type.ID() == arrow.NULL || r.Type.ID() == arrow.NULL
		if kind := columns.KeyKind(l.Type); !allNull && (kind == "" || kind != columns.KeyKind(r.Type)) {
			return nil, nil, fault.New(fault.ErrOption, "cannot match column %q (%s) with column %q (%s)",
				l.Name, columns.TypeName(l.Type), r.Name, columns.TypeName(r.Type))
		}
		lefts, rights = append(lefts, l.Name), append(rights, r.Name)
	}
	return lefts, rights, nil
}

// divide reads the domain's keys.
func (s *Searcher) divide(ctx context.Context, left side, matches []Match) error {
	defer timed(&s.stats.Seconds.Filter)()
	lefts, rights, err := s.matchColumns(left, matches)
	if err != nil {
		return err
	}
	k := &keys{left: lefts, right: rights, numbers: map[string]int32{}, byRow: slices.Repeat([]int32{noKey}, int(s.snap.NextRowID))}
	if err := s.snap.Keys(ctx, rights, s.domain, k.add); err != nil {
		return err
	}
	k.list()
	s.keys = k
	return nil
}

// add counts a row, in ends.
func (k *keys) add(id uint64, key []byte) {
	number, known := k.numbers[string(key)]
	if !known {
		number = int32(len(k.ends))
		k.numbers[string(key)], k.ends = number, append(k.ends, 0)
	}
	k.byRow[id] = number
	k.ends[number]++
}

// list turns the counts into lists.
func (k *keys) list() {
	total := 0
	for number, count := range k.ends {
		k.ends[number], total = total, total+count
	}
	k.ids, k.scopes = make([]uint64, total), make([]*scope, len(k.ends))
	for id, number := range k.byRow {
		if number != noKey {
			k.ids[k.ends[number]] = uint64(id)
			k.ends[number]++
		}
	}
}

func (k *keys) rows(number int) []uint64 {
	if number == 0 {
		return k.ids[:k.ends[0]]
	}
	return k.ids[k.ends[number-1]:k.ends[number]]
}

// typicalRows returns how many rows share a random row's key, on average.
func (k *keys) typicalRows() int64 {
	var squares float64
	for number := range k.ends {
		squares += float64(len(k.rows(number))) * float64(len(k.rows(number)))
	}
	return int64(squares / float64(max(len(k.ids), 1)))
}

// of returns the key of each row of a left batch.
func (k *keys) of(batch arrow.RecordBatch) []int32 {
	arrays, numbers := make([]arrow.Array, len(k.left)), make([]int32, batch.NumRows())
	for i, name := range k.left {
		arrays[i] = columns.Of(batch, name)
	}
	var key []byte
	for row := range numbers {
		var valid bool
		key, valid = columns.AppendKey(key[:0], arrays, row)
		number, known := k.numbers[string(key)]
		if numbers[row] = number; !valid || !known {
			numbers[row] = noKey
		}
	}
	return numbers
}

// narrow gives queries their keys, which are by place in the batch, and their scopes. It drops those that
// can match nothing.
func (s *Searcher) narrow(ctx context.Context, queries []*query, numbers []int32) ([]*query, error) {
	queries = slices.DeleteFunc(queries, func(q *query) bool { return numbers[q.ID] == noKey })
	for _, q := range queries {
		q.key = numbers[q.ID]
	}
	if s.index == nil {
		return queries, nil
	}
	locate, err := s.index.Locator(ctx)
	if err != nil {
		return nil, err
	}
	groups := groupByKey(queries)
	return queries, s.env.For(ctx, len(groups), func(_, g int) error {
		key := groups[g][0].key
		if s.keys.scopes[key] == nil {
			s.keys.scopes[key] = newScope(s.index, locate, slices.Values(s.keys.rows(int(key))))
		}
		for _, q := range groups[g] {
			q.scope = s.keys.scopes[key]
		}
		return nil
	})
}
