package ivf

import (
	"math"
	"math/bits"

	"github.com/adjoindb/adjoin/internal/quant"
	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/topk"
	"github.com/adjoindb/adjoin/internal/work"
)

var infinity = float32(math.Inf(1))

// route hands out one query's partitions, most promising first, without sorting them all.
type route struct {
	// priorities has each centroid's score less its bonus; the least goes first. A partition that was handed out, or is
	// to be skipped, has +Inf.
	priorities []float32
	// least has the least priority of each block of partitions, once so many were removed that it pays.
	least   []float32
	removed int
	// marks is the buffer of atMost.
	marks []uint32
	masks *masks
	widening
	traits traits

	// home is the partition with the nearest centroid. It goes first, as a copy of the query would be in it.
	home int
	// offset makes a centroid's score comparable with rows' scores.
	offset float32
	// origin is the priority that gaps count from: the least, unless a filter moves it out.
	origin float32
	// contrast is by how much the best centroid's score is below the mean one.
	contrast float32
	// probes counts the partitions handed out, and rows those of the scope in them.
	probes int
	rows   int
}

// reset starts a route from the scores that the router gave the query, which it overwrites.
func (r *route) reset(x *partitioned, q *quant.Query, scope *masks, scores []float32) {
	blocks := len(scores) / simd.BlockRows
	home := simd.ArgMin(scores)
	*r = route{
		priorities: scores,
		least:      r.least[:0],
		marks:      work.Resize(r.marks, blocks),
		masks:      scope,
		widening:   x.widen(scope, home),
		home:       home,
		offset:     x.router.offset(q.Square),
		contrast:   x.router.meanScore(q.Vector) - scores[home],
	}
	r.traits = x.traitsOf(r)
	simd.ScaleSub(r.priorities, scores, scope.bonus, 1)
	best := r.best()
	r.origin = r.priorities[best]
	if scope.size(home) == 0 {
		r.home = best
	}
}

// atMost returns a bit for each partition whose priority is up to a limit. They are valid until the next call.
func (r *route) atMost(limit float32) []uint32 {
	simd.AtMost(r.marks, r.priorities, limit)
	return r.marks
}

// countAtMost counts the priorities up to a limit.
func (r *route) countAtMost(limit float32) (count int) {
	for _, mask := range r.atMost(limit) {
		count += bits.OnesCount32(mask)
	}
	return count
}

func (r *route) block(b int) []float32 { return r.priorities[b*simd.BlockRows:][:simd.BlockRows] }

func (r *route) updateLeast(b int) { r.least[b] = r.block(b)[simd.ArgMin(r.block(b))] }

// blockLeast returns least, and makes it if need be.
func (r *route) blockLeast() []float32 {
	if len(r.least) == 0 {
		blocks := len(r.priorities) / simd.BlockRows
		r.least = work.Resize(r.least, simd.RoundUp(blocks, simd.BlockRows))
		for b := range blocks {
			r.updateLeast(b)
		}
		for b := blocks; b < len(r.least); b++ {
			r.least[b] = infinity
		}
	}
	return r.least
}

func (r *route) remove(partition int) {
	r.priorities[partition] = infinity
	r.removed++
	if len(r.least) > 0 {
		r.updateLeast(partition / simd.BlockRows)
	}
}

// argMin returns the first partition with the least priority.
func (r *route) argMin() int {
	const fewRemoved = 10 // whole passes cost about as much as making least
	if r.removed < fewRemoved {
		return simd.ArgMin(r.priorities)
	}
	b := min(simd.ArgMin(r.blockLeast()), len(r.priorities)/simd.BlockRows-1)
	return b*simd.BlockRows + simd.ArgMin(r.block(b))
}

// best returns the most promising partition that has rows of the scope, or one whose priority is +Inf.
func (r *route) best() int {
	for {
		partition := r.argMin()
		if !(r.priorities[partition] < infinity) || r.masks.size(partition) > 0 {
			return partition
		}
		r.remove(partition)
	}
}

// next returns the next partition with its priority, and false if none is left.
func (r *route) next() (topk.Key, bool) {
	partition := r.home
	if r.probes > 0 {
		partition = r.best()
	}
	priority := r.priorities[partition]
	if !(priority < infinity) {
		return 0, false
	}
	r.remove(partition)
	r.probes++
	return topk.NewKey(priority, uint32(partition)), true
}

// within appends, in no order, the at most room best partitions left with priorities up to limit. It ends the route.
func (r *route) within(found []topk.Key, limit float32, room int) []topk.Key {
	for b, mask := range r.atMost(limit) {
		for left := mask; left != 0; left &= left - 1 {
			partition := b*simd.BlockRows + bits.TrailingZeros32(left)
			if r.masks.size(partition) > 0 {
				found = append(found, topk.NewKey(r.priorities[partition], uint32(partition)))
			}
		}
	}
	if len(found) > room {
		topk.Select(found, room)
		found = found[:room]
	}
	r.probes += len(found)
	return found
}
