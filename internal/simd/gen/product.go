package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const panelBytes = 2 * laneBytes // of one word of each column of a panel

func round() {
	kernel("roundAVX2", "func(pairs []uint32, x []float32, scale float32)")
	pairs, x, scale := base("pairs"), base("x"), broadcast("scale")
	repeat(length("x"), 2*lanes, func() {
		halves := [2]reg.VecVirtual{YMM(), YMM()}
		for i, half := range halves {
			VMULPS(Mem{Base: x, Disp: i * laneBytes}, scale, half)
			VCVTPS2DQ(half, half)
		}
		VPACKSSDW(halves[1], halves[0], halves[0])
		VPERMQ(U8(0xd8), halves[0], halves[0])
		VMOVDQU(halves[0], Mem{Base: pairs})
		ADDQ(U8(2*laneBytes), x)
		ADDQ(U8(laneBytes), pairs)
	})
	finish()
}

// roundBytes returns what 1 stands for. Its bytes are 128 above the values.
func roundBytes() {
	kernel("roundBytesAVX512", "func(words []uint32, x []float32) float32")
	x, out, n, whole, tail, at := base("x"), base("words"), length("x"), GP64(), K(), GP64()
	MOVQ(n, whole)
	ANDQ(I32(-16), whole)
	SUBQ(whole, n)
	bits := GP64()
	MOVQ(I32(-1), bits)
	BZHIQ(n, bits, bits)
	KMOVW(bits.As32(), tail)
	over := func(name string, body func(v reg.VecVirtual, last bool)) {
		v := ZMM()
		XORQ(at, at)
		JMP(LabelRef(name + "Test"))
		Label(name)
		VMOVUPS(Mem{Base: x, Index: at, Scale: 4}, v)
		body(v, false)
		ADDQ(U8(16), at)
		Label(name + "Test")
		CMPQ(at, whole)
		JL(LabelRef(name))
		VMOVUPS_Z(Mem{Base: x, Index: at, Scale: 4}, tail, v)
		body(v, true)
	}
	// Magnitudes compare as integers do, which takes one cycle.
	most, magnitude, half := wideSplat(math.Float32bits(1e-30)), wideSplat(0x7fffffff), YMM()
	over("measure", func(v reg.VecVirtual, _ bool) {
		VPANDD(magnitude, v, v)
		VPMAXSD(v, most, most)
	})
	VEXTRACTF32X8(U8(1), most, half)
	VMAXPS(most.AsY(), half, half)
	unit, scale, middle := wideSplat(math.Float32bits(127)), ZMM(), wideSplat(128)
	VBROADCASTSS(fold(half, VMAXPS), most)
	VDIVPS(most, unit, scale)
	VDIVPS(unit, most, unit)
	over("round", func(v reg.VecVirtual, last bool) {
		VMULPS(scale, v, v)
		VCVTPS2DQ(v, v)
		VPADDD(middle, v, v)
		if to := (Mem{Base: out, Index: at, Scale: 1}); last {
			VPMOVDB(v, v.AsX())
			VMOVDQU8(v.AsX(), tail, to)
		} else {
			VPMOVDB(v, to)
		}
	})
	Store(unit.AsX(), ReturnIndex(0))
	finish()
}

// multiplier is a way to add products of rounded values to 32-bit sums.
type multiplier struct {
	name      string
	register  func() reg.VecVirtual
	bytes     int // of a register
	tileWidth int
	// biased says that a column's first word is where its sum starts.
	biased bool
	add    func(sum, row reg.VecVirtual, columns Op)
}

var multipliers = []multiplier{
	{"AVX2", YMM, laneBytes, 1, false, addProducts},
	{"AVX512", ZMM, wideBytes, 2, false, func(sum, row reg.VecVirtual, columns Op) { VPDPWSSD(columns, row, sum) }},
	{"BytesAVX512", ZMM, wideBytes, 2, true, func(sum, row reg.VecVirtual, columns Op) { VPDPBUSD(columns, row, sum) }},
}

// product multiplies rows by panels, width panels a pass. The sums are exact, so all shapes give the same bits.
func (m multiplier) product(shape string, rows, width int) {
	kernel(shape+m.name, "func(rows *uint32, scales *float32, panels []uint32, bias, units, out *float32, dim, stride int)")
	dim, column := Load(Param("dim"), GP64()), GP64()
	row := []reg.Register{Load(Param("rows"), GP64())}
	for r := 1; r < rows; r++ {
		row = append(row, GP64())
		LEAQ(Mem{Base: row[r-1], Index: dim, Scale: 4}, row[r])
	}
	panel := make([]reg.Register, width)
	panel[0] = base("panels")
	XORQ(column, column)

	Label("pass")
	for p := 1; p < width; p++ {
		panel[p] = GP64()
		IMUL3Q(U8(panelBytes), dim, panel[p])
		ADDQ(panel[p-1], panel[p])
	}
	advance := func() {
		for _, p := range panel {
			ADDQ(U8(panelBytes), p)
		}
	}
	var words []Mem
	for _, p := range panel {
		for at := 0; at < panelBytes; at += m.bytes {
			words = append(words, Mem{Base: p, Disp: at})
		}
	}
	sums := make([][]reg.VecVirtual, rows)
	for r := range sums {
		for _, first := range words {
			sum := m.register()
			if sums[r] = append(sums[r], sum); m.biased {
				VMOVUPS(first, sum)
			} else {
				VXORPS(sum, sum, sum)
			}
		}
	}
	d := GP64()
	if XORQ(d, d); m.biased {
		INCQ(d)
		advance()
	}
	Label("dimension")
	var columns []Op
	for _, at := range words {
		var values Op = at
		if rows > 1 {
			values = m.register()
			VMOVUPS(at, values)
		}
		columns = append(columns, values)
	}
	for r := range row {
		value := m.register()
		VPBROADCASTD(Mem{Base: row[r], Index: d, Scale: 4}, value)
		for c, values := range columns {
			m.add(sums[r][c], value, values)
		}
	}
	advance()
	INCQ(d)
	CMPQ(d, dim)
	JL(LabelRef("dimension"))
	if width > 1 {
		MOVQ(panel[width-1], panel[0])
	}

	units := Load(Param("units"), GP64())
	for r := range sums {
		for c, sum := range sums[r] {
			VCVTDQ2PS(sum, sum)
			VMULPS(Mem{Base: units, Index: column, Scale: 4, Disp: c * m.bytes}, sum, sum)
		}
	}
	scales, bias := Load(Param("scales"), GP64()), Load(Param("bias"), GP64())
	out, stride := Load(Param("out"), GP64()), Load(Param("stride"), GP64())
	for r := range sums {
		scale := m.register()
		VBROADCASTSS(Mem{Base: scales, Disp: 4 * r}, scale)
		for c, sum := range sums[r] {
			VFMADD213PS(Mem{Base: bias, Index: column, Scale: 4, Disp: c * m.bytes}, scale, sum)
			VMOVUPS(sum, Mem{Base: out, Index: column, Scale: 4, Disp: c * m.bytes})
		}
		LEAQ(Mem{Base: out, Index: stride, Scale: 4}, out)
	}
	ADDQ(U8(2*lanes*width), column)
	done := GP64()
	MOVQ(column, done)
	IMULQ(dim, done)
	CMPQ(done, length("panels"))
	JL(LabelRef("pass"))
	finish()
}
