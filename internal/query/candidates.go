package query

import (
	"context"
	"sync"

	"github.com/adjoindb/adjoin/internal/quant"
	"github.com/adjoindb/adjoin/internal/topk"
)

// candidates is what the scan kept for a batch, divided into buckets of neighbouring addresses so that workers
// can sort and refine them apart.
type candidates struct {
	each, buckets int
	// spread times an address has the bucket in its high half.
	spread uint64
	// addresses has each position's, unless they are the same.
	addresses []uint32
	// estimates, where they are wanted, has each places for a query.
	estimates []float32

	mu     sync.Mutex
	groups []groupRefs
}

// groupRefs is one group's refs, by bucket. A ref has an address in its high half and its query in the low one
// or, with estimates, a position and its place in them.
type groupRefs struct {
	refs []uint64
	ends []int
}

func position(ref uint64) uint32 { return uint32(ref >> 32) }

// newCandidates has room for each candidates a query.
func (s *Searcher) newCandidates(ctx context.Context, queries, each int, estimated bool) (c *candidates, err error) {
	const bucketRefs, mostBuckets = 384, 256
	c = &candidates{each: each, buckets: min(max(queries*each/bucketRefs, 1), mostBuckets)}
	if s.snap.Remote() { // each bucket may cost its worker a round trip
		c.buckets = min(c.buckets, s.env.Workers())
	}
	end := s.index.Rows
	if estimated {
		c.estimates = make([]float32, queries*each)
	} else {
		c.addresses, end, err = s.addresses(ctx)
	}
	c.spread = uint64(c.buckets) << 32 / uint64(end)
	return c, err
}

func (c *candidates) address(key topk.Key) uint64 {
	if c.addresses != nil {
		return uint64(c.addresses[key.Position()])
	}
	return uint64(key.Position())
}

func (c *candidates) bucket(key topk.Key) uint64 { return c.address(key) * c.spread >> 32 }

// add takes the candidates of the queries from first on. It is safe for concurrent use.
func (c *candidates) add(first int, states []quant.Query) {
	next, total := make([]int, c.buckets), 0
	for i := range states {
		for _, key := range states[i].Top.Keys() {
			next[c.bucket(key)]++
		}
	}
	for b, count := range next {
		next[b], total = total, total+count
	}
	refs := make([]uint64, total)
	for i := range states {
		for j, key := range states[i].Top.Keys() {
			owner, b := first+i, c.bucket(key)
			if c.estimates != nil {
				owner = owner*c.each + j
				c.estimates[owner] = key.Score()
			}
			refs[next[b]] = c.address(key)<<32 | uint64(owner)
			next[b]++
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.groups = append(c.groups, groupRefs{refs, next})
}

// sorted returns a bucket's refs in storage order. They are valid until the sorter is used again.
func (c *candidates) sorted(bucket int, sorter *topk.Sorter) []uint64 {
	sorter.Values = sorter.Values[:0]
	for _, group := range c.groups {
		start := 0
		if bucket > 0 {
			start = group.ends[bucket-1]
		}
		sorter.Values = append(sorter.Values, group.refs[start:group.ends[bucket]]...)
	}
	sorter.SortByHigh()
	return sorter.Values
}
