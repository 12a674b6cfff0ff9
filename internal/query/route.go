package query

import (
	"math/bits"

	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/topk"
	"github.com/adjoindb/adjoin/internal/work"
)

// route hands out one query's partitions, nearest first, without sorting them all: it keeps the least score of
// each block of centroids. A partition that was handed out, or is to be skipped, has the score +Inf.
type route struct {
	scores []float32
	least  []float32
	// offset makes a centroid's score comparable with rows' scores.
	offset float32
	// nearest is the score of the first partition handed out.
	nearest float32
	// probes and members count the partitions handed out, and the rows in them that the query may find.
	probes, members int
}

func (r *route) reset(scores []float32, offset float32) {
	blocks := len(scores) / simd.BlockRows
	*r = route{scores: scores, least: work.Resize(r.least, simd.RoundUp(blocks, simd.BlockRows)), offset: offset}
	for b := range r.least {
		if r.least[b] = infinity; b < blocks {
			r.update(b)
		}
	}
}

func (r *route) block(b int) []float32 { return r.scores[b*simd.BlockRows:][:simd.BlockRows] }

func (r *route) update(b int) { r.least[b] = r.block(b)[simd.ArgMin(r.block(b))] }

// next returns the nearest partition that is left, and false if none is.
func (r *route) next() (topk.Key, bool) {
	b := simd.ArgMin(r.least)
	score := r.least[b]
	if !(score < infinity) {
		return 0, false
	}
	partition := b*simd.BlockRows + simd.ArgMin(r.block(b))
	r.scores[partition] = infinity
	r.update(b)
	if r.probes == 0 {
		r.nearest = score
	}
	r.probes++
	return topk.NewKey(score, uint32(partition)), true
}

// reach returns the centroid score up to which a gap lets a query probe, given its k-th best score so far.
func (r *route) reach(gap, kth float32) float32 { return min(r.nearest+gap*max(kth, -kth), 1e38) }

// within appends, in no order, the at most room nearest partitions left with scores up to limit. It ends the route.
func (r *route) within(found []topk.Key, limit float32, room int) []topk.Key {
	var mask [1]uint32
	for b, least := range r.least {
		if least > limit {
			continue
		}
		for simd.AtMost(mask[:], r.block(b), limit); mask[0] != 0; mask[0] &= mask[0] - 1 {
			partition := b*simd.BlockRows + bits.TrailingZeros32(mask[0])
			found = append(found, topk.NewKey(r.scores[partition], uint32(partition)))
		}
	}
	if len(found) > room {
		topk.Select(found, room)
		found = found[:room]
	}
	r.probes += len(found)
	return found
}
