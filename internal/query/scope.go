package query

import (
	"context"
	"iter"
	"math"

	"github.com/adjoindb/adjoin/internal/ivf"
	"github.com/adjoindb/adjoin/internal/quant"
	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/store"
	"github.com/adjoindb/adjoin/internal/topk"
)

// scope is the indexed rows that a query may find: those of the domain or, in a join on keys, those of them
// that have its key. It is immutable. Without an index it is empty.
type scope struct {
	// members is nil where they are so few that probing never pays.
	members *ivf.Members
	// positions lists the members in order. It is nil where they are all the rows.
	positions []uint32
	// emptiness is the mean for queries like the index's rows.
	emptiness float64
}

func (c *scope) rows() int {
	if c.members != nil {
		return c.members.Rows
	}
	return len(c.positions)
}

// fewestToProbe is the size below which part of an index is always scanned.
const fewestToProbe = 256

// newScope finds rows in the index by its map alone.
func newScope(index *ivf.Index, locate func(uint64) uint32, ids iter.Seq[uint64]) *scope {
	var sorter topk.Sorter
	for id := range ids {
		if at := locate(id); at != quant.NoPosition {
			sorter.Values = append(sorter.Values, uint64(at)<<32)
		}
	}
	sorter.SortByHigh()
	c := &scope{positions: make([]uint32, len(sorter.Values))}
	for i, value := range sorter.Values {
		c.positions[i] = position(value)
	}
	if len(c.positions) >= fewestToProbe {
		c.members = index.Members(c.positions)
		for p, size := range index.Sizes {
			c.emptiness += emptiness(index, c.members, p) * float64(size) / float64(index.Rows)
		}
	}
	return c
}

// domainScope returns the scope of the whole domain.
func (s *Searcher) domainScope(ctx context.Context) (*scope, error) {
	if s.domain.Rows == int64(s.snap.NextRowID) {
		return &scope{members: s.index.All}, nil
	}
	return store.Cached(ctx, store.Key{Object: s.domain.Key, Part: "scope " + s.index.ID}, func() (*scope, int64, error) {
		locate, err := s.index.Locator(ctx)
		if err != nil {
			return nil, 0, err
		}
		c := newScope(s.index, locate, s.domain.Between(0, s.index.EndID))
		if len(c.positions) == s.index.Rows {
			c = &scope{members: s.index.All}
		}
		return c, int64(4*len(c.positions) + s.index.Rows/8 + 40*len(s.index.Centroids)), nil
	})
}

// costs estimates the nanoseconds a query for probing the scope by a rule, and for scanning its members.
func (c *scope) costs(index *ivf.Index, r rule, k int) (probe, scan float64) {
	scan = exactCost(float64(c.rows()), index.Dim)
	m := c.members
	if m == nil {
		return math.Inf(1), scan
	}
	partitions := min(float64(m.Partitions), (1+c.emptiness)*float64(r.MeanProbes)*math.Pow(float64(index.Rows)/float64(m.Rows), 0.6))
	rows := partitions * (float64(m.Rows)/float64(m.Partitions) + simd.BlockRows/2)
	return routeCost(index.Model) + probeCost(index.Model, partitions, rows, float64(min(widening{emptiness: c.emptiness}.candidates(r.candidates(index, k)), m.Rows)), r.Beam), scan
}

// probed reports whether the scope is probed by a rule, rather than scanned exactly. The batch plays no part.
func (c *scope) probed(index *ivf.Index, r rule, k int) bool {
	const worthwhile = 0.75 // at nearly the same cost, the exact answer is better
	probe, scan := c.costs(index, r, k)
	return c.positions == nil || probe < worthwhile*scan
}
