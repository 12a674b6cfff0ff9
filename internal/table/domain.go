package table

import (
	"context"
	"fmt"
	"iter"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/bits-and-blooms/bitset"

	"github.com/adjoindb/adjoin/internal/columns"
	"github.com/adjoindb/adjoin/internal/formats"
	"github.com/adjoindb/adjoin/internal/predicate"
	"github.com/adjoindb/adjoin/internal/store"
	"github.com/adjoindb/adjoin/internal/work"
)

// Filter says which rows qualify. A nil field restricts nothing.
type Filter struct {
	Where        *predicate.Predicate
	Allow, Block *formats.RowSet
}

// Domain is exactly the rows of one snapshot that pass a filter. It is immutable. The zero value is empty,
// so a domain that failed to build never stands for all rows.
type Domain struct {
	// Key identifies the snapshot and the filter.
	Key  string
	Rows int64
	// ids has a bit for each member, unless the members are every id below all.
	ids   bitset.BitSet
	all   uint64
	whole bool
}

// Whole reports whether every row of the snapshot is a member.
func (d *Domain) Whole() bool { return d.whole }

// Count returns how many members there are from firstID up to endID.
func (d *Domain) Count(firstID, endID uint64) int64 {
	if d.all > 0 || firstID >= endID {
		return int64(endID - min(firstID, endID))
	}
	return int64(d.ids.OnesBetween(uint(firstID), uint(endID)))
}

// Has reports whether a row is a member.
func (d *Domain) Has(id uint64) bool { return id < d.all || d.ids.Test(uint(id)) }

// Between yields the members from firstID up to endID, in order.
func (d *Domain) Between(firstID, endID uint64) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for id := firstID; id < min(endID, d.all); id++ {
			if !yield(id) {
				return
			}
		}
		words := d.ids.Words()
		for w := firstID / 64; w < uint64(len(words)) && w*64 < endID; w++ {
			for word := words[w]; word != 0; word &= word - 1 {
				if id := w*64 + uint64(bits.TrailingZeros64(word)); id >= firstID && id < endID && !yield(id) {
					return
				}
			}
		}
	}
}

// Next returns up to n members from *from on, and moves that past them.
func (d *Domain) Next(from *uint64, n int) (ids []uint64) {
	for id := range d.Between(*from, NoRow) {
		if len(ids) == n {
			break
		}
		ids, *from = append(ids, id), id+1
	}
	return ids
}

// Pick returns the ids of the members at some places, in order. It sorts the places.
func (d *Domain) Pick(places []int) (ids []uint64) {
	slices.Sort(places)
	place := 0
	for id := range d.Between(0, NoRow) {
		if len(ids) < len(places) && places[len(ids)] == place {
			ids = append(ids, id)
		}
		place++
	}
	return ids
}

// Touches reports whether any of a chunk's rows may be a member.
func (d *Domain) Touches(chunk Chunk) bool {
	for range d.Between(chunk.RowID(0), chunk.EndID()) {
		return true
	}
	return false
}

// All returns the domain of every row.
func (s *Snapshot) All() *Domain { return s.live }

// Domain builds a filter's domain, or finds it in the cache.
func (s *Snapshot) Domain(ctx context.Context, env work.Env, filter Filter) (*Domain, error) {
	if filter == (Filter{}) {
		return s.All(), nil
	}
	key := s.CommitID
	if filter.Where != nil {
		key += " where " + filter.Where.Key()
	}
	if filter.Allow != nil {
		key += " allow " + filter.Allow.Digest
	}
	if filter.Block != nil {
		key += " block " + filter.Block.Digest
	}
	return store.Cached(ctx, store.Key{Object: key, Part: "domain"}, func() (*Domain, int64, error) {
		ids, err := s.passing(ctx, env, filter.Where)
		if err != nil {
			return nil, 0, err
		}
		if s.live.all == 0 {
			ids.InPlaceIntersection(&s.live.ids)
		}
		if filter.Allow != nil {
			ids.InPlaceIntersection(dense(filter.Allow.IDs, s.NextRowID))
		}
		if filter.Block != nil {
			ids.InPlaceDifference(dense(filter.Block.IDs, s.NextRowID))
		}
		if rows := int64(ids.Count()); rows < s.Rows() {
			return &Domain{Key: key, Rows: rows, ids: *ids}, int64(s.NextRowID / 8), nil
		}
		return s.All(), 0, nil
	})
}

