//go:build !purego

package simd

import (
	"slices"
	"testing"
)

// Tables move between machines, and their answers should not. A CPU without AVX-512 compares AVX2 with itself.
func TestTheWidestSetHasTheBitsOfAVX2(t *testing.T) {
	results := func(set kernels) (values []float32, tables []byte) {
		withSet(set, func() {
			rng := newRand()
			for _, dim := range dims {
				values = append(values, SquaredDistance(normals(rng, dim), normals(rng, dim), 0.7))
			}
			for dim := 64; dim <= 1024; dim *= 2 {
				x := normals(rng, dim)
				Hadamard(x)
				made := make([]byte, 4*dim)
				SignTables(made, x)
				values = append(values, x...)
				tables = append(tables, made...)
			}
		})
		return values, tables
	}
	wantValues, wantTables := results(sets[min(1, len(sets)-1)])
	values, tables := results(sets[len(sets)-1])
	if !slices.Equal(values, wantValues) || !slices.Equal(tables, wantTables) {
		t.Error("the bits differ")
	}
}
