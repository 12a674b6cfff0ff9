package quant

import (
	"context"
	"math"

	"github.com/adjoindb/adjoin/internal/kmeans"
	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/vector"
	"github.com/adjoindb/adjoin/internal/work"
)

// RaBitQ keeps the sign of each rotated coordinate of a residual, with y = ±½ (Gao and Long, SIGMOD 2024).
//
// With more bits (Gao et al., SIGMOD 2025), the signs give a bound below which the score is unlikely to be, and
// only rows whose bound is within the query's limit get the finer estimate. A score is the larger of the two,
// so it does not depend on the limit.
type RaBitQ struct {
	space
	rotation *rotation
	fine     fields // unused with one bit
}

// gaussianSteps has, by bits, the distance between levels that best rounds a standard normal value.
var gaussianSteps = [...]float64{2: 0.9957, 0.5860, 0.3352, 0.1881, 0.1041, 0.0569, 0.0308}

// signError times a row's scale and the length of the query's residual is 2.4 standard errors of its 1-bit score.
const signError = 2.4 * 0.3

// halves has the y of each byte of signs.
var halves = func() (all [256][8]float32) {
	for signs := range all {
		for bit := range all[signs] {
			all[signs][bit] = float32(signs>>bit&1) - 0.5
		}
	}
	return all
}()

// NewRaBitQ returns the codec with 1 to 8 bits a dimension.
func NewRaBitQ(dim, bits int, innerProduct bool, seed uint64) *RaBitQ {
	r := newRotation(dim, seed)
	return &RaBitQ{space{innerProduct}, r, newFields(r.dim, bits)}
}

// Encode implements Codec.
func (c *RaBitQ) Encode(_ context.Context, rows kmeans.Rows, centroid []float32) []byte {
	dim := c.rotation.dim
	codes := newNibbles(nil, rows.Len, dim/4)
	var fine []byte
	if c.fine.bits > 1 {
		fine = make([]byte, rows.Len*c.fine.rowBytes())
	}
	center, r, y := make([]float32, dim), make([]float32, dim), make([]float32, dim)
	masks := make([]uint32, dim/simd.BlockRows)
	signs := vector.Bytes(masks)
	c.rotation.apply(center, centroid)
	for row := range rows.Len {
		c.rotation.apply(r, residual(r, rows, row, centroid))
		simd.AtMost(masks, r, 0)
		for w := range masks {
			masks[w] = ^masks[w]
		}
		simd.SetRow(codes.codes, row, signs)
		for i, eight := range signs {
			*(*[8]float32)(y[8*i:]) = halves[eight]
		}
		codes.scales[row], codes.bias[row], codes.localBias[row] = c.factors(r, y, center)
		if fine != nil {
			step := gaussianSteps[c.fine.bits] * math.Sqrt(float64(simd.Dot(r, r))/float64(dim))
			c.fine.encode(c.fine.row(fine, row), c.space, r, y, center, float32(step))
		}
	}
	return append(codes.data, fine...)
}

func (c *RaBitQ) tables(s *Scratch, t *nibbleTables, x []float32) {
	s.vector, t.entries = work.Resize(s.vector, c.rotation.dim), work.Resize(t.entries, 4*c.rotation.dim)
	c.rotation.apply(s.vector, x)
	t.step, t.offset = simd.SignTables(t.entries, s.vector)
}

// Prepare implements Codec.
func (c *RaBitQ) Prepare(s *Scratch, q *Query) {
	if c.tables(s, &q.tables, q.Vector); c.fine.bits > 1 {
		c.fine.prepare(q, s.vector)
	}
}

// Scan implements Codec.
func (c *RaBitQ) Scan(s *Scratch, p Partition, visits []Visit) {
	scan := nibbleScan{Scratch: s, Partition: p, space: c.space, nibbles: c.rotation.dim / 4, tabler: c, coarseness: 64}
	if c.fine.bits > 1 {
		scan.margin, scan.fine, scan.fineCodes = signError, &c.fine, p.Codes[nibbleBytes(p.Rows, scan.nibbles):]
	}
	scan.run(visits)
}

// Cost implements Codec.
func (c *RaBitQ) Cost(_, rows float64, _ int) float64 {
	const rescoredShare = 0.04
	return rows * (nibbleCost(c.rotation.dim/4) + float64(min(c.fine.bits-1, 1))*rescoredShare*(30+0.1*float64(c.fine.dim)))
}

// QueryBytes implements Codec.
func (c *RaBitQ) QueryBytes() int { return (4 + 2*min(c.fine.bits-1, 1)) * c.rotation.dim }
