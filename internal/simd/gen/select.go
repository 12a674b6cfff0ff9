package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	compareEqual      = 0x00
	compareNotGreater = 0x1a // true for NaN
	infinityBits      = 0x7f800000
)

// compare returns one bit for each lane of v.
func compare(predicate U8, v, with reg.VecVirtual) reg.GPVirtual {
	passed := YMM()
	mask := GP64()
	VCMPPS(predicate, with, v, passed)
	VMOVMSKPS(passed, mask.As32())
	return mask
}

// compare32 returns one bit for each of 32 values.
func compare32(predicate U8, values Mem, with reg.VecVirtual) reg.GPVirtual {
	mask := compare(predicate, load(values), with)
	for i := 1; i < 4; i++ {
		more := compare(predicate, load(values.Offset(i*laneBytes)), with)
		SHLQ(U8(i*lanes), more)
		ORQ(more, mask)
	}
	return mask
}

// argMin finds the least value in one pass, and where it first occurs in another.
func argMin() {
	kernel("argMinAVX2", "func(x []float32) int")
	x := base("x")
	least := splat(infinityBits)
	repeat(length("x"), blockRows, func() {
		a := load(Mem{Base: x})
		b := load(Mem{Base: x, Disp: laneBytes})
		VMINPS(Mem{Base: x, Disp: 2 * laneBytes}, a, a)
		VMINPS(Mem{Base: x, Disp: 3 * laneBytes}, b, b)
		VMINPS(b, a, a)
		VMINPS(least, a, least)
		ADDQ(U32(4*laneBytes), x)
	})
	VBROADCASTSS(fold(least, VMINPS), least)
	findFirst(func(values Mem) reg.GPVirtual { return compare32(compareEqual, values, least) })
}

// findFirst ends an argMin. matches returns a bit for each of 32 values that is the least, and sets the flags by that.
func findFirst(matches func(values Mem) reg.GPVirtual) {
	x := base("x")
	n := length("x")
	index := GP64()
	XORQ(index, index)
	Label("find")
	mask := matches(Mem{Base: x, Index: index, Scale: 4})
	JNZ(LabelRef("found"))
	ADDQ(U8(blockRows), index)
	CMPQ(index, n)
	JL(LabelRef("find"))
	XORQ(index, index) // nothing equals a NaN, so answer 0
	INCQ(mask)
	Label("found")
	TZCNTQ(mask, mask)
	ADDQ(mask, index)
	Store(index, ReturnIndex(0))
	finish()
}

func atMost() {
	kernel("atMostAVX2", "func(masks []uint32, x []float32, limit float32)")
	masks := base("masks")
	x := base("x")
	limit := broadcast("limit")
	repeat(length("x"), blockRows, func() {
		MOVL(compare32(compareNotGreater, Mem{Base: x}, limit).As32(), Mem{Base: masks})
		ADDQ(U8(4), masks)
		ADDQ(U32(4*laneBytes), x)
	})
	finish()
}

// places keeps a register of the numbers of a mask's bits, and compresses it by the mask.
func places() {
	// These are the 16-bit numbers from 0 to 31.
	counting := wideBytesOf("counting", func(i int) int { return (1 - i%2) * i / 2 })
	kernel("placesAVX512", "func(places *uint16, masks []uint32) int")
	out := Load(Param("places"), GP64())
	masks := base("masks")
	count := GP64()
	numbers := wideLoad(counting)
	step := wideSplat(blockRows * 0x10001) // in each 16 bits
	XORQ(count, count)
	repeat(length("masks"), 1, func() {
		mask := K()
		ones := GP64()
		found := ZMM()
		KMOVD(Mem{Base: masks}, mask)
		POPCNTL(Mem{Base: masks}, ones.As32())
		VMOVDQA64(numbers, found) // some CPUs would wait for its last value
		VPCOMPRESSW(numbers, mask, found)
		VMOVUPS(found, Mem{Base: out, Index: count, Scale: 2})
		VPADDW(step, numbers, numbers)
		ADDQ(ones, count)
		ADDQ(U8(4), masks)
	})
	Store(count, ReturnIndex(0))
	finish()
}

// split moves the keys that are below pivot to the front of keys, and copies the others to rest.
// It returns how many are below.
func split() {
	kernel("splitAVX512", "func(keys []uint64, rest *uint64, pivot uint64) int")
	keys := base("keys")
	rest := Load(Param("rest"), GP64())
	pivot := ZMM()
	lesser := GP64()
	VPBROADCASTQ(Load(Param("pivot"), GP64()), pivot)
	XORQ(lesser, lesser)
	from := base("keys")
	repeat(length("keys"), 8, func() {
		const less = 1
		v := wideLoad(Mem{Base: from})
		below := K()
		count := GP64()
		VPCMPUQ(U8(less), pivot, v, below)
		KMOVB(below, count.As32())
		POPCNTL(count.As32(), count.As32())
		for _, to := range []Mem{{Base: keys, Index: lesser, Scale: 8}, {Base: rest}} {
			packed := ZMM()
			VMOVDQA64(v, packed)
			VPCOMPRESSQ(v, below, packed)
			VMOVUPS(packed, to)
			KNOTB(below, below)
		}
		ADDQ(count, lesser)
		NEGQ(count) // rest grows by the 8 − count others
		LEAQ(Mem{Base: rest, Index: count, Scale: 8, Disp: wideBytes}, rest)
		ADDQ(U8(wideBytes), from)
	})
	Store(lesser, ReturnIndex(0))
	finish()
}
