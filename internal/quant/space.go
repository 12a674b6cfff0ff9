package quant

import "github.com/adjoindb/adjoin/internal/simd"

// space is what scores estimate. Every codec stands for a row's residual r = x − c by s·y, where y is what its
// code spells out and s = ‖r‖²/⟨r,y⟩ makes the estimate unbiased:
//
//	‖q − x‖² ≈ ‖q − c‖² + (‖r‖² + 2s⟨y,c⟩) − 2s⟨y,q⟩
//	  −⟨q,x⟩ ≈ −⟨q,c⟩ − s⟨y,q⟩
//
// Only the last term has both query and row, so what is prepared for a query serves every partition.
type space struct{ innerProduct bool }

// factors returns a row's factor of ⟨y,q⟩, its bracket, and the bracket to use with q − c in place of q.
func (s space) factors(r, y, c []float32) (scale, bias, localBias float32) {
	square, dot, length := simd.Dot(r, r), simd.Dot(r, y), simd.Dot(y[:len(r)], y)
	if length > 0 {
		scale = dot / length // where y hardly resembles r, the unbiased factor would be wild
	}
	if dot > 0 && 16*scale*dot > square {
		scale = square / dot
	}
	if s.innerProduct {
		return -scale, 0, 0
	}
	return -2 * scale, square + 2*scale*simd.Dot(c, y), square
}
