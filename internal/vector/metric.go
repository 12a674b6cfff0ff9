// Package vector defines distances, and which vectors can have one. Every search path scores its results here.
package vector

import (
	"math"

	"github.com/adjoindb/adjoin/internal/simd"
)

// MaxDim is the most dimensions that a vector may have.
const MaxDim = 65536

// Metric is a way to measure distance. Smaller is always nearer.
type Metric string

// The metrics.
const (
	L2     Metric = "l2"     // Euclidean, not squared
	Cosine Metric = "cosine" // 1 − cos
	Dot    Metric = "dot"    // −⟨q,x⟩
)

// Sums of float32 squares outside this range may have overflowed or lost digits, and are redone in float64.
const (
	MinSafeSquare = 1e-30
	MaxSafeSquare = 1e37
)

// Row is a usable vector.
type Row struct {
	ID     uint64
	Values []float32
	// Scale normalises Values under Cosine, and is 1 otherwise.
	Scale float32
	// Square is ‖Values‖² in float32.
	Square float32
}

// Valid reports whether m is one of the metrics.
func (m Metric) Valid() bool { return m == L2 || m == Cosine || m == Dot }

// Row measures x, and reports whether it is usable: not empty, finite, and not zero under Cosine.
func (m Metric) Row(id uint64, x []float32) (Row, bool) {
	row := Row{ID: id, Values: x, Scale: 1, Square: simd.Dot(x, x)}
	square := float64(row.Square)
	if !(square > MinSafeSquare && square < MaxSafeSquare) {
		square = wideDot(x, x)
	}
	if m == Cosine {
		row.Scale = float32(1 / math.Sqrt(square))
	}
	return row, len(x) > 0 && square <= math.MaxFloat64 && row.Scale <= math.MaxFloat32
}

// Norm returns the length of the scaled vector, free of overflow.
func (r Row) Norm() float64 {
	if r.Square > MinSafeSquare && r.Square < MaxSafeSquare {
		return math.Sqrt(float64(r.Square)) * float64(r.Scale)
	}
	return math.Sqrt(wideDot(r.Values, r.Values)) * float64(r.Scale)
}

var origin [MaxDim]float32

// Scale sets dst to scale·x.
func Scale(dst, x []float32, scale float32) { simd.ScaleSub(dst, x, origin[:], scale) }

// Distance returns the distance from q, already multiplied by its own scale, to x, which has the given scale.
func (m Metric) Distance(q, x []float32, scale float32) float32 {
	if m == Dot {
		if dot := simd.Dot(q, x); dot-dot == 0 {
			return 0 - dot
		}
		return float32(0 - wideDot(q, x))
	}
	square := simd.SquaredDistance(q, x, scale)
	if m == Cosine {
		return min(square/2, 2)
	}
	if square > MinSafeSquare && square < MaxSafeSquare {
		return float32(math.Sqrt(float64(square)))
	}
	var wide float64
	for i, value := range q {
		difference := float64(value) - float64(x[i])
		wide += difference * difference
	}
	return float32(math.Sqrt(wide))
}

func wideDot(a, b []float32) (sum float64) {
	for i, value := range a {
		sum += float64(value) * float64(b[i])
	}
	return sum
}
