package main

import (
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
	x := base("x")
	magnitude := splat(magnitudeBits)
	most := zero()
	repeat(length("x"), lanes, func() {
		v := YMM()
		other := YMM()
		VANDPS(Mem{Base: x}, magnitude, v)
		for _, order := range []U8{swapNeighbours, swapPairs} {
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

// signTables makes one table a turn. Its lanes sum the first three values with each choice of signs. Subtracting the
// fourth value gives the table's first eight entries, and adding it the rest.
func signTables() {
	signs := GLOBL("nibbleSigns", RODATA|NOPTR)
	for bit := range 3 {
		for nibble := range lanes {
			sign := float32(nibble>>bit&1*2 - 1)
			DATA(bit*laneBytes+4*nibble, U32(math.Float32bits(sign)))
		}
	}
	kernel("signTablesAVX2", "func(tables []byte, x []float32, scale, middle float32)")
	tables := base("tables")
	x := base("x")
	scale := broadcast("scale")
	middle := broadcast("middle")
	var weights [3]reg.VecVirtual
	for bit := range weights {
		weights[bit] = load(signs.Offset(bit * laneBytes))
		VMULPS(scale, weights[bit], weights[bit])
	}
	repeat(length("x"), 4, func() {
		sum := YMM()
		value := YMM()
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
		VPERMQ(U8(swapMiddle), low, low)
		VEXTRACTI128(U8(1), low, high.AsX())
		VPACKUSWB(high.AsX(), low.AsX(), low.AsX())
		VMOVDQU(low.AsX(), Mem{Base: tables})
		ADDQ(U8(16), tables)
		ADDQ(U8(16), x)
	})
	finish()
}

// scan scores blocks of 32 rows for several queries in one pass over the codes.
func scan(name string, queries int, fetchAhead bool) {
	kernel(name, "func(args *byte, codes []byte, scales []float32, tableBytes int)")
	args := Load(Param("args"), GP64())
	codes := base("codes")
	scales := base("scales")
	rows := length("scales")
	tableBytes := Load(Param("tableBytes"), GP64())
	tables := make([]reg.Register, queries)
	for q := range tables {
		tables[q] = GP64()
		MOVQ(Mem{Base: args, Disp: q*argBytes + argTables}, tables[q])
	}
	lowNibbles := splat(0x0f0f0f0f)
	row := GP64()
	XORQ(row, row)

	Label("block")
	// Lookups give a byte for each row, and sums need 16 bits. A word of both adds up an even byte plus 256 times the odd
	// one beside it, and a word of odd the odd one alone, so that estimate can tell the two apart.
	both := make([]reg.VecVirtual, queries)
	odd := make([]reg.VecVirtual, queries)
	for q := range both {
		both[q] = zero()
		odd[q] = zero()
	}
	at := GP64()
	XORQ(at, at)
	Label("step")
	if fetchAhead {
		PREFETCHT0(Mem{Base: codes, Index: at, Scale: 1, Disp: codesAhead})
	}
	var nibbles []reg.VecVirtual
	for half := range 2 {
		low := load(Mem{Base: codes, Index: at, Scale: 1, Disp: half * laneBytes})
		high := YMM()
		VPSRLW(U8(4), low, high)
		VPAND(lowNibbles, low, low)
		VPAND(lowNibbles, high, high)
		nibbles = append(nibbles, low, high)
	}
	for q, table := range tables {
		sum := lookUp(Mem{Base: table, Index: at, Scale: 1}, nibbles)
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
	ADDQ(U8(blockRows), row)
	CMPQ(row, rows)
	JL(LabelRef("block"))
	finish()
}

// lookUp adds up, as bytes, the entries that each register of nibbles picks from its table.
func lookUp(tables Mem, nibbles []reg.VecVirtual) reg.VecVirtual {
	entriesOf := func(i int) reg.VecVirtual {
		entries := YMM()
		VBROADCASTI128(tables.Offset(16*i), entries)
		VPSHUFB(nibbles[i], entries, entries)
		return entries
	}
	sum := entriesOf(0)
	for i := 1; i < len(nibbles); i++ {
		VPADDB(entriesOf(i), sum, sum)
	}
	return sum
}

// blockAddresses returns those of a query's biases and scores, and of its mask for the block that starts at row.
func blockAddresses(args Mem, row reg.Register) (bias, scores, masks reg.Register) {
	bias = GP64()
	scores = GP64()
	masks = GP64()
	MOVQ(args.Offset(argBias), bias)
	MOVQ(args.Offset(argScores), scores)
	MOVQ(row, masks)
	SHRQ(U8(3), masks)
	ADDQ(args.Offset(argMasks), masks)
	return bias, scores, masks
}

// estimate turns one query's sums for a block into scores and a mask of those within its limit.
func estimate(args Mem, scales, row reg.Register, both, odd reg.VecVirtual) {
	even := both
	shifted := YMM()
	VPSLLW(U8(8), odd, shifted)
	VPSUBW(shifted, both, even)
	field := func(offset int) reg.VecVirtual {
		v := YMM()
		VBROADCASTSS(args.Offset(offset), v)
		return v
	}
	bias, scores, masks := blockAddresses(args, row)
	step := field(argStep)
	offset := field(argOffset)
	for i, words := range []reg.VecVirtual{even, odd, even, odd} {
		at := access{index: row, offset: i * laneBytes}
		v := YMM()
		// Each lane has two sums. Take the low ones, and later the high ones.
		if i < 2 {
			zeros := tailMasks.Offset(laneBytes)
			VPBLENDW(U8(oddLanes), zeros, words, v)
		} else {
			VPSRLD(U8(16), words, v)
		}
		VCVTDQ2PS(v, v)
		VFMADD213PS(offset, step, v)
		VFMADD132PS(at.at(scales), at.load(bias), v)
		VADDPS(field(argBase), v, v)
		at.store(v, scores)
		passed := compare(compareNotGreater, v, field(argLimit))
		MOVB(passed.As8(), Mem{Base: masks, Disp: i})
	}
}
