package simd

import (
	"math"
	"slices"
	"sync"
)

const (
	// TileRows is how many rows Product multiplies at its best rate.
	TileRows = 6
	// panelColumns is how many columns are interleaved, word by word.
	panelColumns = 16
	// roundedLength is what vectors are scaled to before their values are rounded to 16-bit integers, which multiply
	// twice as fast as floats. No sum of their products can then leave 32 bits.
	roundedLength = 32000
)

// word is two neighbouring values of a rounded vector, the first in the low half, or four where they are bytes.
type word = uint32

// Matrix is a set of column vectors packed for Product.
type Matrix struct {
	// Rough, if set before Reset, rounds each vector to whole numbers up to 127. Some CPUs multiply those twice as
	// fast, and all get the same sums. The error is then about RoughError, and not within ProductError.
	Rough bool
	// Bias is added to each column's products. Its length is the column count rounded up to BlockRows;
	// the padding is +Inf, so that it is never the nearest.
	Bias []float32
	// units has what 1 stands for in each rounded column.
	units               []float32
	dim, words, columns int
	panels, column      []word
	// bytes says that values are packed as such. The instruction takes a row's as unsigned, so they are raised
	// by 128, and a column's first word makes up for that.
	bytes bool
}

// RoughError returns the standard error of a rough inner product of v and a vector like it.
func RoughError(v []float32) float32 {
	return largest(v) / 127 * float32(math.Sqrt(float64(Dot(v, v))/6))
}

func largest(v []float32) float32 {
	most := math.Float32bits(1e-30)
	for _, value := range v {
		most = max(most, math.Float32bits(value)&^(1<<31))
	}
	return math.Float32frombits(most)
}

// ProductError bounds the error that rounding adds to an inner product, as a share of the two lengths' product.
// A vector whose squared length is below 1e-32 or overflows counts as zero.
func ProductError(dim int) float32 { return 1.02 * float32(math.Sqrt(float64(dim))) / roundedLength }

// round fills words from v, and returns what 1 stands for.
func (m *Matrix) round(words []word, v []float32) (unit float32) {
	if m.bytes {
		words[m.words-1] = 0x80808080
		return active.roundBytes(words[1:], v)
	}
	var scale float32
	if m.Rough {
		most := largest(v)
		unit, scale = most/127, 127/most
	} else if square := Dot(v, v); square >= 1e-32 && square <= math.MaxFloat32 {
		unit = float32(math.Sqrt(float64(square)) / roundedLength)
		scale = 1 / unit
	} else {
		clear(words)
		return 0
	}
	whole := len(v) &^ 15
	if whole > 0 {
		active.round(words, v[:whole], scale)
	}
	portableRound(words[whole/2:], v[whole:], scale)
	return unit
}

// Reset makes room for columns, reusing m's memory. Their bias is zero, and each must then be Set.
func (m *Matrix) Reset(columns, dim int) {
	padded, words := RoundUp(columns, BlockRows), (dim+1)/2
	if m.bytes = m.Rough && active.byteProduct != nil; m.bytes {
		words = 1 + (dim+3)/4
	}
	m.Bias, m.units = slices.Grow(m.Bias[:0], padded)[:padded], slices.Grow(m.units[:0], padded)[:padded]
	m.panels, m.column = slices.Grow(m.panels[:0], padded*words)[:padded*words], slices.Grow(m.column[:0], words)[:words]
	m.dim, m.words, m.columns = dim, words, columns
	clear(m.Bias)
	for c := columns; c < padded; c++ {
		m.Bias[c], m.units[c] = float32(math.Inf(1)), 0
	}
}

// Set stores v as the given column.
func (m *Matrix) Set(column int, v []float32) {
	if m.units[column] = m.round(m.column, v[:m.dim]); m.bytes {
		m.column[0] = 0
		for d := 1; d < m.words; d++ {
			raised := m.column[d]
			m.column[0] -= 128 * (raised&255 + raised>>8&255 + raised>>16&255 + raised>>24 - 4*128)
			m.column[d] ^= 0x80808080
		}
	}
	panel := m.panels[column/panelColumns*panelColumns*m.words+column%panelColumns:]
	for d, value := range m.column {
		panel[d*panelColumns] = value
	}
}

// roundedRows is the rows of a product, one after another, and their scales times their units.
type roundedRows struct {
	words  []word
	scales []float32
}

var roundedRowsPool = sync.Pool{New: func() any { return new(roundedRows) }}

// Product sets out[r·len(m.Bias) + c] to m.Bias[c] + scales[r]·⟨rows[r], column c⟩, within ProductError.
// The bits of each result do not depend on which other rows are given with it.
func (m *Matrix) Product(out []float32, rows [][]float32, scales []float32) {
	rounded, n := roundedRowsPool.Get().(*roundedRows), len(rows)*m.words
	defer roundedRowsPool.Put(rounded)
	rounded.words, rounded.scales = slices.Grow(rounded.words[:0], n)[:n], rounded.scales[:0]
	for r, row := range rows {
		rounded.scales = append(rounded.scales, scales[r]*m.round(rounded.words[r*m.words:][:m.words], row[:m.dim]))
	}
	product := active.product
	if m.bytes {
		product = active.byteProduct
	}
	product(out[:len(rows)*len(m.Bias)], rounded.words, rounded.scales, m)
}
