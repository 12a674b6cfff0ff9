package topk

import (
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/adjoindb/adjoin/internal/simd"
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

// Reservoir keeps the least keys. It lets them pile up to twice its size and then selects, which costs
// less than a heap.
type Reservoir struct {
	keys  []Key
	n     int
	size  int
	worst Key
}

// Room returns how many keys a reservoir of a size needs to hold.
func Room(size int) int { return 2*size + 64 }

// Use gives r memory for its keys, which saves allocating where it has enough Room.
func (r *Reservoir) Use(buffer []Key) { r.keys = buffer }

// Reset empties r and makes it keep size keys. A score of +Inf is never kept.
func (r *Reservoir) Reset(size int) {
	room := Room(size)
	r.keys = slices.Grow(r.keys[:0], room)[:room]
	r.n, r.size, r.worst = 0, size, NewKey(math.MaxFloat32, math.MaxUint32)
}

// Limit returns the score above which a push has no effect.
func (r *Reservoir) Limit() float32 { return r.worst.Score() }

// PushPlaces offers scores[i], at position first+rows[i], for each i of places.
func (r *Reservoir) PushPlaces(places []uint16, scores []float32, first uint32, rows []uint32) {
	for len(places) > 0 {
		keys, n, worst := r.keys, r.n, r.worst
		some := places[:min(len(places), len(keys)-n)]
		for _, i := range some {
			key := NewKey(scores[i], first+rows[i])
			keys[n] = key
			n += below(key, worst)
		}
		if r.n, places = n, places[len(some):]; n >= 2*r.size {
			r.thin()
		}
	}
}

// thin drops most of the keys that are beyond its size, which is quicker than dropping them all.
func (r *Reservoir) thin() {
	rank := selectBetween(r.keys[:r.n], r.size-1, r.size-1+r.size/4)
	r.n, r.worst = rank+1, r.keys[rank]
}

// Push offers one key.
func (r *Reservoir) Push(key Key) {
	r.keys[r.n] = key
	if r.n += below(key, r.worst); r.n >= 2*r.size {
		r.thin()
	}
}

// Keys returns the least keys so far, in no order, and tightens Limit. They are valid until the next push.
func (r *Reservoir) Keys() []Key {
	if r.n > r.size {
		r.n, r.worst = r.size, Select(r.keys[:r.n], r.size-1)
	}
	return r.keys[:r.n]
}

// Drop removes the keys whose scores are above limit, and keeps such keys out.
func (r *Reservoir) Drop(limit float32) {
	if worst := NewKey(limit, math.MaxUint32); worst < r.worst {
		r.n, r.worst = partition(r.keys[:r.n], worst), worst
	}
}

// Len returns how many keys it holds for now, which may be more than its size.
func (r *Reservoir) Len() int { return r.n }

// Nth returns the score of the n-th least key, from 1, or of the last where there are fewer. There must be one.
func (r *Reservoir) Nth(n int) float32 {
	return Select(r.keys[:r.n], min(n, r.n, r.size)-1).Score()
}

func below(a, b Key) int {
	_, borrow := bits.Sub64(uint64(a), uint64(b), 0)
	return int(borrow)
}

// Select moves the key of the given rank, from 0, to that place, with the lesser ones before it, and returns it.
// The keys must be distinct.
func Select(keys []Key, rank int) Key { return keys[selectBetween(keys, rank, rank)] }

// selectBetween is Select for some rank from low to high, which it returns.
func selectBetween(keys []Key, low, high int) (skipped int) {
	for len(keys) > 2 {
		a, b, last := len(keys)/4, len(keys)/2, len(keys)-1
		x, y, z := keys[a], keys[b], keys[last]
		pivot := max(min(x, y), min(max(x, y), z))
		keys[a], keys[b] = min(x, y, z), max(x, y, z)
		split := partition(keys[:last], pivot)
		keys[last] = keys[split]
		keys[split] = pivot
		switch {
		case split < low:
			keys, low, high, skipped = keys[split+1:], low-split-1, high-split-1, skipped+split+1
		case split > high:
			keys = keys[:split]
		default:
			return skipped + split
		}
	}
	if len(keys) == 2 {
		keys[0], keys[1] = min(keys[0], keys[1]), max(keys[0], keys[1])
	}
	return skipped + low
}

func partition(keys []Key, pivot Key) int { return simd.Partition(words(keys), uint64(pivot)) }

func words(keys []Key) []uint64 { return unsafe.Slice((*uint64)(unsafe.SliceData(keys)), len(keys)) }
