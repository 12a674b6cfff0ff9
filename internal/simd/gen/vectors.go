package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// sumOfProducts emits the rest of a kernel that returns the sum of the products of the pairs that factors yields.
func sumOfProducts(n reg.Register, factors func(a access) (x, y reg.VecVirtual)) {
	addUp([]reg.VecVirtual{zero(), zero(), zero(), zero()}, n, factors)
}

// addUp is sumOfProducts from four sums that may have begun.
func addUp(sums []reg.VecVirtual, n reg.Register, factors func(a access) (x, y reg.VecVirtual)) {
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
	x := base("a")
	y := base("b")
	sumOfProducts(length("a"), func(a access) (reg.VecVirtual, reg.VecVirtual) { return a.load(x), a.load(y) })
}

func squaredDistance() {
	kernel("squaredDistanceAVX2", "func(q, x []float32, scale float32) float32")
	q := base("q")
	x := base("x")
	scale := broadcast("scale")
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
	dst := base("dst")
	x := base("x")
	minus := base("minus")
	scale := broadcast("scale")
	each(length("dst"), 4, func(_ int, a access) { a.store(scaledDifference(a, x, minus, scale), dst) })
	finish()
}

func multiply() {
	kernel("multiplyAVX2", "func(x, factors []float32)")
	x := base("x")
	factors := base("factors")
	each(length("x"), 4, func(_ int, a access) {
		v := a.load(x)
		VMULPS(a.load(factors), v, v)
		a.store(v, x)
	})
	finish()
}

func halfToFloat() {
	kernel("halfToFloatAVX2", "func(dst []float32, src []uint16)")
	dst := base("dst")
	src := base("src")
	repeat(length("dst"), lanes, func() {
		v := YMM()
		VCVTPH2PS(Mem{Base: src}, v)
		VMOVUPS(v, Mem{Base: dst})
		ADDQ(U8(laneBytes/2), src)
		ADDQ(U8(laneBytes), dst)
	})
	finish()
}

func sumAndDifference(a, b reg.VecVirtual) (sum, difference reg.VecVirtual) {
	sum = YMM()
	difference = YMM()
	VADDPS(b, a, sum)
	VSUBPS(b, a, difference)
	return sum, difference
}

func butterfly() {
	kernel("butterflyAVX2", "func(a, b []float32)")
	x := base("a")
	y := base("b")
	each(length("a"), 4, func(_ int, a access) {
		sum, difference := sumAndDifference(a.load(x), a.load(y))
		a.store(sum, x)
		a.store(difference, y)
	})
	finish()
}

// hadamard64 transforms within each of eight registers, and then between them.
func hadamard64() {
	kernel("hadamard64AVX2", "func(x []float32)")
	x := base("x")
	repeat(length("x"), 64, func() {
		var v [8]reg.VecVirtual
		for i := range v {
			v[i] = load(Mem{Base: x, Disp: i * laneBytes})
			hadamard8(v[i])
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

// hadamard8 transforms the lanes of v. Each stage pairs the lanes that are 1, 2 and then 4 apart. The lower of a pair
// gets their sum, and the upper their difference.
func hadamard8(v reg.VecVirtual) {
	for stage, upperLanes := range []U8{0b10101010, 0b11001100, 0b11110000} {
		partner := YMM()
		switch stage {
		case 0:
			VPERMILPS(U8(swapNeighbours), v, partner)
		case 1:
			VPERMILPS(U8(swapPairs), v, partner)
		default:
			VPERM2F128(U8(1), v, v, partner) // swaps the halves
		}
		sum, difference := sumAndDifference(partner, v)
		VBLENDPS(upperLanes, difference, sum, v)
	}
}

func prefetch() {
	const lineBytes = 64 // of the cache
	kernel("prefetchAVX2", "func(data []byte)")
	data := base("data")
	repeat(length("data"), lineBytes, func() {
		PREFETCHT0(Mem{Base: data})
		ADDQ(U8(lineBytes), data)
	})
	RET()
}
