package search

import (
	"slices"
	"sync"

	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/topk"
)

// A ref is one candidate of one query: its address in the high half, and the query's place in the low one.
func newRef(address uint32, query int) uint64 { return uint64(address)<<32 | uint64(query) }
func addressOf(ref uint64) uint32             { return uint32(ref >> 32) }
func queryOf(ref uint64) uint32               { return uint32(ref) }

// candidates is what an index found for a batch, divided into buckets of neighbouring addresses so that workers can
// sort and refine them apart.
type candidates struct {
	buckets int
	// bucketScale times an address has the address's bucket in its high half.
	bucketScale uint64

	mu     sync.Mutex
	groups []groupRefs
}

// groupRefs is the refs of one group of queries, bucket by bucket.
type groupRefs struct {
	refs []uint64
	// ends has where each bucket's end.
	ends []int
}

// newCandidates has buckets for about so many refs, with addresses below endAddress.
func newCandidates(refs, mostBuckets int, endAddress uint64) *candidates {
	const bucketRefs = 384 // enough to be worth a task of their own
	buckets := min(max(refs/bucketRefs, 1), mostBuckets)
	return &candidates{buckets: buckets, bucketScale: uint64(buckets) << 32 / endAddress}
}

func (c *candidates) bucket(address uint32) uint64 { return uint64(address) * c.bucketScale >> 32 }

// add takes the candidates of the queries from first on. It is safe for concurrent use.
func (c *candidates) add(first int, found []index.Found) {
	if !slices.ContainsFunc(found, func(f index.Found) bool { return len(f.Addresses) > 0 }) {
		return
	}
	// It is a counting sort: next has each bucket's size, then its start, and at last its end.
	next := make([]int, c.buckets)
	for i := range found {
		for _, address := range found[i].Addresses {
			next[c.bucket(address)]++
		}
	}
	total := 0
	for b, size := range next {
		next[b] = total
		total += size
	}
	refs := make([]uint64, total)
	for i := range found {
		for _, address := range found[i].Addresses {
			b := c.bucket(address)
			refs[next[b]] = newRef(address, first+i)
			next[b]++
		}
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	c.groups = append(c.groups, groupRefs{refs: refs, ends: next})
}

// sorted returns a bucket's refs in order of address. They are valid until the sorter is used again.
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
