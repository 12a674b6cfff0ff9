package quant

import (
	"math"
	"math/bits"

	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/vector"
	"github.com/adjoindb/adjoin/internal/work"
)

// fields stores a residual row by row, as an integer u of some bits for each dimension, with y = u − (2^bits − 1)/2.
// A row is its scale and bias, and then u in planes of 8, 4, 2 or 1 bits, the low bits first.
type fields struct {
	// dim is values, padded to whole groups of the narrowest plane.
	bits, values, dim int
	widths            []int
}

const factorBytes = 8

func newFields(dim, width int) fields {
	f := fields{bits: width, values: dim, dim: simd.RoundUp(dim, simd.FieldValues(width&-width))}
	for rest := uint(width); rest > 0; rest &^= 1 << (bits.Len(rest) - 1) {
		f.widths = append(f.widths, 1<<(bits.Len(rest)-1))
	}
	return f
}

func (f *fields) rowBytes() int { return factorBytes + f.dim*f.bits/8 }

func (f *fields) row(codes []byte, i int) []byte { return codes[i*f.rowBytes():][:f.rowBytes()] }

// encode rounds r to levels that are step apart, and fills a zeroed row. It leaves y in y.
func (f *fields) encode(row []byte, space space, r, y, center []float32, step float32) {
	top, inverse := float32(int(1)<<f.bits-1), 1/max(step, 1e-30)
	for d, value := range r {
		y[d] = float32(int(min(max(value*inverse+(top+1)/2, 0), top))) - top/2
	}
	code, shift := row[factorBytes:], 0
	for _, width := range f.widths {
		for d, value := range y[:len(r)] {
			if level := byte(value + top/2); width == 8 {
				code[d] = level
			} else {
				simd.SetField(code, width, d, level>>shift&(1<<width-1))
			}
		}
		code, shift = code[f.dim*width/8:], shift+width
	}
	factors := vector.View[float32](row)
	factors[0], factors[1], _ = space.factors(r, y, center)
}

// prepare rounds a query to integers, as finely as 32-bit sums allow.
func (f *fields) prepare(q *Query, values []float32) {
	var largest, total float32
	for _, value := range values {
		value = math.Float32frombits(math.Float32bits(value) &^ (1 << 31))
		if total += value; value > largest {
			largest = value
		}
	}
	q.wordStep = max(largest/(math.MaxInt16-1), total/8e6, 1e-30)
	q.words, q.wordSum = work.Resize(q.words, f.dim), 0
	clear(q.words[len(values):])
	inverse := 1 / q.wordStep
	for d, value := range values {
		word := int32(value*inverse+(1<<15+0.5)) - 1<<15
		q.words[d], q.wordSum = int16(word), q.wordSum+int64(word)
	}
	// Then ⟨y,q⟩ = wordStep·(2⟨u,words⟩ − wordSum).
	q.wordStep, q.wordSum = q.wordStep/2, q.wordSum*(1<<f.bits-1)
}

// score scores a row for a visitor.
func (f *fields) score(v *Visit, row []byte) float32 {
	code, shift, dot := row[factorBytes:], 0, int64(0)
	for _, width := range f.widths {
		n := f.dim * width / 8
		dot += int64(simd.FieldDot(code[:n], width, v.Query.words)) << shift
		code, shift = code[n:], shift+width
	}
	factors := vector.View[float32](row)
	return f.finish(v, factors[0], factors[1], dot)
}

// finish turns ⟨u,q⟩ into a score. The conversions keep compilers from fusing differently where it is inlined.
func (*fields) finish(v *Visit, scale, bias float32, dot int64) float32 {
	return v.Base + (bias + float32(scale*float32(v.Query.wordStep*float32(2*dot-v.Query.wordSum))))
}
