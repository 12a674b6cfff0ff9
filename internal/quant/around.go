package quant

import (
	"math"

	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/vector"
	"github.com/adjoindb/adjoin/internal/work"
)

// A block is the sign codes of up to simd.BlockRows rows around one centre. It is a partition in all but name, except
// that its rows come already rotated, since each of them is in many blocks, and that one query scans it at a time.

// RotatedDim returns the length of what Rotate writes.
func (c *RaBitQ) RotatedDim() int { return c.rotation.dim }

// Rotate writes the rotation of x to dst. They may start at the same place.
func (c *RaBitQ) Rotate(dst, x []float32) { c.rotation.apply(dst, x) }

// BlockBytes returns the length of a block.
func (c *RaBitQ) BlockBytes() int { return blockCodesBytes(simd.BlockRows, c.nibbles()) }

// EncodeBlock overwrites a block with the codes of rotated rows around a rotated centre.
func (c *RaBitQ) EncodeBlock(s *Scratch, block []byte, centre []float32, rows [][]float32) {
	dim := c.rotation.dim
	s.padded = work.Resize(s.padded, 2*dim)
	s.signs = work.Resize(s.signs, dim/32)
	r, y := s.padded[:dim], s.padded[dim:]
	codes := newBlockCodes(block, simd.BlockRows, c.nibbles())
	for row, values := range rows {
		simd.ScaleSub(r, values, centre, 1)
		encodeSigns(s.signs, y, r)
		simd.SetRow(codes.codes, row, vector.Bytes(s.signs))
		codes.setFactors(row, c.estimator.factors(r, y, centre))
	}
	infinity := float32(math.Inf(1))
	for row := len(rows); row < simd.BlockRows; row++ {
		codes.setFactors(row, factors{bias: infinity, localBias: infinity})
	}
}

// Offsets within a block.
const (
	blockBias      = 4 * simd.BlockRows
	blockLocalBias = 8 * simd.BlockRows
	blockSigns     = blockFactorBytes * simd.BlockRows
)

// ScanBlock scores a block's rows for a prepared query, whose score for the centre is base. It also returns a bit for
// each score that is not above limit. The scores are valid until s is used again.
func (c *RaBitQ) ScanBlock(s *Scratch, block []byte, q *Query, base, limit float32) (*[simd.BlockRows]float32, uint32) {
	return s.scanBlock(block, blockBias, &q.tables, base, limit)
}

// TooNear reports whether a query is so near to a centre that it needs ScanNearBlock.
func (c *RaBitQ) TooNear(q *Query, base float32) bool {
	return q.Square > c.nearness*base && !c.estimator.innerProduct
}

// ScanNearBlock is ScanBlock for a query that is given as q − c, before any rotation.
func (c *RaBitQ) ScanNearBlock(
	s *Scratch, block []byte, local []float32, limit float32,
) (*[simd.BlockRows]float32, uint32) {
	c.makeTables(s, &s.localTables[0], local)
	return s.scanBlock(block, blockLocalBias, &s.localTables[0], simd.Dot(local, local), limit)
}

func (s *Scratch) scanBlock(
	block []byte, biasAt int, tables *lookupTables, base, limit float32,
) (*[simd.BlockRows]float32, uint32) {
	query := &s.kernelQueries[0]
	query.Tables = tables.entries
	query.Bias = vector.View[float32](block[biasAt:])
	query.Scores = s.scores[0][:]
	query.Masks = s.passed[0][:]
	query.Step = tables.step
	query.Offset = tables.offset
	query.Base = base
	query.Limit = limit
	scales := (*[simd.BlockRows]float32)(vector.View[float32](block))
	simd.ScanBlock(block[blockSigns:], scales, (*[1]simd.ScanQuery)(s.kernelQueries[:]))
	return (*[simd.BlockRows]float32)(query.Scores), s.passed[0][0]
}
