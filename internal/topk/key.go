package topk

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/adjoindb/adjoin/internal/simd"
)

// Key is a candidate, packed so that comparing integers orders candidates by score and then by position.
// The score is in the high half. Its sign bit is flipped, and if it is negative so are all its other bits, since
// those grow as a negative float falls.
type Key uint64

const signBit = 1 << 31

// NewKey packs a score and a position.
func NewKey(score float32, position uint32) Key {
	raw := math.Float32bits(score)
	allIfNegative := uint32(int32(raw) >> 31)
	return Key(raw^(allIfNegative|signBit))<<32 | Key(position)
}

// Score unpacks the score.
func (k Key) Score() float32 {
	flipped := uint32(k >> 32)
	allIfNegative := uint32(int32(^flipped) >> 31)
	return math.Float32frombits(flipped ^ (allIfNegative | signBit))
}

// Position unpacks the position.
func (k Key) Position() uint32 { return uint32(k) }

// OneIfLess returns 1 if a < b and 0 otherwise, without a branch for the CPU to mispredict.
func OneIfLess(a, b Key) int {
	_, borrow := bits.Sub64(uint64(a), uint64(b), 0)
	return int(borrow)
}

// Select moves the key of the given rank, from 0, to that place, with the lesser ones before it, and returns it.
// The keys must be distinct.
func Select(keys []Key, rank int) Key { return keys[selectBetween(keys, rank, rank)] }

// selectBetween is Select for whichever rank from low to high its quickselect first hits. It returns that rank.
func selectBetween(keys []Key, low, high int) int {
	dropped := 0 // how many lesser keys are no longer part of keys
	for len(keys) > 2 {
		// The pivot is the median of three keys. It is taken out, which leaves the last place free.
		quarter, middle, last := len(keys)/4, len(keys)/2, len(keys)-1
		x, y, z := keys[quarter], keys[middle], keys[last]
		pivot := max(min(x, y), min(max(x, y), z))
		keys[quarter] = min(x, y, z)
		keys[middle] = max(x, y, z)

		rank := partition(keys[:last], pivot)
		keys[last] = keys[rank]
		keys[rank] = pivot
		switch {
		case rank < low:
			keys = keys[rank+1:]
			low -= rank + 1
			high -= rank + 1
			dropped += rank + 1
		case rank > high:
			keys = keys[:rank]
		default:
			return dropped + rank
		}
	}
	if len(keys) == 2 {
		keys[0], keys[1] = min(keys[0], keys[1]), max(keys[0], keys[1])
	}
	return dropped + low
}

// partition moves the keys that are below pivot to the front, and counts them.
func partition(keys []Key, pivot Key) int { return simd.Partition(asIntegers(keys), uint64(pivot)) }

// asIntegers and asKeys change a slice's type, and share its memory.
func asIntegers(keys []Key) []uint64 {
	return unsafe.Slice((*uint64)(unsafe.SliceData(keys)), len(keys))
}

func asKeys(values []uint64) []Key {
	return unsafe.Slice((*Key)(unsafe.SliceData(values)), len(values))
}

// bytesOf returns the memory of some values.
func bytesOf[T Key | Hit](values []T) []byte {
	var one T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(one)))
}
