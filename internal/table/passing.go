package table

import (
	"context"
	"fmt"
	"math/bits"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/bits-and-blooms/bitset"

	"github.com/adjoindb/adjoin/internal/columns"
	"github.com/adjoindb/adjoin/internal/predicate"
	"github.com/adjoindb/adjoin/internal/store"
	"github.com/adjoindb/adjoin/internal/work"
)

// passing returns the rows from firstID up to endID for which a predicate is true, and perhaps some deleted or
// neighbouring ones. Workers take whole row groups.
func (s *Snapshot) passing(ctx context.Context, env work.Env, where *predicate.Predicate, firstID, endID uint64) (*bitset.BitSet, error) {
	ids := bitset.New(uint(s.NextRowID))
	if where == nil {
		return ids.SetAll(), nil
	}
	files, err := s.openFragments(ctx, firstID)
	if err != nil {
		return nil, err
	}
	var groups [][]Chunk
	for _, file := range files {
		if file.Fragment.FirstID >= endID || file.markRanked(ctx, ids.Words(), where) {
			continue
		}
		for number, chunk := range file.Chunks {
			if number == 0 || chunk.RowGroup != file.Chunks[number-1].RowGroup {
				groups = append(groups, nil)
			}
			groups[len(groups)-1] = append(groups[len(groups)-1], Chunk{file, number})
		}
	}
	return ids, store.Waiting(env, s.Remote()).For(ctx, len(groups), func(_, g int) error {
		first, last := groups[g][0], groups[g][len(groups[g])-1]
		if first.RowID(0) >= endID || last.EndID() <= firstID ||
			!where.CanMatch(func(name string) (columns.Bounds, bool) { return first.file.Bounds(first.rowGroup(), name) }) {
			return nil
		}
		reader := s.Columns(where.Columns(), nil)
		for _, chunk := range groups[g] {
			arrays, err := reader.Cached(ctx, chunk)
			if err != nil {
				return err
			}
			if err := s.markPassing(ctx, ids.Words(), chunk, arrays, where); err != nil {
				return fmt.Errorf("%s: %w", chunk.file.uri, err)
			}
		}
		return nil
	})
}

// markPassing sets the bits of the ids of a chunk's rows that pass.
func (s *Snapshot) markPassing(ctx context.Context, ids []uint64, chunk Chunk, arrays []arrow.Array, where *predicate.Predicate) error {
	first := chunk.file.Chunks[chunk.number].First
	passed, err := where.Eval(ctx, arrays, nil, chunk.Rows())
	if err == nil {
		chunk.file.mark(ids, first, passed)
		return nil
	}
	// The row that raised the error may be a deleted one.
	live := s.live.places(chunk)
	for i := range arrays {
		if arrays[i], err = columns.Gather(arrays[i].DataType(), arrays[i:i+1], live); err != nil {
			return err
		}
	}
	passed, err = where.Eval(ctx, arrays, nil, len(live))
	for place := range bitset.From(passed).EachSet() {
		chunk.file.mark(ids, first+int64(live[place].Row), []uint64{1})
	}
	return err
}

// mark sets the bits of the ids of the rows that passed marks, from an offset on. Other rows may be marked at the
// same time, so the words at both ends are shared.
func (f *fragmentFile) mark(ids []uint64, offset int64, passed []uint64) {
	at, pending := f.rowID(offset)/64, uint64(0)
	flush := func(next uint64) {
		if pending != 0 {
			atomic.OrUint64(&ids[at], pending)
		}
		at, pending = next, 0
	}
	defer flush(0)
	if f.ids != nil {
		for w, word := range passed {
			for ; word != 0; word &= word - 1 {
				id := f.rowID(offset + int64(w*64+bits.TrailingZeros64(word)))
				if id/64 != at {
					flush(id / 64)
				}
				pending |= 1 << (id % 64)
			}
		}
		return
	}
	if len(passed) == 0 {
		return
	}
	shift, last := f.rowID(offset)%64, len(passed)-1
	pending = passed[0] << shift
	flush(at + 1)
	if last > 0 {
		for i, inner := 0, ids[at:at+uint64(last-1)]; i < len(inner); i++ {
			inner[i] = passed[i+1]<<shift | passed[i]>>1>>(63-shift)
		}
		at, pending = at+uint64(last-1), passed[last]<<shift|passed[last-1]>>(64-shift)
		flush(at + 1)
	}
	pending = passed[last] >> (64 - shift)
}

// rankedFrom is how many filters must have used a fragment's column before it is kept whole and ranked. Until then
// statistics may spare reading most of it.
const rankedFrom = 8

// rankedColumn is a fragment's column. Its values are nil where it is too large to keep.
type rankedColumn struct {
	values arrow.Array
	ranks  *predicate.Ranks
}

// markRanked is markPassing for a whole fragment whose columns many filters use. It reports whether it did so:
// errors are left for the chunks to raise.
func (f *fragmentFile) markRanked(ctx context.Context, ids []uint64, where *predicate.Predicate) bool {
	names, popular := where.Columns(), f.Rows > 0
	if !where.UsesRanks() {
		return false
	}
	for _, name := range names {
		uses, ok := f.filters.Load(name)
		if !ok {
			uses, _ = f.filters.LoadOrStore(name, new(atomic.Int64))
		}
		popular = uses.(*atomic.Int64).Add(1) >= rankedFrom && popular
	}
	if !popular {
		return false
	}
	arrays, ranks := make([]arrow.Array, len(names)), make([]*predicate.Ranks, len(names))
	for i, name := range names {
		column, err := store.Cached(ctx, store.Key{Object: f.key, Part: "ranked " + name}, func() (rankedColumn, int64, error) { return f.rank(ctx, name) })
		if arrays[i], ranks[i] = column.values, column.ranks; err != nil || column.values == nil {
			return false
		}
	}
	passed, err := where.Eval(ctx, arrays, ranks, int(f.Rows))
	if err == nil {
		f.mark(ids, 0, passed)
	}
	return err == nil
}

func (f *fragmentFile) rank(ctx context.Context, name string) (column rankedColumn, bytes int64, err error) {
	reader, chunks := Column{name: name, wanted: func(Chunk) bool { return true }}, make([]arrow.Array, len(f.Chunks))
	bytes = 8 * f.Rows
	for number := range chunks {
		if chunks[number], err = reader.Cached(ctx, Chunk{f, number}); err != nil {
			return column, 0, err
		}
		if bytes += columns.Bytes(chunks[number]); bytes > min(work.Memory()/16, 1<<30) {
			return column, 0, nil
		}
	}
	if column.values, err = array.Concatenate(chunks, columns.Allocator); err == nil {
		column.ranks = predicate.Rank(column.values)
	}
	return column, bytes, err
}
