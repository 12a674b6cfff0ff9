package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const panelBytes = 2 * laneBytes // of one dimension of a panel

// product multiplies rows by panels, width panels a pass. Every output is one chain of fused multiply-adds
// in dimension order, so all shapes give the same bits.
func product(name string, rows, width int) {
	kernel(name, "func(rows **float32, scales *float32, panels []float32, bias, out *float32, dim, stride int)")
	rowList := Load(Param("rows"), GP64())
	row := make([]reg.Register, rows)
	for r := range row {
		row[r] = GP64()
		MOVQ(Mem{Base: rowList, Disp: 8 * r}, row[r])
	}
	panel := make([]reg.Register, width)
	panel[0] = base("panels")
	dim, column := Load(Param("dim"), GP64()), GP64()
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
		VBROADCASTSS(Mem{Base: row[r], Index: d, Scale: 4}, value)
		for c, values := range columns {
			VFMADD231PS(values, value, sums[r][c])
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
