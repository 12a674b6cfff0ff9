package quant

import (
	"context"
	"math"

	"github.com/adjoindb/adjoin/internal/kmeans"
	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/vector"
	"github.com/adjoindb/adjoin/internal/work"
)

// RaBitQ rotates a residual at random and keeps the sign of each coordinate, so that y's coordinates are ±½
// (Gao and Long, SIGMOD 2024). Queries and centroids get the same rotation, which changes no inner product.
//
// With more bits (Gao et al., SIGMOD 2025), a row also has a fine code: its rotated residual rounded to 2^bits levels.
// The signs then give a bound below which the score is unlikely to be, and only rows whose bound is within the query's
// limit get the finer estimate. A score is the larger of the two, so that it does not depend on the limit.
//
// A partition's codes are the signs, as blockCodes, and then the fine codes, row by row.
type RaBitQ struct {
	estimator estimator
	rotation  *rotation
	nearness  float32
	// fine is nil with one bit.
	fine *levelFormat
}

// gaussianSteps has, by bits, the distance between levels that best rounds a standard normal value.
// A rotated residual's coordinates are close to normal, with standard deviation ‖r‖/√D.
var gaussianSteps = [...]float64{2: 0.9957, 3: 0.5860, 4: 0.3352, 5: 0.1881, 6: 0.1041, 7: 0.0569, 8: 0.0308}

const (
	// signError is the standard error of ⟨y,v⟩ as an estimate of ⟨r,v⟩/s, where y is signs and v has length 1.
	// Since y has length ½√D and its squared cosine with r is about 2/π, that is ½√(1 − 2/π).
	signError = 0.3
	// boundErrors is how many standard errors a row's bound lies below the score of its signs.
	boundErrors = 2.4
	// signCoarseness is that of tables of signs: see nearnessFor.
	signCoarseness = 64
)

// spelledSigns has the eight coordinates of y that each byte of signs spells.
var spelledSigns = func() (all [256][8]float32) {
	for signs := range all {
		for bit := range all[signs] {
			all[signs][bit] = float32(signs>>bit&1) - 0.5
		}
	}
	return all
}()

// NewRaBitQ returns the codec with 1 to 8 bits a dimension.
func NewRaBitQ(dim, bits int, innerProduct bool, seed uint64) *RaBitQ {
	c := &RaBitQ{estimator: estimator{innerProduct: innerProduct}, rotation: newRotation(dim, seed)}
	c.nearness = nearnessFor(c.nibbles(), signCoarseness)
	if bits > 1 {
		c.fine = newLevelFormat(c.rotation.dim, bits)
	}
	return c
}

// nibbles returns how many a row's signs take, at four signs each.
func (c *RaBitQ) nibbles() int { return c.rotation.dim / 4 }

// CodeBytes implements Codec.
func (c *RaBitQ) CodeBytes(rows int) int {
	bytes := blockCodesBytes(rows, c.nibbles())
	if c.fine != nil {
		bytes += rows * c.fine.rowBytes()
	}
	return bytes
}

// Encode implements Codec.
func (c *RaBitQ) Encode(_ context.Context, codes []byte, rows kmeans.Rows, centroid []float32) {
	dim := c.rotation.dim
	blocks := newBlockCodes(codes, rows.Len, c.nibbles())
	fineCodes := codes[len(blocks.data):]
	rotatedCentroid := make([]float32, dim)
	c.rotation.apply(rotatedCentroid, centroid)

	r := make([]float32, dim)
	y := make([]float32, dim)
	signs := make([]uint32, dim/32)
	for row := range rows.Len {
		c.rotation.apply(r, loadResidual(r, rows, row, centroid))
		encodeSigns(signs, y, r)
		simd.SetRow(blocks.codes, row, vector.Bytes(signs))
		blocks.setFactors(row, c.estimator.factors(r, y, rotatedCentroid))
		if c.fine == nil {
			continue
		}
		fineRow := c.fine.row(fineCodes, row)
		step := gaussianSteps[c.fine.bits] * math.Sqrt(float64(simd.Dot(r, r))/float64(dim))
		c.fine.encode(fineRow, y, r, float32(step))
		putRowFactors(fineRow, c.estimator.factors(r, y, rotatedCentroid))
	}
}

// encodeSigns sets a bit of signs for each positive coordinate of r, and sets y to what the bits spell.
func encodeSigns(signs []uint32, y, r []float32) {
	simd.AtMost(signs, r, 0)
	for i := range signs {
		signs[i] = ^signs[i]
	}
	for i, eight := range vector.Bytes(signs) {
		*(*[8]float32)(y[8*i:]) = spelledSigns[eight]
	}
}

// makeTables implements tableMaker. It leaves the rotation of v in s.padded.
func (c *RaBitQ) makeTables(s *Scratch, t *lookupTables, v []float32) {
	s.padded = work.Resize(s.padded, c.rotation.dim)
	c.rotation.apply(s.padded, v)
	t.entries = work.Resize(t.entries, tableEntries*c.nibbles())
	t.step, t.offset = simd.SignTables(t.entries, s.padded)
}

// Prepare implements Codec.
func (c *RaBitQ) Prepare(s *Scratch, q *Query) {
	c.makeTables(s, &q.tables, q.Vector)
	if c.fine != nil {
		c.fine.roundQuery(&q.rounded, s.padded)
	}
}

// Scan implements Codec.
func (c *RaBitQ) Scan(s *Scratch, p Partition, visits []Visit) {
	scan := fastScan{
		scratch:    s,
		partition:  p,
		estimator:  c.estimator,
		nibbles:    c.nibbles(),
		tableMaker: c,
		nearness:   c.nearness,
	}
	if c.fine != nil {
		scan.fine = c.fine
		scan.fineCodes = p.Codes[blockCodesBytes(p.Rows, scan.nibbles):]
		scan.margin = boundErrors * signError
	}
	scan.run(visits)
}

// Cost implements Codec.
func (c *RaBitQ) Cost(_, rows float64, _ int) float64 {
	const (
		rescoredShare = 0.04 // of the rows, whose bounds are within the limit
		nanosPerRow   = 30   // that is scored again
		nanosPerDim   = 0.1  // of such a row
	)
	rowCost := fastScanCost(c.nibbles())
	if c.fine != nil {
		rowCost += rescoredShare * (nanosPerRow + nanosPerDim*float64(c.fine.paddedDim))
	}
	return rows * rowCost
}

// QueryBytes implements Codec.
func (c *RaBitQ) QueryBytes() int {
	bytes := tableEntries * c.nibbles()
	if c.fine != nil {
		bytes += 2 * c.rotation.dim // the query as 16-bit integers
	}
	return bytes
}