// passing returns the rows for which a predicate is true. Workers take whole row groups.
func (s *Snapshot) passing(ctx context.Context, env work.Env, where *predicate.Predicate) (*bitset.BitSet, error) {
	ids := bitset.New(uint(s.NextRowID))
	if where == nil {
		return ids.SetAll(), nil
	}
	groups, err := s.rowGroups(ctx)
	if err != nil {
		return nil, err
	}
	return ids, store.Waiting(env, s.Remote()).For(ctx, len(groups), func(_, g int) error {
		first := groups[g][0]
		if !where.CanMatch(func(name string) (columns.Bounds, bool) { return first.file.Bounds(first.rowGroup(), name) }) {
			return nil
		}
		reader := s.Columns(where.Columns(), nil)
		for _, chunk := range groups[g] {
			arrays, err := reader.Cached(ctx, chunk)
			if err != nil {
				return err
			}
			if err := s.markPassing(ids.Words(), chunk, arrays, where); err != nil {
				return fmt.Errorf("%s: %w", chunk.file.uri, err)
			}
		}
		return nil
	})
}

// markPassing sets the bits of the ids of a chunk's rows that pass. Neighbouring chunks may do so at the same time.
// Deleted rows are not evaluated, since one of them could raise an error.
func (s *Snapshot) markPassing(ids []uint64, chunk Chunk, arrays []arrow.Array, where *predicate.Predicate) (err error) {
	rows := chunk.Rows()
	var live []columns.Ref
	if int64(rows) != s.live.Count(chunk.RowID(0), chunk.EndID()) || chunk.file.ids != nil {
		live = s.live.places(chunk)
		rows = len(live)
	}
	for i := 0; i < len(arrays) && rows < chunk.Rows() && err == nil; i++ {
		arrays[i], err = columns.Gather(arrays[i].DataType(), arrays[i:i+1], live)
	}
	if err != nil || rows == 0 {
		return err
	}
	passed, err := where.Eval(arrays, rows)
	first, shift := chunk.RowID(0)/64, chunk.RowID(0)%64
	for w, word := range passed {
		for ; live != nil && word != 0; word &= word - 1 {
			id := chunk.RowID(int(live[w*64+bits.TrailingZeros64(word)].Row))
			atomic.OrUint64(&ids[id/64], 1<<(id%64))
		}
		for i, part := range [2]uint64{word << shift, word >> (64 - shift)} { // consecutive ids, a word at a time
			if part != 0 {
				atomic.OrUint64(&ids[first+uint64(w+i)], part)
			}
		}
	}
	return err
}

// rowGroups returns all chunks, by row group.
func (s *Snapshot) rowGroups(ctx context.Context) (groups [][]Chunk, err error) {
	var last Chunk
	for chunk, err := range s.Chunks(ctx, 0) {
		if err != nil {
			return nil, err
		}
		if chunk.file != last.file || chunk.rowGroup() != last.rowGroup() {
			groups = append(groups, nil)
		}
		groups[len(groups)-1], last = append(groups[len(groups)-1], chunk), chunk
	}
	return groups, nil
}

// places returns the members among a chunk's rows.
func (d *Domain) places(chunk Chunk) []columns.Ref {
	refs := make([]columns.Ref, 0, chunk.Rows())
	for row := range chunk.Rows() {
		if d.Has(chunk.RowID(row)) {
			refs = append(refs, columns.Ref{Row: int32(row)})
		}
	}
	return refs
}

// members returns the rows of a chunk's column that are in the domain.
func (d *Domain) members(chunk Chunk, column arrow.Array) (arrow.Array, error) {
	if refs := d.places(chunk); len(refs) < column.Len() {
		return columns.Gather(column.DataType(), []arrow.Array{column}, refs)
	}
	return column, nil
}
