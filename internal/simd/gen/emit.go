package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// kernel starts a function.
func kernel(name, signature string) {
	TEXT(name, NOSPLIT, signature)
	Pragma("noescape")
}

// finish ends a function that has used vector registers.
func finish() {
	VZEROUPPER()
	RET()
}

// base and length load a slice parameter's address and length.
func base(param string) reg.Register   { return Load(Param(param).Base(), GP64()) }
func length(param string) reg.Register { return Load(Param(param).Len(), GP64()) }

// broadcast returns a register with a float32 parameter in every lane.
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

// splat and wideSplat return a register with the same bits in every lane.
func splat(bits uint32) reg.VecVirtual {
	word := GP32()
	v := YMM()
	MOVL(U32(bits), word)
	VMOVD(word, v.AsX())
	VPBROADCASTD(v.AsX(), v)
	return v
}

func wideSplat(bits uint32) reg.VecVirtual {
	word := GP32()
	v := ZMM()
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

// each emits loops that run body over n values: unroll registers at a time, then one at a time, then the masked
// tail. It consumes n. The body's first argument says which of the unrolled copies it is.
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
	mask := load(Mem{Base: masks, Index: n, Scale: 4, Disp: laneBytes})
	body(unroll-1, access{index: index, mask: mask})
	Label("done")
}

// repeat emits a loop that runs body once for each step of n, which must be a positive multiple of step. It consumes n.
func repeat(n reg.Register, step int, body func()) {
	Label("repeat")
	body()
	SUBQ(I32(step), n)
	JG(LabelRef("repeat"))
}

// fold combines the lanes of v with op and leaves the result in the low four.
func fold(v reg.VecVirtual, op func(ops ...Op)) reg.Register {
	low := v.AsX()
	other := XMM()
	VEXTRACTF128(U8(1), v, other)
	op(other, low, low)
	for _, order := range []U8{swapPairs, swapNeighbours} {
		VPERMILPS(order, low, other)
		op(other, low, low)
	}
	return low
}
