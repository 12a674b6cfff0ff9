package topk

import (
	"math"
	"math/bits"
	"slices"
)

// Key orders candidates by score and then by position.
type Key uint64

// NewKey packs a score and a position.
func NewKey(score float32, position uint32) Key {
	b := math.Float32bits(score)
	return Key(b^(uint32(int32(b)>>31)|1<<31))<<32 | Key(position)
}

// Score unpacks the score.
func (k Key) Score() float32 {
	b := uint32(k >> 32)
	return math.Float32frombits(b ^ (uint32(int32(^b)>>31) | 1<<31))
}

// Position unpacks the position.
func (k Key) Position() uint32 { return uint32(k) }

// maskRows is how many rows one word of a mask covers.
const maskRows = 32

// Reservoir keeps the least keys. It lets them pile up to twice its size and then selects, which costs
// less than a heap.
type Reservoir struct {
	keys  []Key
	n     int
	size  int
	worst Key
}

// Reset empties r and makes it keep size keys. A score of +Inf is never kept.
func (r *Reservoir) Reset(size int) {
	room := 2*size + maskRows
	r.keys = slices.Grow(r.keys[:0], room)[:room]
	r.n, r.size, r.worst = 0, size, NewKey(math.MaxFloat32, math.MaxUint32)
}

// Limit returns the score above which a push has no effect.
func (r *Reservoir) Limit() float32 { return r.worst.Score() }

// PushMasked offers scores[i], at position first+rows[i], for each bit i of masks.
func (r *Reservoir) PushMasked(masks []uint32, scores []float32, first uint32, rows []uint32) {
	keys, n, worst := r.keys, r.n, r.worst
	for w, mask := range masks {
		if mask == 0 {
			continue
		}
		for ; mask != 0; mask &= mask - 1 {
			i := w*maskRows + bits.TrailingZeros32(mask)
			key := NewKey(scores[i], first+rows[i])
			keys[n] = key
			n += below(key, worst)
		}
		if n >= 2*r.size {
			r.n = n
			r.Keys()
			n, worst = r.n, r.worst
		}
	}
	r.n = n
}

// Push offers one key.
func (r *Reservoir) Push(key Key) {
	r.keys[r.n] = key
	if r.n += below(key, r.worst); r.n >= 2*r.size {
		r.Keys()
	}
}

// Keys returns the least keys so far, in no order, and tightens Limit. They are valid until the next push.
func (r *Reservoir) Keys() []Key {
	if r.n > r.size {
		r.n, r.worst = r.size, Select(r.keys[:r.n], r.size-1)
	}
	return r.keys[:r.n]
}

// Nth returns the score of the n-th least key, from 1, or of the last where there are fewer. There must be one.
func (r *Reservoir) Nth(n int) float32 {
	keys := r.Keys()
	return Select(keys, min(n, len(keys))-1).Score()
}

func below(a, b Key) int {
	_, borrow := bits.Sub64(uint64(a), uint64(b), 0)
	return int(borrow)
}

// Select moves the key of the given rank, from 0, to that place, with the lesser ones before it, and returns it.
// The keys must be distinct.
func Select(keys []Key, rank int) Key {
	for len(keys) > 2 {
		a, b, last := len(keys)/4, len(keys)/2, len(keys)-1
		x, y, z := keys[a], keys[b], keys[last]
		pivot := max(min(x, y), min(max(x, y), z))
		keys[a], keys[b] = min(x, y, z), max(x, y, z)
		split := partition(keys[:last], pivot)
		keys[last] = keys[split]
		keys[split] = pivot
		switch {
		case rank == split:
			return pivot
		case rank < split:
			keys = keys[:split]
		default:
			keys, rank = keys[split+1:], rank-split-1
		}
	}
	if len(keys) == 2 {
		keys[0], keys[1] = min(keys[0], keys[1]), max(keys[0], keys[1])
	}
	return keys[rank]
}

// partition moves the keys below pivot to the front, with no branch on the data, and counts them.
func partition(keys []Key, pivot Key) (split int) {
	for i, key := range keys {
		keys[i] = keys[split]
		keys[split] = key
		split += below(key, pivot)
	}
	return split
}
