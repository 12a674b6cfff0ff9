package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// wideScan is scan with AVX-512. It spreads four nibbles of a row over the four bytes of a lane, so that one
// permutation looks up four tables, and one instruction adds a lane's bytes to its row's sum.
type wideScan struct {
	// gather gives each 8 bytes the nibbles of four rows, and spread picks two of those for each half of a block.
	gather Mem
	spread [2]Mem
	// tableStarts has, for each byte of a lane, where its table starts among the four.
	tableStarts Mem
}

// halves has a register for the first 16 rows of a block, and one for the rest.
type halves [2]reg.VecVirtual

func wideScans() {
	var w wideScan
	w.gather = wideBytesOf("nibbleGather", func(i int) int {
		row := i/8*2 + i/2%2 + i/4%2*16
		return i%2*32 + row%8*4 + row/8
	})
	w.tableStarts = wideBytesOf("nibbleTableStarts", func(i int) int { return i % 4 * 16 })
	for half := range w.spread {
		w.spread[half] = wideBytesOf(fmt.Sprint("nibbleSpread", half), func(i int) int { return 32*half + i%8*4 })
	}
	for queries := 3; queries <= 8; queries++ {
		w.scan(fmt.Sprintf("scan%dAVX512", queries), queries, true)
	}
	w.scan("scanAloneAVX512", 1, false)
}

func (w wideScan) scan(name string, queries int, fetchAhead bool) {
	kernel(name, "func(args *byte, codes []byte, scales []float32, tableBytes int)")
	args := Load(Param("args"), GP64())
	codes := base("codes")
	tableBytes := Load(Param("tableBytes"), GP64())
	ones := wideSplat(0x01010101)
	lowNibbles := wideSplat(0x0f0f0f0f)
	row := GP64()
	at := GP64()
	spread := halves{wideLoad(w.spread[0]), wideLoad(w.spread[1])}
	XORQ(row, row)

	Label("block")
	sums := make([]halves, queries)
	for q := range sums {
		for half := range sums[q] {
			sums[q][half] = ZMM()
			VXORPS(sums[q][half], sums[q][half], sums[q][half])
		}
	}
	// Each of four blocks fetches a quarter of the next pass's tables.
	quarter := GP64()
	LEAQ(Mem{Base: row, Index: row, Scale: 1}, quarter)
	ANDQ(U32(3*wideBytes), quarter)
	XORQ(at, at)
	// A step is four nibbles of each row. One loop takes four steps a turn, and another what is left.
	for _, steps := range []int{4, 1} {
		loop := fmt.Sprint("steps", steps)
		next := GP64()
		Label(loop)
		LEAQ(Mem{Base: at, Disp: steps * wideBytes}, next)
		CMPQ(next, tableBytes)
		JG(LabelRef(loop + "Done"))
		places := make([]halves, steps)
		gather := wideLoad(w.gather)
		tableStarts := wideLoad(w.tableStarts)
		for step := range places {
			from := Mem{Base: codes, Index: at, Scale: 1, Disp: step * wideBytes}
			if fetchAhead {
				PREFETCHT0(from.Offset(codesAhead))
			}
			places[step] = unpack(from, gather, lowNibbles, tableStarts, spread)
		}
		for q := range sums {
			tables := GP64()
			if fetchAhead {
				MOVQ(Mem{Base: args, Disp: q*argBytes + argNext}, tables)
				PREFETCHT1(Mem{Base: tables, Index: quarter, Scale: 1})
			}
			MOVQ(Mem{Base: args, Disp: q*argBytes + argTables}, tables)
			for half, entries := range wideLookUp(Mem{Base: tables, Index: at, Scale: 1}, places) {
				VPDPBUSD(ones, entries, sums[q][half])
			}
		}
		ADDQ(U32(steps*wideBytes), quarter)
		MOVQ(next, at)
		JMP(LabelRef(loop))
		Label(loop + "Done")
	}
	ADDQ(tableBytes, codes)

	scales := base("scales")
	for q := range sums {
		wideEstimate(Mem{Base: args, Disp: q * argBytes}, scales, row, sums[q])
	}
	ADDQ(U8(blockRows), row)
	CMPQ(row, length("scales"))
	JL(LabelRef("block"))
	finish()
}

// unpack returns, for each half of a block, its rows' places in four tables.
func unpack(codes Mem, gather, lowNibbles, tableStarts reg.VecVirtual, spread halves) (places halves) {
	const andThenOr = 0xea // the truth table of a&b | c
	gathered := ZMM()
	VPERMB(codes, gather, gathered)
	for half := range places {
		places[half] = ZMM()
		VPMULTISHIFTQB(gathered, spread[half], places[half])
		VPTERNLOGD(U8(andThenOr), tableStarts, lowNibbles, places[half])
	}
	return places
}

// wideLookUp adds up, as bytes, the entries at each step's places in its tables.
func wideLookUp(tables Mem, places []halves) (sums halves) {
	for step := range places {
		table := wideLoad(tables.Offset(step * wideBytes))
		for half := range sums {
			entries := ZMM()
			VPERMB(table, places[step][half], entries)
			if step == 0 {
				sums[half] = entries
			} else {
				VPADDB(entries, sums[half], sums[half])
			}
		}
	}
	return sums
}

// wideEstimate is estimate, with the same arithmetic.
func wideEstimate(args Mem, scales, row reg.Register, sums halves) {
	bias, scores, masks := blockAddresses(args, row)
	step := ZMM()
	VBROADCASTSS(args.Offset(argStep), step)
	passed := [2]reg.OpmaskVirtual{K(), K()}
	for half, v := range sums {
		at := access{index: row, offset: half * wideBytes}
		VCVTDQ2PS(v, v)
		VFMADD213PS_BCST(args.Offset(argOffset), step, v)
		VFMADD132PS(at.at(scales), wideLoad(at.at(bias)), v)
		VADDPS_BCST(args.Offset(argBase), v, v)
		VMOVUPS(v, at.at(scores))
		VCMPPS_BCST(U8(compareNotGreater), args.Offset(argLimit), v, passed[half])
	}
	KUNPCKWD(passed[0], passed[1], passed[0])
	KMOVD(passed[0], Mem{Base: masks})
}
