//go:build !purego

package simd

import (
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/cpu"
)

func available() []kernels {
	x86 := &cpu.X86
	// Every CPU with AVX2 and FMA also has F16C.
	if !x86.HasAVX2 || !x86.HasFMA || !x86.HasBMI1 {
		return []kernels{portable}
	}
	// These came with Ice Lake and Zen 4, which also have the rest that is used.
	if !x86.HasAVX512F || !x86.HasAVX512VBMI2 || !x86.HasAVX512VNNI {
		return []kernels{portable, avx2()}
	}
	return []kernels{portable, avx2(), avx512()}
}

func avx2() kernels {
	pairs := productKernels{tileColumns: panelColumns, tile: mulTileAVX2, two: mulTwoAVX2, row: mulRowAVX2}
	return kernels{
		name:            "avx2",
		dot:             dotAVX2,
		squaredDistance: squaredDistanceAVX2,
		scaleSub:        scaleSubAVX2,
		multiply:        multiplyAVX2,
		halfToFloat:     halfToFloatAVX2,
		butterfly:       butterflyAVX2,
		hadamard64:      hadamard64AVX2,
		prefetch:        prefetchAVX2,
		argMin:          argMinAVX2,
		atMost:          atMostAVX2,
		round:           roundAVX2,
		product:         pairs.product,
		fieldDot:        fieldDotAVX2,
		byteDots: func(out *[8]int32, a, b []byte, q *[4][]int16) {
			byteDotsAVX2(out, a, &b[0], &q[0][0], &q[1][0], &q[2][0], &q[3][0])
		},
		tableSum:    tableSumAVX2,
		maxGroupSum: maxGroupSumAVX2,
		signTables:  signTablesAVX2,
		scan:        scanAVX2,
		scanBlock:   scanBlockAVX2,
		places:      portablePlaces,
		partition:   portablePartition,
	}
}

// avx512 replaces the kernels that queries spend most on. Its results have the bits of AVX2's.
func avx512() kernels {
	pairs := productKernels{
		tileColumns: BlockRows,
		tile:        mulTileAVX512,
		two:         mulTwoAVX512,
		row:         mulRowAVX512,
		wideRow:     mulWideRowAVX512,
	}
	bytes := productKernels{
		tileColumns: BlockRows,
		tile:        mulTileBytesAVX512,
		two:         mulTwoBytesAVX512,
		row:         mulRowBytesAVX512,
		wideRow:     mulWideRowBytesAVX512,
	}
	k := avx2()
	k.name = "avx512"
	k.squaredDistance = squaredDistanceAVX512
	k.multiply = withTail(multiplyAVX512, multiplyAVX2)
	k.butterfly = withTail(butterflyAVX512, butterflyAVX2)
	k.hadamard64 = hadamard64AVX512
	k.hadamard256 = hadamard256AVX512
	k.argMin = argMinAVX512
	k.atMost = atMostAVX512
	k.signTables = signTablesAVX512
	k.scan = scanAVX512
	k.scanBlock = scanBlockAVX512
	k.product = pairs.product
	k.roundBytes = roundBytesAVX512
	k.byteProduct = bytes.product
	k.places = func(places []uint16, masks []uint32) int { return placesAVX512(&places[0], masks) }
	k.partition = partitionAVX512
	return k
}

// spareKeys has room for the keys that are not below a pivot. Clearing it on the stack would take too long.
var spareKeys = sync.Pool{New: func() any { return new([]uint64) }}

func partitionAVX512(keys []uint64, pivot uint64) int {
	const (
		step   = 8  // keys that the kernel takes at once
		fewest = 32 // keys that repay fetching the spare room
	)
	if len(keys) < fewest {
		return portablePartition(keys, pivot)
	}
	whole := len(keys) &^ (step - 1)
	rest := spareKeys.Get().(*[]uint64)
	*rest = resize(*rest, whole)
	lesser := splitAVX512(keys[:whole], &(*rest)[0], pivot)
	copy(keys[lesser:whole], *rest)
	spareKeys.Put(rest)
	return partitionFrom(keys, whole, lesser, pivot)
}

// cachedWords is how much of a matrix all rows pass over before the next part: half a level-2 cache.
const cachedWords = 64 << 10

// productKernel multiplies a fixed number of rows, of dim words each, by some panels. The rows of out are stride apart.
type productKernel func(rows *word, scales *float32, panels []word, bias, units, out *float32, dim, stride int)

// productKernels multiply TileRows rows, two or one.
type productKernels struct {
	tile, two, row productKernel
	// wideRow, unless nil, is row for twice the columns at once.
	wideRow productKernel
	// tileColumns is how many columns tile takes at once. The others take BlockRows.
	tileColumns int
}

