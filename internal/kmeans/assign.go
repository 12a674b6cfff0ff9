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
}

// Subset returns the given rows, in that order.
func (r Rows) Subset(members []int) Rows {
	return Rows{len(members), r.Dim, func(dst []float32, i int) { r.Load(dst, members[i]) }}
}

// Matrix packs centroids so that a product with scale −2 gives ‖x − c‖² − ‖x‖².
func Matrix(centroids [][]float32, dim int) *simd.Matrix {
	m := new(simd.Matrix)
	m.Reset(len(centroids), dim)
	for c, centroid := range centroids {
		m.Set(c, centroid)
		m.Bias[c] = simd.Dot(centroid, centroid)
	}
	return m
}

// Assign returns the rows nearest to each centroid, in row order. It counts the rows done through progress.
func Assign(ctx context.Context, env work.Env, rows Rows, centroids [][]float32, progress func(int)) ([][]int, error) {
	const span = 16 * simd.TileRows
	type scratch struct {
		rows   [][]float32
		scores []float32
	}
	m, scales := Matrix(centroids, rows.Dim), slices.Repeat([]float32{-2}, span)
	width, nearest := len(m.Bias), make([]int32, rows.Len)
	scratches := make([]scratch, env.Workers())
	err := env.Spans(ctx, rows.Len, span, func(worker, lo, hi int) error {
		s := &scratches[worker]
		if s.rows == nil {
			*s = scratch{NewVectors(span, rows.Dim), make([]float32, span*width)}
		}
		for i := lo; i < hi; i++ {
			rows.Load(s.rows[i-lo], i)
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

// Mean sets dst to the mean of rows, and returns their mean squared distance from it. Sums are in float64.
// With no rows it leaves dst alone.
func Mean(dst []float32, rows Rows) (spread float32) {
	if rows.Len == 0 {
		return 0
	}
	sums := make([]float64, len(dst))
	for i := range rows.Len {
		rows.Load(dst, i)
		for d, value := range dst {
			sums[d] += float64(value)
		}
	}
	for d, sum := range sums {
		dst[d] = float32(sum / float64(rows.Len))
	}
	row, squares := make([]float32, len(dst)), 0.0
	for i := range rows.Len {
		rows.Load(row, i)
		squares += float64(simd.SquaredDistance(dst, row, 1))
	}
	return float32(squares / float64(rows.Len))
}
