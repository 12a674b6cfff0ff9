package ivf

import (
	"math"
	"runtime"

	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/kmeans"
	"github.com/adjoindb/adjoin/internal/quant"
	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/vector"
)

// Centroids and codes are in index space, where a row x is Scale·x − mean, after normalising under cosine.
// A score is a squared distance there or, under dot, a negated inner product. Smaller is nearer.

// codeDim is the dimension of index space. Everything that is sized for that space asks here, since a projection that
// drops dimensions would make it less than the vectors' own.
func (m *model) codeDim() int { return m.Dim }

func (m *model) projectRow(dst []float32, row vector.Row) {
	simd.ScaleSub(dst, row.Values, m.mean, row.Scale*m.Scale)
}

// projectStaged returns the staged rows from start up to end in index space.
func (m *model) projectStaged(staged *index.Staged, start, end int) kmeans.Rows {
	return kmeans.Rows{
		Len: end - start,
		Dim: m.codeDim(),
		Load: func(dst []float32, i int) {
			m.projectRow(dst, staged.Decode(staged.Record(start+i), 0, dst))
			runtime.KeepAlive(staged)
		},
		Prefetch: func(i int) { simd.Prefetch(staged.Record(start + i)) },
	}
}

// projectQuery maps a query into index space. Under dot only its direction matters, and it is not centred.
func (m *model) projectQuery(dst []float32, query vector.Row) {
	const farthest = 1e15 // a query beyond this is moved in along its direction, so that scores stay finite
	norm := query.Norm()
	switch {
	case m.Metric == vector.Dot:
		vector.Scale(dst, query.Values, unitScale(norm))
	case norm*float64(m.Scale) > farthest:
		simd.ScaleSub(dst, query.Values, m.mean, float32(farthest/norm))
	default:
		m.projectRow(dst, query)
	}
}

// largeFinite is near the top of what a float32 holds.
const largeFinite = 1e38

// unitScale returns the factor that gives a vector the length 1.
func unitScale(norm float64) float32 { return float32(min(1/norm, largeFinite)) }

// distanceOf puts a query's score on the scale of its metric's distances.
func (m *model) distanceOf(query vector.Row, score float32) float32 {
	scale := float64(m.Scale)
	switch m.Metric {
	case vector.Dot:
		fromMean := float64(m.Metric.Distance(query.Values, m.mean, 1))
		unit := float64(unitScale(query.Norm()))
		return float32((float64(score)/unit + fromMean) / scale)
	case vector.Cosine:
		return min(max(score, 0)/2, 2)
	default:
		return float32(math.Sqrt(max(float64(score), 0)) / scale)
	}
}

// scoring is the inverse of distanceOf for a query.
func (m *model) scoring(query vector.Row) quant.Scoring {
	switch m.Metric {
	case vector.Dot:
		fromMean := float64(m.Metric.Distance(query.Values, m.mean, 1))
		return quant.Scoring{Scale: float64(m.Scale), Shift: fromMean, Unit: float64(unitScale(query.Norm()))}
	case vector.Cosine:
		return quant.Scoring{Scale: 2, Unit: 1}
	default:
		return quant.Scoring{Scale: float64(m.Scale), Squared: true}
	}
}
