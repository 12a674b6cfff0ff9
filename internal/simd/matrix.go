package simd

import (
	"math"
	"slices"
)

const (
	// TileRows is how many rows Product multiplies at its best rate.
	TileRows = 6
	// panelColumns is how many columns are interleaved, dimension by dimension.
	panelColumns = 16
)

// Matrix is a set of column vectors packed for Product.
type Matrix struct {
	// Bias is added to each column's products. Its length is the column count rounded up to BlockRows;
	// the padding is +Inf, so that it is never the nearest.
	Bias         []float32
	dim, columns int
	panels       []float32
}

// Reset makes room for columns, reusing m's memory. Their bias is zero, and each must then be Set.
func (m *Matrix) Reset(columns, dim int) {
	padded := RoundUp(columns, BlockRows)
	m.Bias, m.panels = slices.Grow(m.Bias[:0], padded)[:padded], slices.Grow(m.panels[:0], padded*dim)[:padded*dim]
	m.dim, m.columns = dim, columns
	clear(m.Bias)
	clear(m.panels[columns/panelColumns*panelColumns*dim:])
	for c := columns; c < padded; c++ {
		m.Bias[c] = float32(math.Inf(1))
	}
}

// Set stores v as the given column.
func (m *Matrix) Set(column int, v []float32) {
	panel := m.panels[column/panelColumns*panelColumns*m.dim+column%panelColumns:]
	for d, value := range v[:m.dim] {
		panel[d*panelColumns] = value
	}
}

// Product sets out[r·len(m.Bias) + c] to m.Bias[c] + scales[r]·⟨rows[r], column c⟩.
// The bits of each result do not depend on which other rows are given with it.
func (m *Matrix) Product(out []float32, rows [][]float32, scales []float32) {
	for _, row := range rows {
		_ = row[m.dim-1]
	}
	active.product(out[:len(rows)*len(m.Bias)], rows, scales[:len(rows)], m)
}
