package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// These are AVX-512 forms of kernels that every query runs. Each rounds as its AVX2 form does, so it has the same bits.

const wideLanes = wideBytes / 4

func wideVectors() {
	wideSquaredDistance()
	wideMultiply()
	wideButterfly()
	wideHadamard(64)
	wideHadamard(256)
	wideSignTables()
	wideArgMin()
	wideAtMost()
}

// wideBroadcast returns a register with a float32 parameter in every lane.
func wideBroadcast(param string) reg.VecVirtual {
	v := ZMM()
	VBROADCASTSS(broadcast(param).AsX(), v)
	return v
}

// laneSigns returns a register with 1 in the lanes whose number has a bit set, and −1 in the others, or the reverse.
func laneSigns(name string, bit int, whereSet float32) reg.VecVirtual {
	return wideLoad(wideBytesOf(fmt.Sprint(name, bit), func(i int) int {
		sign := whereSet * float32(i/4>>bit&1*2-1)
		return int(math.Float32bits(sign) >> (i % 4 * 8) & 0xff)
	}))
}

// wideSquaredDistance keeps sumOfProducts's four sums in two registers, for as long as whole steps are left.
func wideSquaredDistance() {
	kernel("squaredDistanceAVX512", "func(q, x []float32, scale float32) float32")
	q := base("q")
	x := base("x")
	n := length("q")
	scale := wideBroadcast("scale")
	wide := []reg.VecVirtual{wideSplat(0), wideSplat(0)}
	Label("wide")
	CMPQ(n, U8(len(wide)*wideLanes))
	JL(LabelRef("wideDone"))
	for i, sum := range wide {
		v := ZMM()
		VMULPS(Mem{Base: x, Disp: i * wideBytes}, scale, v)
		VSUBPS(Mem{Base: q, Disp: i * wideBytes}, v, v)
		VFMADD231PS(v, v, sum)
	}
	ADDQ(U32(len(wide)*wideBytes), x)
	ADDQ(U32(len(wide)*wideBytes), q)
	SUBQ(U8(len(wide)*wideLanes), n)
	JMP(LabelRef("wide"))
	Label("wideDone")

	var sums []reg.VecVirtual
	for _, sum := range wide {
		for half := range 2 {
			narrow := YMM()
			VEXTRACTF32X8(U8(half), sum, narrow)
			sums = append(sums, narrow)
		}
	}
	narrowScale := broadcast("scale")
	addUp(sums, n, func(a access) (reg.VecVirtual, reg.VecVirtual) {
		v := scaledDifference(a, x, q, narrowScale)
		return v, v
	})
}

// wideMultiply and wideButterfly take whole registers.
func wideMultiply() {
	kernel("multiplyAVX512", "func(x, factors []float32)")
	x := base("x")
	factors := base("factors")
	repeat(length("x"), wideLanes, func() {
		v := wideLoad(Mem{Base: x})
		VMULPS(Mem{Base: factors}, v, v)
		VMOVUPS(v, Mem{Base: x})
		ADDQ(U8(wideBytes), x)
		ADDQ(U8(wideBytes), factors)
	})
	finish()
}

func wideSumAndDifference(a, b reg.VecVirtual) (sum, difference reg.VecVirtual) {
	sum = ZMM()
	difference = ZMM()
	VADDPS(b, a, sum)
	VSUBPS(b, a, difference)
	return sum, difference
}

func wideButterfly() {
	kernel("butterflyAVX512", "func(a, b []float32)")
	x := base("a")
	y := base("b")
	repeat(length("a"), wideLanes, func() {
		sum, difference := wideSumAndDifference(wideLoad(Mem{Base: x}), wideLoad(Mem{Base: y}))
		VMOVUPS(sum, Mem{Base: x})
		VMOVUPS(difference, Mem{Base: y})
		ADDQ(U8(wideBytes), x)
		ADDQ(U8(wideBytes), y)
	})
	finish()
}

