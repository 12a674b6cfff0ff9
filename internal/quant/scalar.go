package quant

import (
	"context"

	"github.com/adjoindb/adjoin/internal/kmeans"
	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/vector"
)

// Scalar rounds each coordinate of a residual to 8 bits, on a scale that the row's largest one fills.
type Scalar struct {
	space
	fields
}

// NewScalar returns the codec.
func NewScalar(dim int, innerProduct bool) *Scalar {
	return &Scalar{space{innerProduct}, newFields(dim, 8)}
}

// Encode implements Codec.
func (c *Scalar) Encode(_ context.Context, rows kmeans.Rows, centroid []float32) []byte {
	codes, r, y := make([]byte, rows.Len*c.rowBytes()), make([]float32, rows.Dim), make([]float32, rows.Dim)
	for row := range rows.Len {
		var largest float32
		for _, value := range residual(r, rows, row, centroid) {
			largest = max(largest, value, -value)
		}
		c.encode(c.row(codes, row), c.space, r, y, centroid, largest/127.5)
	}
	return codes
}

// Prepare implements Codec.
func (c *Scalar) Prepare(_ *Scratch, q *Query) { c.prepare(q, q.Vector) }

// Scan implements Codec.
func (c *Scalar) Scan(s *Scratch, p Partition, visits []Visit) {
	s.scanRows(p, visits, c.rowBytes(), func(pass []Visit, first int, rows []uint32, scores *passScores) {
		codes := p.Codes[first*c.rowBytes():]
		if len(pass) == 1 {
			for _, row := range rows {
				scores[0][row] = c.score(&pass[0], c.row(codes, int(row)))
			}
			return
		}
		for i := range s.words {
			s.words[i] = pass[min(i, len(pass)-1)].Query.words
		}
		for r := 0; r < len(rows); r += 2 {
			a, b := c.row(codes, int(rows[r])), c.row(codes, int(rows[min(r+1, len(rows)-1)]))
			simd.ByteDots(&s.dots[r/2], a[factorBytes:], b[factorBytes:], &s.words)
		}
		for r, row := range rows {
			factors := vector.View[float32](c.row(codes, int(row)))
			for i := range pass {
				scores[i][row] = c.finish(&pass[i], factors[0], factors[1], int64(s.dots[r/2][r%2*4+i]))
			}
		}
	})
}

// Cost implements Codec.
func (c *Scalar) Cost(_, rows float64, _ int) float64 { return rows * (6 + 0.016*float64(c.dim)) }

// QueryBytes implements Codec.
func (c *Scalar) QueryBytes() int { return 2 * c.dim }
