package quant

import (
	"math"
	"math/bits"

	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/vector"
)

// rotation is a seeded orthogonal map that spreads a vector evenly over a multiple of 64 dimensions.
// Each round flips signs, transforms the largest power-of-two block (head and tail in turn) and, where that
// block is not the whole vector, mixes the halves.
type rotation struct {
	dim, block int
	factors    [4][]float32 // each round's signs, times what keeps its length
}

func newRotation(dim int, seed uint64) *rotation {
	r := &rotation{dim: simd.RoundUp(dim, 64)}
	r.block = 1 << (bits.Len(uint(r.dim)) - 1)
	random := vector.Random(seed)
	for round := range r.factors {
		r.factors[round] = make([]float32, r.dim)
		start := r.blockStart(round)
		for i := range r.dim {
			square := 1.0
			if i >= start && i < start+r.block {
				square = float64(r.block)
			}
			if r.block < r.dim {
				square *= 2
			}
			r.factors[round][i] = float32((1 - 2*float64(random.Uint64()>>63)) / math.Sqrt(square))
		}
	}
	return r
}

func (r *rotation) blockStart(round int) int { return round % 2 * (r.dim - r.block) }

// apply writes the rotation of x, padded with zeros, to dst. They may start at the same place.
func (r *rotation) apply(dst, x []float32) {
	clear(dst[copy(dst, x):])
	for round, factors := range r.factors {
		simd.Multiply(dst, factors)
		simd.Hadamard(dst[r.blockStart(round):][:r.block])
		if r.block < r.dim {
			simd.Butterfly(dst[:r.dim/2], dst[r.dim/2:])
		}
	}
}
