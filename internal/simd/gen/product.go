package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const panelBytes = 2 * laneBytes // of one pair of dimensions of a panel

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

// product multiplies rows by panels, width panels a pass. The sums are exact, so all shapes give the same bits.
func product(name string, rows, width int) {
	kernel(name, "func(rows *uint32, scales *float32, panels []uint32, bias, units, out *float32, dim, stride int)")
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
	sums := make([][]reg.VecVirtual, rows)
	for r := range sums {
		for range 2 * width {
			sums[r] = append(sums[r], zero())
		}
	}
	d := GP64()
	XORQ(d, d)
	Label("dimension")
	var columns []Op
	for _, p := range panel {
		for half := range 2 {
			var values Op = Mem{Base: p, Disp: half * laneBytes}
			if rows > 1 {
				values = load(values.(Mem))
			}
			columns = append(columns, values)
		}
	}
	for r := range row {
		value := YMM()
		VPBROADCASTD(Mem{Base: row[r], Index: d, Scale: 4}, value)
		for c, values := range columns {
			products := YMM()
			VPMADDWD(values, value, products)
			VPADDD(products, sums[r][c], sums[r][c])
		}
	}
	for _, p := range panel {
		ADDQ(U8(panelBytes), p)
	}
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
			VMULPS(Mem{Base: units, Index: column, Scale: 4, Disp: c * laneBytes}, sum, sum)
		}
	}
	scales, bias := Load(Param("scales"), GP64()), Load(Param("bias"), GP64())
	out, stride := Load(Param("out"), GP64()), Load(Param("stride"), GP64())
	for r := range sums {
		scale := YMM()
		VBROADCASTSS(Mem{Base: scales, Disp: 4 * r}, scale)
		for c, sum := range sums[r] {
			VFMADD213PS(Mem{Base: bias, Index: column, Scale: 4, Disp: c * laneBytes}, scale, sum)
			VMOVUPS(sum, Mem{Base: out, Index: column, Scale: 4, Disp: c * laneBytes})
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
