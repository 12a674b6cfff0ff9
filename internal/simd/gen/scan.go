package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The layout of simd.scanArgs.
const (
	argTables = 0
	argBias   = 8
	argScores = 16
	argMasks  = 24
	argStep   = 32
	argOffset = 36
	argBase   = 40
	argLimit  = 44
	argNext   = 48
	argBytes  = 56
)

// codesAhead is how far beyond the codes being read more are fetched. The CPU's own prefetching stops at each page.
const codesAhead = 2048

func maxGroupSum() {
	kernel("maxGroupSumAVX2", "func(x []float32) float32")
	x, magnitude, most := base("x"), splat(0x7fffffff), zero()
	repeat(length("x"), lanes, func() {
		v, other := YMM(), YMM()
		VANDPS(Mem{Base: x}, magnitude, v)
		for _, order := range []U8{0xb1, 0x4e} {
			VPERMILPS(order, v, other)
			VADDPS(other, v, v)
		}
		VMAXPS(v, most, most)
		ADDQ(U8(laneBytes), x)
	})
	result := fold(most, VMAXPS)
	VZEROUPPER()
	Store(result, ReturnIndex(0))
	RET()
}

func signTables() {
	signs := GLOBL("nibbleSigns", RODATA|NOPTR)
	for bit := range 3 {
		for nibble := range lanes {
			DATA(bit*laneBytes+4*nibble, U32(math.Float32bits(float32(nibble>>bit&1*2-1))))
		}
	}
	kernel("signTablesAVX2", "func(tables []byte, x []float32, scale, middle float32)")
	tables, x, scale, middle := base("tables"), base("x"), broadcast("scale"), broadcast("middle")
	var weights [3]reg.VecVirtual
	for bit := range weights {
		weights[bit] = load(signs.Offset(bit * laneBytes))
		VMULPS(scale, weights[bit], weights[bit])
	}
	repeat(length("x"), 4, func() {
		sum, value := YMM(), YMM()
		VMOVAPS(middle, sum)
		for bit, weight := range weights {
			VBROADCASTSS(Mem{Base: x, Disp: 4 * bit}, value)
			VFMADD231PS(weight, value, sum)
		}
		VBROADCASTSS(Mem{Base: x, Disp: 12}, value)
		VMULPS(scale, value, value)
		high, low := sumAndDifference(sum, value)
		VCVTPS2DQ(low, low)
		VCVTPS2DQ(high, high)
		VPACKSSDW(high, low, low)
		VPERMQ(U8(0xd8), low, low)
		VEXTRACTI128(U8(1), low, high.AsX())
		VPACKUSWB(high.AsX(), low.AsX(), low.AsX())
		VMOVDQU(low.AsX(), Mem{Base: tables})
		ADDQ(U8(16), tables)
		ADDQ(U8(16), x)
	})
	finish()
}

// scan scores blocks of 32 rows for several queries in one pass over the codes.
func scan(queries int) {
	kernel(fmt.Sprintf("scan%dAVX2", queries), "func(args *byte, codes []byte, scales []float32, tableBytes int)")
	args, codes, scales := Load(Param("args"), GP64()), base("codes"), base("scales")
	rows, tableBytes := length("scales"), Load(Param("tableBytes"), GP64())
	tables := make([]reg.Register, queries)
	for q := range tables {
		tables[q] = GP64()
		MOVQ(Mem{Base: args, Disp: q*argBytes + argTables}, tables[q])
	}
	lowNibbles, row := splat(0x0f0f0f0f), GP64()
	XORQ(row, row)

	Label("block")
	// A word of both adds up an even byte plus 256 times an odd one; odd adds up the odd ones alone.
	both, odd := make([]reg.VecVirtual, queries), make([]reg.VecVirtual, queries)
	for q := range both {
		both[q], odd[q] = zero(), zero()
	}
	at := GP64()
	XORQ(at, at)
	Label("step")
	PREFETCHT0(Mem{Base: codes, Index: at, Scale: 1, Disp: codesAhead})
	var nibbles []reg.VecVirtual
	for half := range 2 {
		low, high := load(Mem{Base: codes, Index: at, Scale: 1, Disp: half * laneBytes}), YMM()
		VPSRLW(U8(4), low, high)
		VPAND(lowNibbles, low, low)
		VPAND(lowNibbles, high, high)
		nibbles = append(nibbles, low, high)
	}
	for q, table := range tables {
		sum := YMM()
		for i, nibble := range nibbles {
			entry := sum
			if i > 0 {
				entry = YMM()
			}
			VBROADCASTI128(Mem{Base: table, Index: at, Scale: 1, Disp: 16 * i}, entry)
			VPSHUFB(nibble, entry, entry)
			if i > 0 {
				VPADDB(entry, sum, sum)
			}
		}
		VPADDW(sum, both[q], both[q])
		VPSRLW(U8(8), sum, sum)
		VPADDW(sum, odd[q], odd[q])
	}
	ADDQ(U8(2*laneBytes), at)
	CMPQ(at, tableBytes)
	JL(LabelRef("step"))
	ADDQ(tableBytes, codes)

	for q := range tables {
		estimate(Mem{Base: args, Disp: q * argBytes}, scales, row, both[q], odd[q])
	}
	ADDQ(U8(32), row)
	CMPQ(row, rows)
	JL(LabelRef("block"))
	finish()
}

// estimate turns one query's sums for a block into scores and a mask of those within its limit.
func estimate(args Mem, scales, row reg.Register, even, odd reg.VecVirtual) {
	shifted := YMM()
	VPSLLW(U8(8), odd, shifted)
	VPSUBW(shifted, even, even)
	field := func(offset int) reg.VecVirtual {
		v := YMM()
		VBROADCASTSS(args.Offset(offset), v)
		return v
	}
	bias, scores, masks := GP64(), GP64(), GP64()
	MOVQ(args.Offset(argBias), bias)
	MOVQ(args.Offset(argScores), scores)
	MOVQ(row, masks)
	SHRQ(U8(3), masks)
	ADDQ(args.Offset(argMasks), masks)
	step, offset := field(argStep), field(argOffset)
	for i, words := range []reg.VecVirtual{even, odd, even, odd} {
		at := access{index: row, offset: i * laneBytes}
		v := YMM()
		if i < 2 {
			VPBLENDW(U8(0xaa), tailMasks.Offset(laneBytes), words, v)
		} else {
			VPSRLD(U8(16), words, v)
		}
		VCVTDQ2PS(v, v)
		VFMADD213PS(offset, step, v)
		VFMADD132PS(at.at(scales), at.load(bias), v)
		VADDPS(field(argBase), v, v)
		at.store(v, scores)
		MOVB(compare(compareNotGreater, v, field(argLimit)).As8(), Mem{Base: masks, Disp: i})
	}
}
