package quant

import (
	"math"
	"testing"

	"github.com/adjoindb/adjoin/internal/simd"
)

func TestRotationIsOrthogonalAndSpreads(t *testing.T) {
	for _, dim := range []int{1, 3, 64, 100, 300, 784, 4100} {
		r := newRotation(dim, 7)
		axis := func(d int) []float32 {
			x, rotated := make([]float32, dim), make([]float32, r.dim)
			x[d] = 1
			r.apply(rotated, x)
			return rotated
		}
		first, last := axis(0), axis(dim-1)
		if math.Abs(float64(simd.Dot(last, last))-1) > 1e-5 || dim > 1 && math.Abs(float64(simd.Dot(first, last))) > 1e-5 {
			t.Errorf("dimension %d: lengths or angles change", dim)
		}
		for _, value := range last {
			if float64(value*value) > 30/float64(r.dim) {
				t.Fatalf("dimension %d: an axis keeps %v in one coordinate", dim, value)
			}
		}
	}
}
