//go:build !purego

package simd

import (
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/cpu"
)

func available() []kernels {
	x86, sets := &cpu.X86, []kernels{portable}
	// Every CPU with AVX2 and FMA also has F16C.
	if !x86.HasAVX2 || !x86.HasFMA || !x86.HasBMI1 {
		return sets
	}
	// These came with Ice Lake and Zen 4, which also have the rest that is used.
	if !x86.HasAVX512F || !x86.HasAVX512VBMI2 || !x86.HasAVX512VNNI {
		return append(sets, avx2())
	}
	return append(sets, avx2(), avx512())
}

func avx2() kernels {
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
		product:         productKernels{panelColumns, mulTileAVX2, mulTwoAVX2, mulRowAVX2}.product,
		fieldDot:        fieldDotAVX2,
		byteDots: func(out *[8]int32, a, b []byte, q *[4][]int16) {
			byteDotsAVX2(out, a, &b[0], &q[0][0], &q[1][0], &q[2][0], &q[3][0])
		},
		tableSum:    tableSumAVX2,
		maxGroupSum: maxGroupSumAVX2,
		signTables:  signTablesAVX2,
		scan:        scanAVX2,
		places:      portablePlaces,
		partition:   portablePartition,
	}
}

// avx512 replaces the kernels that memory does not limit. Its results have the bits of AVX2's.
func avx512() kernels {
	k := avx2()
	k.name, k.scan, k.roundBytes = "avx512", scanAVX512, roundBytesAVX512
	k.product = productKernels{BlockRows, mulTileAVX512, mulTwoAVX512, mulRowAVX512}.product
	k.byteProduct = productKernels{BlockRows, mulTileBytesAVX512, mulTwoBytesAVX512, mulRowBytesAVX512}.product
	k.places = func(places []uint16, masks []uint32) int { return placesAVX512(&places[0], masks) }
	k.partition = partitionAVX512
	return k
}

// spareKeys has room for the keys that are not below a pivot. Clearing it on the stack would take too long.
var spareKeys = sync.Pool{New: func() any { return new([]uint64) }}

func partitionAVX512(keys []uint64, pivot uint64) int {
	const step, fewest = 8, 32
	if len(keys) < fewest {
		return portablePartition(keys, pivot)
	}
	whole, rest := len(keys)&^(step-1), spareKeys.Get().(*[]uint64)
	*rest = slices.Grow((*rest)[:0], whole)[:whole]
	lesser := splitAVX512(keys[:whole], &(*rest)[0], pivot)
	copy(keys[lesser:whole], *rest)
	spareKeys.Put(rest)
	return partitionFrom(keys, whole, lesser, pivot)
}

// cachedWords is how much of a matrix all rows pass over before the next part: half a level-2 cache.
const cachedWords = 64 << 10

// productKernels multiply TileRows rows, two or one.
type productKernels struct {
	tileColumns    int
	tile, two, row func(rows *word, scales *float32, panels []word, bias, units, out *float32, dim, stride int)
}

func (k productKernels) product(out []float32, rows []word, scales []float32, m *Matrix) {
	stride, used := len(m.Bias), RoundUp(m.columns, k.tileColumns)
	span := max(1, cachedWords/m.words/BlockRows) * BlockRows
	for first := 0; first < stride; first += span {
		for r := 0; r < len(scales); {
			kernel, n, end := k.row, 1, stride
			if left := len(scales) - r; left >= TileRows {
				kernel, n, end = k.tile, TileRows, used
			} else if left >= 2 {
				kernel, n = k.two, 2
			}
			panels := m.panels[first*m.words : min(first+span, end)*m.words]
			kernel(&rows[r*m.words], &scales[r], panels, &m.Bias[first], &m.units[first], &out[r*stride+first], m.words, stride)
			r += n
		}
	}
	for r := range scales {
		copy(out[r*stride+used:], m.Bias[used:]) // a last panel of padding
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

type scanList [ScanQueries]scanArgs

func (list *scanList) fill(queries []ScanQuery) *byte {
	for i := range queries {
		q, args := &queries[i], &list[i]
		args.tables, args.bias, args.scores, args.masks = &q.Tables[0], &q.Bias[0], &q.Scores[0], &q.Masks[0]
		args.step, args.offset, args.base, args.limit = q.Step, q.Offset, q.Base, q.Limit
		if args.next = args.tables; len(q.Next) > 0 {
			args.next = &q.Next[0]
		}
	}
	return (*byte)(unsafe.Pointer(list))
}

// The kernels are called by name, here and below, so that their list stays on the stack.
func scanAVX2(codes []byte, scales []float32, queries []ScanQuery) {
	var list scanList
	for pass := range slices.Chunk(queries, 4) {
		switch args, tableBytes := list.fill(pass), len(pass[0].Tables); len(pass) {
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
	switch args, tableBytes := list.fill(queries), len(queries[0].Tables); len(queries) {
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
