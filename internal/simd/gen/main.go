// Command gen writes the AVX2 and AVX-512 kernels of package simd. Each kernel's contract is on its exported wrapper there.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	lanes     = 8  // float32 values in a register
	laneBytes = 32 // bytes in a register
	wideBytes = 64 // bytes in an AVX-512 register
)

// tailMasks holds eight set lanes and then eight clear ones, so that a load from it masks any tail.
var tailMasks Mem

func main() {
	ConstraintExpr("!purego")
	tailMasks = GLOBL("tailMasks", RODATA|NOPTR)
	for i := range 2 * lanes {
		mask := U32(0)
		if i < lanes {
			mask = 0xffffffff
		}
		DATA(4*i, mask)
	}
	dot()
	squaredDistance()
	scaleSub()
	multiply()
	halfToFloat()
	butterfly()
	hadamard64()
	prefetch()
	argMin()
	atMost()
	round()
	roundBytes()
	for _, m := range multipliers {
		m.product("mulTile", 6, m.tileWidth)
		m.product("mulTwo", 2, 2)
		m.product("mulRow", 1, 2)
	}
	for width := 1; width <= 8; width *= 2 {
		fieldDot(width)
	}
	byteDots()
	tableSum()
	maxGroupSum()
	signTables()
	for queries := 1; queries <= 4; queries++ {
		scan(queries)
	}
	wideScans()
	places()
	split()
	Generate()
}

func kernel(name, signature string) {
	TEXT(name, NOSPLIT, signature)
	Pragma("noescape")
}

func finish() {
	VZEROUPPER()
	RET()
}

func base(param string) reg.Register   { return Load(Param(param).Base(), GP64()) }
func length(param string) reg.Register { return Load(Param(param).Len(), GP64()) }

func broadcast(param string) reg.VecVirtual {
	address, err := Param(param).Resolve()
	if err != nil {
		panic(err)
	}
	v := YMM()
	VBROADCASTSS(address.Addr, v)
	return v
}

func zero() reg.VecVirtual {
	v := YMM()
	VPXOR(v, v, v)
	return v
}

func splat(bits uint32) reg.VecVirtual {
	word, v := GP32(), YMM()
	MOVL(U32(bits), word)
	VMOVD(word, v.AsX())
	VPBROADCASTD(v.AsX(), v)
	return v
}

func wideSplat(bits uint32) reg.VecVirtual {
	word, v := GP32(), ZMM()
	MOVL(U32(bits), word)
	VPBROADCASTD(word, v)
	return v
}

// wideBytesOf declares a register's worth of constant bytes.
func wideBytesOf(name string, value func(i int) int) Mem {
	data := GLOBL(name, RODATA|NOPTR)
	for at := 0; at < wideBytes; at += 8 {
		var word uint64
		for i := range 8 {
			word |= uint64(value(at+i)) << (8 * i)
		}
		DATA(at, U64(word))
	}
	return data
}

func wideLoad(from Mem) reg.VecVirtual {
	v := ZMM()
	VMOVUPS(from, v)
	return v
}

func load(from Mem) reg.VecVirtual {
	v := YMM()
	VMOVUPS(from, v)
	return v
}

// access reads and writes one register's worth of float32 slices, masked where it is their tail.
type access struct {
	index  reg.Register
	offset int
	mask   reg.VecVirtual
}

func (a access) at(slice reg.Register) Mem {
	return Mem{Base: slice, Index: a.index, Scale: 4, Disp: a.offset}
}

func (a access) load(slice reg.Register) reg.VecVirtual {
	if a.mask == nil {
		return load(a.at(slice))
	}
	v := YMM()
	VMASKMOVPS(a.at(slice), a.mask, v)
	return v
}

func (a access) store(v reg.VecVirtual, slice reg.Register) {
	if a.mask == nil {
		VMOVUPS(v, a.at(slice))
		return
	}
	VMASKMOVPS(v, a.mask, a.at(slice))
}

// each emits body for n values: unroll registers at a time, then one at a time, then the masked tail.
// It consumes n. The body's first argument says which of the unrolled copies it is.
func each(n reg.Register, unroll int, body func(copyIndex int, a access)) {
	index := GP64()
	XORQ(index, index)
	loop := func(name string, copies int) {
		Label(name)
		CMPQ(n, U8(copies*lanes))
		JL(LabelRef(name + "Done"))
		for c := range copies {
			body(c, access{index: index, offset: c * laneBytes})
		}
		ADDQ(U8(copies*lanes), index)
		SUBQ(U8(copies*lanes), n)
		JMP(LabelRef(name))
		Label(name + "Done")
	}
	if unroll > 1 {
		loop("unrolled", unroll)
	}
	loop("single", 1)
	NEGQ(n)
	JZ(LabelRef("done"))
	masks := GP64()
	LEAQ(tailMasks, masks)
	body(unroll-1, access{index: index, mask: load(Mem{Base: masks, Index: n, Scale: 4, Disp: laneBytes})})
	Label("done")
}

// fold combines the lanes of v with op and leaves the result in the low four.
func fold(v reg.VecVirtual, op func(ops ...Op)) reg.Register {
	low, other := v.AsX(), XMM()
	VEXTRACTF128(U8(1), v, other)
	op(other, low, low)
	for _, order := range []U8{0x4e, 0xb1} {
		VPERMILPS(order, low, other)
		op(other, low, low)
	}
	return low
}
