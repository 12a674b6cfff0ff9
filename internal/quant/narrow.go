package quant

import (
	"math"

	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/topk"
)

// narrow spares a query that has no limit yet from being offered a whole chunk. It bisects for a score that a few more
// of the rows that passed are within than the query keeps, and clears the bits of the others. What the query keeps in
// the end is the same.
func (s *Scratch) narrow(top *topk.Reservoir, passed []uint32, scores []float32) {
	const mostTries, sampled = 6, 8
	wanted := top.Size() + 1 // one over, so that its limit ends at its last key, as without this
	if countMembers(passed, 0) < 3*wanted {
		return
	}
	scores = scores[:len(passed)*simd.BlockRows]
	within := s.within[:len(passed)]

	// Some rows' mean is likely to be above a third of all. Those that pad a block, and are infinite, come last.
	low, high := scores[simd.ArgMin(scores)], float32(0)
	for _, score := range scores[:sampled] {
		high += score / sampled
	}
	limit := high - (high-low)/4
	for range mostTries {
		if !(limit < math.MaxFloat32) {
			return
		}
		simd.AtMost(within, scores, limit)
		intersect(within, passed)
		count := countMembers(within, 0)
		if count < wanted {
			low = limit
		} else {
			high = limit
			copy(passed, within)
			top.Drop(limit)
		}
		if count >= wanted && count < 2*wanted {
			return
		}
		limit = (low + high) / 2
	}
}
