// Package kmeans clusters vectors. Results depend on the rows and the seed, never on the thread count.
package kmeans

import (
	"context"
	"slices"

	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/work"
)

// Rows is a set of vectors that need not be in memory.
type Rows struct {
	Len, Dim int
	// Load copies row i into dst. It must be safe for concurrent use.
	Load func(dst []float32, i int)
	// Prefetch, unless nil, hints that row i will soon be loaded.
	Prefetch func(i int)
}

// Subset returns the given rows, in that order.
func (r Rows) Subset(members []int) Rows {
	subset := Rows{Len: len(members), Dim: r.Dim, Load: func(dst []float32, i int) { r.Load(dst, members[i]) }}
	if r.Prefetch != nil {
		subset.Prefetch = func(i int) { r.Prefetch(members[i]) }
	}
	return subset
}

// LoadInOrder is Load for a caller that goes on to the following rows.
func (r Rows) LoadInOrder(dst []float32, i int) {
	const ahead = 2
	if r.Prefetch != nil && i+ahead < r.Len {
		r.Prefetch(i + ahead)
	}
	r.Load(dst, i)
}

// Matrix packs centroids so that a product with scale −2 gives ‖x − c‖² − ‖x‖². Clusters.Loose says if it may be rough.
func Matrix(centroids [][]float32, dim int, rough bool) *simd.Matrix {
	m := &simd.Matrix{Rough: rough}
	m.Reset(len(centroids), dim)
	for c, centroid := range centroids {
		m.Set(c, centroid)
		m.Bias[c] = simd.Dot(centroid, centroid)
	}
	return m
}

// Assign returns the rows nearest to each centroid, in row order. It counts the rows done through progress.
func Assign(ctx context.Context, env work.Env, rows Rows, centroids [][]float32, rough bool, progress func(int)) ([][]int, error) {
	const span = 16 * simd.TileRows
	type scratch struct {
		rows   [][]float32
		scores []float32
	}
	m, scales := Matrix(centroids, rows.Dim, rough), slices.Repeat([]float32{-2}, span)
	width, nearest := len(m.Bias), make([]int32, rows.Len)
	scratches := make([]scratch, env.Workers())
	err := env.Spans(ctx, rows.Len, span, func(worker, lo, hi int) error {
		s := &scratches[worker]
		if s.rows == nil {
			*s = scratch{NewVectors(span, rows.Dim), make([]float32, span*width)}
		}
		for i := lo; i < hi; i++ {
			rows.LoadInOrder(s.rows[i-lo], i)
		}
		m.Product(s.scores, s.rows[:hi-lo], scales)
		for i := range hi - lo {
			nearest[lo+i] = int32(min(simd.ArgMin(s.scores[i*width:][:width]), len(centroids)-1))
		}
		progress(hi - lo)
		return nil
	})
	sizes := make([]int, len(centroids))
	for _, c := range nearest {
		sizes[c]++
	}
	members, all := make([][]int, len(centroids)), make([]int, rows.Len)
	for c, size := range sizes {
		members[c], all = all[:0:size], all[size:]
	}
	for i, c := range nearest {
		members[c] = append(members[c], i)
	}
	return members, err
}

// NewVectors returns n zero vectors that lie side by side.
func NewVectors(n, dim int) [][]float32 {
	return slices.Collect(slices.Chunk(make([]float32, n*dim), dim))
}

// Mean sets dst to the mean of rows, and returns their mean squared distance from it. With no rows it leaves dst alone.
func Mean(dst []float32, rows Rows) (spread float32) {
	const span = 256 // rows that are added in float32, as differences from the first so that few digits are lost
	if rows.Len == 0 {
		return 0
	}
	rows.Load(dst, 0)
	buffers, sums, squares := NewVectors(2, len(dst)), make([]float64, len(dst)), 0.0
	row, negated := buffers[0], buffers[1]
	for first := 1; first < rows.Len; first += span {
		for i := first; i < min(first+span, rows.Len); i++ {
			rows.LoadInOrder(row, i)
			simd.ScaleSub(row, row, dst, 1)
			simd.ScaleSub(negated, negated, row, 1)
			squares += float64(simd.Dot(row, row))
		}
		for d, value := range negated {
			sums[d] -= float64(value)
		}
		clear(negated)
	}
	squares /= float64(rows.Len)
	for d, sum := range sums {
		shift := sum / float64(rows.Len)
		dst[d], squares = float32(float64(dst[d])+shift), squares-shift*shift
	}
	return float32(max(squares, 0))
}
