package topk

import (
	"math"
	"slices"

	"github.com/adjoindb/adjoin/internal/simd"
)

// Reservoir keeps the least keys. It lets them pile up to twice its size and then selects, which costs
// less than a heap.
type Reservoir struct {
	// keys[:count] are those that it holds. A push writes beyond them, and then counts the key or not, with no branch.
	keys  []Key
	count int
	size  int
	// cutoff is the key that a new one must be below.
	cutoff Key
}

// Room returns how many keys a reservoir of a size needs to hold.
func Room(size int) int {
	const spare = 64 // so that PushPlaces can take at least so many keys at a time
	return 2*size + spare
}

// Use gives r memory for its keys, which saves allocating where it has enough Room.
func (r *Reservoir) Use(buffer []Key) { r.keys = buffer }

// Reset empties r and makes it keep size keys. A score of +Inf is never kept.
func (r *Reservoir) Reset(size int) {
	room := Room(size)
	r.keys = slices.Grow(r.keys[:0], room)[:room]
	r.count = 0
	r.size = size
	r.cutoff = NewKey(math.MaxFloat32, math.MaxUint32)
}

// Limit returns the score above which a push has no effect.
func (r *Reservoir) Limit() float32 { return r.cutoff.Score() }

// Push offers one key.
func (r *Reservoir) Push(key Key) {
	r.keys[r.count] = key
	r.count += OneIfLess(key, r.cutoff)
	if r.count >= 2*r.size {
		r.thin()
	}
}

// PushPlaces offers scores[i], at position first+rows[i], for each i of places.
func (r *Reservoir) PushPlaces(places []uint16, scores []float32, first uint32, rows []uint32) {
	for len(places) > 0 {
		// These are copied so that they stay in registers.
		keys := r.keys
		count := r.count
		cutoff := r.cutoff
		fitting := places[:min(len(places), len(keys)-count)]
		for _, i := range fitting {
			key := NewKey(scores[i], first+rows[i])
			keys[count] = key
			count += OneIfLess(key, cutoff)
		}
		places = places[len(fitting):]
		r.count = count
		if count >= 2*r.size {
			r.thin()
		}
	}
}

// thin drops keys until at most a quarter more than its size are left, which is quicker than getting to an exact count.
func (r *Reservoir) thin() {
	last := selectBetween(r.keys[:r.count], r.size-1, r.size-1+r.size/4)
	r.count = last + 1
	r.cutoff = r.keys[last]
}

// Keys returns the least keys so far, in no order, and tightens Limit. They are valid until the next push.
func (r *Reservoir) Keys() []Key {
	if r.count > r.size {
		r.cutoff = Select(r.keys[:r.count], r.size-1)
		r.count = r.size
	}
	return r.keys[:r.count]
}

// Drop removes the keys whose scores are above limit, and keeps such keys out.
func (r *Reservoir) Drop(limit float32) {
	if cutoff := NewKey(limit, math.MaxUint32); cutoff < r.cutoff {
		r.count = partition(r.keys[:r.count], cutoff)
		r.cutoff = cutoff
	}
}

// Prefetch hints that its keys will soon be read.
func (r *Reservoir) Prefetch() { simd.Prefetch(bytesOf(r.keys[:r.count])) }

// Size returns how many keys it keeps.
func (r *Reservoir) Size() int { return r.size }

// Len returns how many keys it holds for now, which may be more than its size.
func (r *Reservoir) Len() int { return r.count }

// Nth returns the score of the n-th least key, from 1, or of the last where there are fewer. There must be one.
func (r *Reservoir) Nth(n int) float32 {
	return Select(r.keys[:r.count], min(n, r.count, r.size)-1).Score()
}
