package quant

import (
	"math"

	"github.com/adjoindb/adjoin/internal/kmeans"
	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/work"
)

// RaBitQ keeps the sign of each rotated coordinate of a row's residual r = x − c (Gao and Long, SIGMOD 2024).
// With y = ±½ by those signs and s = ‖r‖²/⟨r,y⟩, s·y stands in for r:
//
//	‖q − x‖² ≈ ‖q − c‖² + (‖r‖² + 2s⟨y,c⟩) − 2s⟨y,q⟩
//	  −⟨q,x⟩ ≈ −⟨q,c⟩ − s⟨y,q⟩
//
// Only the last term has both query and row, so one set of lookup tables serves every partition.
type RaBitQ struct {
	rotation     *rotation
	innerProduct bool
	// farRatio is the ‖q‖²/‖q − c‖² beyond which the shared tables round too coarsely.
	farRatio float32
}

// NewRaBitQ returns the codec for squared distances, or for inner products.
func NewRaBitQ(dim int, innerProduct bool, seed uint64) *RaBitQ {
	r := newRotation(dim, seed)
	levels := float32(simd.MaxTableEntry(r.dim / 4))
	return &RaBitQ{rotation: r, innerProduct: innerProduct, farRatio: max(levels*levels/64, 1)}
}

// Encode implements Codec.
func (c *RaBitQ) Encode(rows kmeans.Rows, centroid []float32) []byte {
	dim := c.rotation.dim
	codes := newNibbles(nil, rows.Len, dim/4)
	center, r, y := make([]float32, dim), make([]float32, dim), make([]float32, dim)
	c.rotation.apply(center, centroid)
	for row := range rows.Len {
		residual := r[:rows.Dim]
		rows.Load(residual, row)
		simd.ScaleSub(residual, residual, centroid, 1)
		c.rotation.apply(r, residual)
		for at := 0; at < dim; at += 4 {
			var nibble uint32
			for bit, value := range r[at : at+4] {
				negative := math.Float32bits(value) >> 31
				nibble |= (negative ^ 1) << bit
				y[at+bit] = math.Float32frombits(negative<<31 | 0x3f000000) // ±½
			}
			simd.SetNibble(codes.codes, dim/4, row, at/4, byte(nibble))
		}
		square, scale := simd.Dot(r, r), float32(0)
		if square > 0 {
			scale = square / simd.Dot(r, y)
		}
		if c.innerProduct {
			codes.scales[row] = -scale
			continue
		}
		codes.scales[row], codes.bias[row], codes.localBias[row] = -2*scale, square+2*scale*simd.Dot(y, center), square
	}
	return codes.data
}

// Prepare implements Codec.
func (c *RaBitQ) Prepare(s *Scratch, q *Query) {
	s.vector, q.tables = work.Resize(s.vector, c.rotation.dim), work.Resize(q.tables, 4*c.rotation.dim)
	c.rotation.apply(s.vector, q.Vector)
	q.step, q.offset = simd.SignTables(q.tables, s.vector)
}

// Scan implements Codec.
func (c *RaBitQ) Scan(s *Scratch, p Partition, visits []Visit) {
	s.scanNibbles(p, c.rotation.dim/4, visits, func(scan *simd.ScanQuery, i int, visit Visit, codes *nibbleCodes) {
		q := visit.Query
		if c.innerProduct || q.Square <= c.farRatio*visit.Base {
			scan.Tables, scan.Step, scan.Offset, scan.Bias, scan.Base = q.tables, q.step, q.offset, codes.bias, visit.Base
			return
		}
		s.vector, s.tables[i] = work.Resize(s.vector, c.rotation.dim), work.Resize(s.tables[i], len(q.tables))
		local := s.vector[:len(q.Vector)]
		simd.ScaleSub(local, q.Vector, p.Centroid, 1)
		scan.Tables, scan.Bias, scan.Base = s.tables[i], codes.localBias, simd.Dot(local, local)
		c.rotation.apply(s.vector, local)
		scan.Step, scan.Offset = simd.SignTables(scan.Tables, s.vector)
	})
}

// Cost implements Codec.
func (c *RaBitQ) Cost() float64 { return 0.3 + 0.003*float64(c.rotation.dim) }
