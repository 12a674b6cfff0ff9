package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// sumOfProducts returns the sum of the products of the pairs that factors yields.
func sumOfProducts(n reg.Register, factors func(a access) (x, y reg.VecVirtual)) {
	sums := []reg.VecVirtual{zero(), zero(), zero(), zero()}
	each(n, len(sums), func(c int, a access) {
		x, y := factors(a)
		VFMADD231PS(x, y, sums[c])
	})
	VADDPS(sums[1], sums[0], sums[0])
	VADDPS(sums[3], sums[2], sums[2])
	VADDPS(sums[2], sums[0], sums[0])
	total := fold(sums[0], VADDPS)
	VZEROUPPER()
	Store(total, ReturnIndex(0))
	RET()
}

func dot() {
	kernel("dotAVX2", "func(a, b []float32) float32")
	x, y := base("a"), base("b")
	sumOfProducts(length("a"), func(a access) (reg.VecVirtual, reg.VecVirtual) { return a.load(x), a.load(y) })
}

func squaredDistance() {
	kernel("squaredDistanceAVX2", "func(q, x []float32, scale float32) float32")
	q, x, scale := base("q"), base("x"), broadcast("scale")
	sumOfProducts(length("q"), func(a access) (reg.VecVirtual, reg.VecVirtual) {
		v := scaledDifference(a, x, q, scale)
		return v, v
	})
}

// scaledDifference rounds the product before it subtracts, so that a scaled copy of x is at exactly 0.
func scaledDifference(a access, x, minus reg.Register, scale reg.VecVirtual) reg.VecVirtual {
	v := a.load(x)
	VMULPS(scale, v, v)
	VSUBPS(a.load(minus), v, v)
	return v
}

func scaleSub() {
	kernel("scaleSubAVX2", "func(dst, x, minus []float32, scale float32)")
	dst, x, minus, scale := base("dst"), base("x"), base("minus"), broadcast("scale")
	each(length("dst"), 4, func(_ int, a access) { a.store(scaledDifference(a, x, minus, scale), dst) })
	finish()
}

func multiply() {
	kernel("multiplyAVX2", "func(x, factors []float32)")
	x, factors := base("x"), base("factors")
	each(length("x"), 4, func(_ int, a access) {
		v := a.load(x)
		VMULPS(a.load(factors), v, v)
		a.store(v, x)
	})
	finish()
}

func halfToFloat() {
	kernel("halfToFloatAVX2", "func(dst []float32, src []uint16)")
	dst, src := base("dst"), base("src")
	repeat(length("dst"), lanes, func() {
		v := YMM()
		VCVTPH2PS(Mem{Base: src}, v)
		VMOVUPS(v, Mem{Base: dst})
		ADDQ(U8(laneBytes/2), src)
		ADDQ(U8(laneBytes), dst)
	})
	finish()
}

// repeat emits body once for each step of n, which must be a positive multiple of step. It consumes n.
func repeat(n reg.Register, step int, body func()) {
	Label("repeat")
	body()
	SUBQ(U8(step), n)
	JG(LabelRef("repeat"))
}

func sumAndDifference(a, b reg.VecVirtual) (sum, difference reg.VecVirtual) {
	sum, difference = YMM(), YMM()
	VADDPS(b, a, sum)
	VSUBPS(b, a, difference)
	return sum, difference
}

func butterfly() {
	kernel("butterflyAVX2", "func(a, b []float32)")
	x, y := base("a"), base("b")
	each(length("a"), 4, func(_ int, a access) {
		sum, difference := sumAndDifference(a.load(x), a.load(y))
		a.store(sum, x)
		a.store(difference, y)
	})
	finish()
}

func hadamard64() {
	kernel("hadamard64AVX2", "func(x []float32)")
	x := base("x")
	repeat(length("x"), 64, func() {
		var v [8]reg.VecVirtual
		for i := range v {
			v[i] = load(Mem{Base: x, Disp: i * laneBytes})
			for stage, upperLanes := range []U8{0xaa, 0xcc, 0xf0} {
				partner := YMM()
				if stage < 2 {
					VPERMILPS([]U8{0xb1, 0x4e}[stage], v[i], partner)
				} else {
					VPERM2F128(U8(1), v[i], v[i], partner)
				}
				sum, difference := sumAndDifference(partner, v[i])
				VBLENDPS(upperLanes, difference, sum, v[i])
			}
		}
		for stride := 1; stride < len(v); stride *= 2 {
			for i := range v {
				if i&stride == 0 {
					v[i], v[i+stride] = sumAndDifference(v[i], v[i+stride])
				}
			}
		}
		for i := range v {
			VMOVUPS(v[i], Mem{Base: x, Disp: i * laneBytes})
		}
		ADDQ(U32(64*4), x)
	})
	finish()
}

func prefetch() {
	kernel("prefetchAVX2", "func(data []byte)")
	data := base("data")
	repeat(length("data"), 64, func() {
		PREFETCHT0(Mem{Base: data})
		ADDQ(U8(64), data)
	})
	RET()
}
