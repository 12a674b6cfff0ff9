// Command gen writes the AVX2 and AVX-512 kernels of package simd, with avo. Each kernel's contract is on its exported
// wrapper there.
//
// A call in capitals, such as VADDPS, emits that instruction, with its destination last. GP64, YMM, ZMM and K each
// return a new virtual register, for avo to allocate. Go's loops run here, so what they emit comes out unrolled.
package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

const (
	lanes     = 8  // float32 values in a register
	laneBytes = 32 // bytes in a register
	wideBytes = 64 // bytes in an AVX-512 register
	blockRows = 32 // simd.BlockRows
	tileRows  = 6  // simd.TileRows
)

// Orders for the instructions that permute or blend lanes.
const (
	swapNeighbours = 0xb1 // a b c d becomes b a d c
	swapPairs      = 0x4e // a b c d becomes c d a b
	swapMiddle     = 0xd8 // a b c d becomes a c b d, which undoes the way that packing interleaves two registers
	oddLanes       = 0xaa
)

// magnitudeBits is all of a float32 but its sign.
const magnitudeBits = 0x7fffffff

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
		m.product("mulTile", tileRows, m.tileWidth)
		m.product("mulTwo", 2, 2)
		m.product("mulRow", 1, 2)
		if m.bytes == wideBytes {
			m.product("mulWideRow", 1, 4) // with two sums, it would wait for them
		}
	}

	for width := 1; width <= 8; width *= 2 {
		fieldDot(width)
	}
	byteDots()
	tableSum()

	maxGroupSum()
	signTables()
	for queries := 1; queries <= 4; queries++ {
		scan(fmt.Sprintf("scan%dAVX2", queries), queries, true)
	}
	scan("scanAloneAVX2", 1, false)
	wideScans()
	wideVectors()

	places()
	split()

	Generate()
}