// wideHadamard transforms each run of so many values: within each register, and then between them.
func wideHadamard(run int) {
	name := fmt.Sprintf("hadamard%dAVX512", run)
	kernel(name, "func(x []float32)")
	x := base("x")
	// A lane adds itself to its partner if it is the lower of the two, and otherwise subtracts itself.
	var signs [4]reg.VecVirtual
	for stage := range signs {
		signs[stage] = laneSigns(name+"Signs", stage, -1)
	}
	repeat(length("x"), run, func() {
		v := make([]reg.VecVirtual, run/wideLanes)
		for i := range v {
			v[i] = wideLoad(Mem{Base: x, Disp: i * wideBytes})
			for stage, sign := range signs {
				VFMADD213PS(partners(v[i], stage), sign, v[i])
			}
		}
		for stride := 1; stride < len(v); stride *= 2 {
			for i := range v {
				if i&stride == 0 {
					v[i], v[i+stride] = wideSumAndDifference(v[i], v[i+stride])
				}
			}
		}
		for i := range v {
			VMOVUPS(v[i], Mem{Base: x, Disp: i * wideBytes})
		}
		ADDQ(U32(4*run), x)
	})
	finish()
}

// partners returns v with the lanes swapped that are 2^stage apart.
func partners(v reg.VecVirtual, stage int) reg.VecVirtual {
	order := []U8{swapNeighbours, swapPairs}[stage%2]
	swapped := ZMM()
	if stage < 2 {
		VPERMILPS(order, v, swapped)
	} else {
		VSHUFF32X4(order, v, v, swapped)
	}
	return swapped
}

// wideSignTables has a lane for each entry of a table.
func wideSignTables() {
	kernel("signTablesAVX512", "func(tables []byte, x []float32, scale, middle float32)")
	tables := base("tables")
	x := base("x")
	scale := wideBroadcast("scale")
	middle := wideBroadcast("middle")
	var weights [4]reg.VecVirtual
	for bit := range weights {
		weights[bit] = laneSigns("wideNibbleSigns", bit, 1)
		VMULPS(scale, weights[bit], weights[bit])
	}
	repeat(length("x"), 4, func() {
		sum := ZMM()
		last := ZMM()
		VMOVAPS(middle, sum)
		for bit, weight := range weights[:3] {
			VFMADD231PS_BCST(Mem{Base: x, Disp: 4 * bit}, weight, sum)
		}
		VMULPS_BCST(Mem{Base: x, Disp: 12}, weights[3], last)
		VADDPS(last, sum, sum)
		VCVTPS2DQ(sum, sum)
		VPMOVDB(sum, sum.AsX())
		VMOVDQU8(sum.AsX(), Mem{Base: tables})
		ADDQ(U8(16), tables)
		ADDQ(U8(16), x)
	})
	finish()
}

// wideCompare32 returns one bit for each of 32 values.
func wideCompare32(predicate U8, values Mem, with reg.VecVirtual) reg.OpmaskVirtual {
	passed := [2]reg.OpmaskVirtual{K(), K()}
	for half, mask := range passed {
		VCMPPS(predicate, with, wideLoad(values.Offset(half*wideBytes)), mask)
	}
	KUNPCKWD(passed[0], passed[1], passed[0])
	return passed[0]
}

func wideArgMin() {
	kernel("argMinAVX512", "func(x []float32) int")
	x := base("x")
	least := wideSplat(infinityBits)
	repeat(length("x"), blockRows, func() {
		v := wideLoad(Mem{Base: x})
		VMINPS(Mem{Base: x, Disp: wideBytes}, v, v)
		VMINPS(least, v, least)
		ADDQ(U32(2*wideBytes), x)
	})
	for stage := range 4 {
		VMINPS(partners(least, stage), least, least)
	}
	findFirst(func(values Mem) reg.GPVirtual {
		mask := GP64()
		KMOVD(wideCompare32(compareEqual, values, least), mask.As32())
		TESTQ(mask, mask)
		return mask
	})
}

func wideAtMost() {
	kernel("atMostAVX512", "func(masks []uint32, x []float32, limit float32)")
	masks := base("masks")
	x := base("x")
	limit := wideBroadcast("limit")
	repeat(length("x"), blockRows, func() {
		KMOVD(wideCompare32(compareNotGreater, Mem{Base: x}, limit), Mem{Base: masks})
		ADDQ(U8(4), masks)
		ADDQ(U32(2*wideBytes), x)
	})
	finish()
}
