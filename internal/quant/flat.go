package quant

import (
	"context"

	"github.com/adjoindb/adjoin/internal/kmeans"
	"github.com/adjoindb/adjoin/internal/vector"
)

// Flat has no codes. It scores a partition's Exact rows.
type Flat struct {
	Dim    int
	Metric vector.Metric
	// Scoring returns that of a query.
	Scoring func(query vector.Row) Scoring
}

// CodeBytes implements Codec.
func (*Flat) CodeBytes(int) int { return 0 }

// Encode implements Codec.
func (*Flat) Encode(context.Context, []byte, kmeans.Rows, []float32) {}

// Prepare implements Codec.
func (c *Flat) Prepare(_ *Scratch, q *Query) { q.scoring = c.Scoring(q.Exact) }

// Scan implements Codec.
func (c *Flat) Scan(s *Scratch, p Partition, visits []Visit) {
	rowBytes := 4 * c.Dim
	s.scanRows(p, visits, rowBytes, func(pass []Visit, first int, rows []uint32, scores *passScores) {
		for _, row := range rows {
			x := &p.Exact[first+int(row)]
			for i, visit := range pass {
				q := visit.Query
				scores[i][row] = q.scoring.Of(c.Metric.Distance(q.Exact.Values, x.Values, x.Scale))
			}
		}
	})
}

// Cost implements Codec.
func (c *Flat) Cost(_, rows float64, _ int) float64 {
	const (
		nanosPerRow = 15
		nanosPerDim = 0.06
	)
	return rows * (nanosPerRow + nanosPerDim*float64(c.Dim))
}

// QueryBytes implements Codec.
func (*Flat) QueryBytes() int { return 0 }
