package simd

import (
	"math"
	"slices"
	"sync"
)

const (
	// TileRows is how many rows Product multiplies at its best rate.
	TileRows = 6
	// panelColumns is how many columns are interleaved, pair by pair.
	panelColumns = 16
	// roundedLength is what vectors are scaled to before their values are rounded to 16-bit integers, which multiply
	// twice as fast as floats. No sum of their products can then leave 32 bits.
	roundedLength = 32000
)

// pair is two neighbouring values of a rounded vector, the first in the low half.
type pair = uint32

// Matrix is a set of column vectors packed for Product.
type Matrix struct {
	// Bias is added to each column's products. Its length is the column count rounded up to BlockRows;
	// the padding is +Inf, so that it is never the nearest.
	Bias []float32
	// units has what 1 stands for in each rounded column.
	units               []float32
	dim, pairs, columns int
	panels, column      []pair
}

// ProductError bounds the error that rounding adds to an inner product, as a share of the two lengths' product.
// A vector whose squared length is below 1e-32 or overflows counts as zero.
func ProductError(dim int) float32 { return 1.02 * float32(math.Sqrt(float64(dim))) / roundedLength }

// round fills pairs from v, and returns what 1 stands for.
func round(pairs []pair, v []float32) (unit float32) {
	square := Dot(v, v)
	if !(square >= 1e-32 && square <= math.MaxFloat32) {
		clear(pairs)
		return 0
	}
	unit, whole := float32(math.Sqrt(float64(square))/roundedLength), len(v)&^15
	if whole > 0 {
		active.round(pairs, v[:whole], 1/unit)
	}
	portableRound(pairs[whole/2:], v[whole:], 1/unit)
	return unit
}

// Reset makes room for columns, reusing m's memory. Their bias is zero, and each must then be Set.
func (m *Matrix) Reset(columns, dim int) {
	padded, pairs := RoundUp(columns, BlockRows), (dim+1)/2
	m.Bias, m.units = slices.Grow(m.Bias[:0], padded)[:padded], slices.Grow(m.units[:0], padded)[:padded]
	m.panels, m.column = slices.Grow(m.panels[:0], padded*pairs)[:padded*pairs], slices.Grow(m.column[:0], pairs)[:pairs]
	m.dim, m.pairs, m.columns = dim, pairs, columns
	clear(m.Bias)
	for c := columns; c < padded; c++ {
		m.Bias[c], m.units[c] = float32(math.Inf(1)), 0
	}
}

// Set stores v as the given column.
func (m *Matrix) Set(column int, v []float32) {
	m.units[column] = round(m.column, v[:m.dim])
	panel := m.panels[column/panelColumns*panelColumns*m.pairs+column%panelColumns:]
	for d, value := range m.column {
		panel[d*panelColumns] = value
	}
}

// roundedRows is the rows of a product, one after another, and their scales times their units.
type roundedRows struct {
	pairs  []pair
	scales []float32
}

var roundedRowsPool = sync.Pool{New: func() any { return new(roundedRows) }}

// Product sets out[r·len(m.Bias) + c] to m.Bias[c] + scales[r]·⟨rows[r], column c⟩, within ProductError.
// The bits of each result do not depend on which other rows are given with it.
func (m *Matrix) Product(out []float32, rows [][]float32, scales []float32) {
	rounded, n := roundedRowsPool.Get().(*roundedRows), len(rows)*m.pairs
	defer roundedRowsPool.Put(rounded)
	rounded.pairs, rounded.scales = slices.Grow(rounded.pairs[:0], n)[:n], rounded.scales[:0]
	for r, row := range rows {
		rounded.scales = append(rounded.scales, scales[r]*round(rounded.pairs[r*m.pairs:][:m.pairs], row[:m.dim]))
	}
	active.product(out[:len(rows)*len(m.Bias)], rounded.pairs, rounded.scales, m)
}
