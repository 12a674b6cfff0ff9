package predicate

import (
	"math"
	"math/big"
	mathbits "math/bits"
)

// These loops fill a word at a time, from its last row to its first, without branching on the values.

var (
	leastInt64, greatestInt64   = big.NewInt(math.MinInt64), big.NewInt(math.MaxInt64)
	leastUint64, greatestUint64 = new(big.Int), new(big.Int).SetUint64(math.MaxUint64)
)

// intersect returns the overlap of two closed ranges, and whether there is one.
func intersect(low, high, least, greatest *big.Int) (*big.Int, *big.Int, bool) {
	if low.Cmp(least) < 0 {
		low = least
	}
	if high.Cmp(greatest) > 0 {
		high = greatest
	}
	return low, high, low.Cmp(high) <= 0
}

// signedWithin marks the values from low to high, for any type that fits an int64.
func signedWithin[T integer](values []T, low, high *big.Int) bitmap {
	low, high, ok := intersect(low, high, leastInt64, greatestInt64)
	if !ok {
		return newBitmap(len(values))
	}
	return integersWithin(values, uint64(low.Int64()), uint64(high.Int64()-low.Int64()))
}

func unsignedWithin(values []uint64, low, high *big.Int) bitmap {
	low, high, ok := intersect(low, high, leastUint64, greatestUint64)
	if !ok {
		return newBitmap(len(values))
	}
	return integersWithin(values, low.Uint64(), high.Uint64()-low.Uint64())
}

// integersWithin marks the values that exceed low by at most span, modulo 2^64.
func integersWithin[T integer](values []T, low, span uint64) bitmap {
	bits := newBitmap(len(values))
	for w := range bits {
		var word uint64
		block := values[w*64 : min(w*64+64, len(values))]
		for i := len(block) - 1; i >= 0; i-- {
			_, outside := mathbits.Sub64(span, uint64(block[i])-low, 0)
			word, _ = mathbits.Add64(word, word, outside)
		}
		bits[w] = ^word & (1<<len(block) - 1)
	}
	return bits
}

func floatsWithin[T float32 | float64](ranks *Ranks, values []T, low, high float64) bitmap {
	if ranks != nil {
		return toggleFloats(ranks, values, low, high)
	}
	bits := newBitmap(len(values))
	for w := range bits {
		var word uint64
		block := values[w*64 : min(w*64+64, len(values))]
		for i := len(block) - 1; i >= 0; i-- {
			value := float64(block[i])
			word = 2*word + bit(value >= low)&bit(value <= high)
		}
		bits[w] = word
	}
	return bits
}

// textsEqual marks the strings of the right length, and then looks at the bytes of those alone.
func textsEqual[T int32 | int64](data string, offsets []T, constant string) bitmap {
	rows := len(offsets) - 1
	bits := newBitmap(rows)
	for w := range bits {
		var word uint64
		block := offsets[w*64 : min(w*64+64, rows)+1]
		for i := len(block) - 1; i > 0; i-- {
			word = 2*word + bit(int(block[i]-block[i-1]) == len(constant))
		}
		bits[w] = word
	}
	matches := newBitmap(rows)
	for row := range bits.rows() {
		matches.add(row, data[offsets[row]:offsets[row+1]] == constant)
	}
	return matches
}

// relate compares row by row. NaN equals itself and exceeds every number.
func relate[T int64 | float64](r relation, x, y []T) bitmap {
	bits := newBitmap(len(x))
	for row, left := range x {
		right := y[row]
		order := int(bit(left > right)) - int(bit(left < right))
		order += int(bit(math.IsNaN(float64(left)))) - int(bit(math.IsNaN(float64(right))))
		bits.add(row, r.holds(order))
	}
	return bits
}