func (k productKernels) product(out []float32, rows []word, scales []float32, m *Matrix) {
	stride := len(m.Bias)
	tiledColumns := RoundUp(m.columns, k.tileColumns)
	cachedColumns := max(1, cachedWords/m.words/BlockRows) * BlockRows
	for first := 0; first < stride; first += cachedColumns {
		for r := 0; r < len(scales); {
			kernel, count := k.widestFor(len(scales) - r)
			end := min(first+cachedColumns, stride)
			if count == TileRows {
				end = min(end, tiledColumns)
			}
			multiply := func(kernel productKernel, first, end int) {
				if first < end {
					panels := m.panels[first*m.words : end*m.words]
					scores := &out[r*stride+first]
					kernel(&rows[r*m.words], &scales[r], panels, &m.Bias[first], &m.units[first], scores, m.words, stride)
				}
			}
			middle := first
			if count == 1 && k.wideRow != nil {
				middle += (end - first) &^ (2*BlockRows - 1)
			}
			multiply(k.wideRow, first, middle)
			multiply(kernel, middle, end)
			r += count
		}
	}
	for r := range scales {
		copy(out[r*stride+tiledColumns:], m.Bias[tiledColumns:]) // tiles leave out a last panel that is all padding
	}
}

// widestFor returns the kernel that takes the most of so many rows, and how many it takes.
func (k *productKernels) widestFor(rows int) (productKernel, int) {
	switch {
	case rows >= TileRows:
		return k.tile, TileRows
	case rows >= 2:
		return k.two, 2
	default:
		return k.row, 1
	}
}

// scanArgs is a ScanQuery as the assembly reads it; gen/scan.go has the same layout.
type scanArgs struct {
	tables                    *byte
	bias, scores              *float32
	masks                     *uint32
	step, offset, base, limit float32
	next                      *byte
}

// fill sets the arguments from a query, and returns their address.
func (args *scanArgs) fill(q *ScanQuery) *byte {
	args.tables = &q.Tables[0]
	args.bias = &q.Bias[0]
	args.scores = &q.Scores[0]
	args.masks = &q.Masks[0]
	args.step = q.Step
	args.offset = q.Offset
	args.base = q.Base
	args.limit = q.Limit
	args.next = args.tables
	if len(q.Next) > 0 {
		args.next = &q.Next[0]
	}
	return (*byte)(unsafe.Pointer(args))
}

type scanList [ScanQueries]scanArgs

// fill sets the list from queries, and returns its address.
func (list *scanList) fill(queries []ScanQuery) *byte {
	for i := range queries {
		list[i].fill(&queries[i])
	}
	return (*byte)(unsafe.Pointer(list))
}

// scanAVX2 has registers for four queries at a time. The kernels are called by name, here and below, because through a
// table of functions the list would escape to the heap.
func scanAVX2(codes []byte, scales []float32, queries []ScanQuery) {
	var list scanList
	tableBytes := len(queries[0].Tables)
	for pass := range slices.Chunk(queries, 4) {
		args := list.fill(pass)
		switch len(pass) {
		case 1:
			scan1AVX2(args, codes, scales, tableBytes)
		case 2:
			scan2AVX2(args, codes, scales, tableBytes)
		case 3:
			scan3AVX2(args, codes, scales, tableBytes)
		default:
			scan4AVX2(args, codes, scales, tableBytes)
		}
	}
}

func scanAVX512(codes []byte, scales []float32, queries []ScanQuery) {
	var list scanList
	args := list.fill(queries)
	tableBytes := len(queries[0].Tables)
	switch len(queries) {
	case 1: // so few do not repay the wider unpacking
		scan1AVX2(args, codes, scales, tableBytes)
	case 2:
		scan2AVX2(args, codes, scales, tableBytes)
	case 3:
		scan3AVX512(args, codes, scales, tableBytes)
	case 4:
		scan4AVX512(args, codes, scales, tableBytes)
	case 5:
		scan5AVX512(args, codes, scales, tableBytes)
	case 6:
		scan6AVX512(args, codes, scales, tableBytes)
	case 7:
		scan7AVX512(args, codes, scales, tableBytes)
	default:
		scan8AVX512(args, codes, scales, tableBytes)
	}
}

func scanBlockAVX2(codes []byte, scales []float32, query []ScanQuery) {
	var args scanArgs
	scanAloneAVX2(args.fill(&query[0]), codes, scales, len(codes))
}

func scanBlockAVX512(codes []byte, scales []float32, query []ScanQuery) {
	var args scanArgs
	scanAloneAVX512(args.fill(&query[0]), codes, scales, len(codes))
}

func fieldDotAVX2(code []byte, width int, q []int16) int32 {
	switch width {
	case 1:
		return fieldDot1AVX2(code, q)
	case 2:
		return fieldDot2AVX2(code, q)
	case 4:
		return fieldDot4AVX2(code, q)
	}
	return fieldDot8AVX2(code, q)
}
