//go:build !purego

package simd

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

func fastest() kernels {
	// Every CPU with AVX2 and FMA also has F16C.
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA || !cpu.X86.HasBMI1 {
		return portable
	}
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
		product:         productAVX2,
		fieldDot:        fieldDotAVX2,
		byteDots: func(out *[8]int32, a, b []byte, q *[4][]int16) {
			byteDotsAVX2(out, a, &b[0], &q[0][0], &q[1][0], &q[2][0], &q[3][0])
		},
		tableSum:    tableSumAVX2,
		maxGroupSum: maxGroupSumAVX2,
		signTables:  signTablesAVX2,
		scan:        scanAVX2,
	}
}

// cachedPairs is how much of a matrix all rows pass over before the next part: half a level-2 cache.
const cachedPairs = 64 << 10

func productAVX2(out []float32, rows []pair, scales []float32, m *Matrix) {
	stride, used := len(m.Bias), RoundUp(m.columns, panelColumns)
	span := max(1, cachedPairs/m.pairs/BlockRows) * BlockRows
	for first := 0; first < stride; first += span {
		panels := m.panels[first*m.pairs : min(first+span, stride)*m.pairs]
		tiled := panels[:min(len(panels), (used-first)*m.pairs)]
		for r := 0; r < len(scales); {
			switch left := len(scales) - r; {
			case left >= TileRows:
				mulTileAVX2(&rows[r*m.pairs], &scales[r], tiled, &m.Bias[first], &m.units[first], &out[r*stride+first], m.pairs, stride)
				r += TileRows
			case left >= 2:
				mulTwoAVX2(&rows[r*m.pairs], &scales[r], panels, &m.Bias[first], &m.units[first], &out[r*stride+first], m.pairs, stride)
				r += 2
			default:
				mulRowAVX2(&rows[r*m.pairs], &scales[r], panels, &m.Bias[first], &m.units[first], &out[r*stride+first], m.pairs, stride)
				r++
			}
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
}

func scanAVX2(codes []byte, scales []float32, queries []ScanQuery) {
	var list [ScanQueries]scanArgs
	for i := range queries {
		q := &queries[i]
		list[i] = scanArgs{&q.Tables[0], &q.Bias[0], &q.Scores[0], &q.Masks[0], q.Step, q.Offset, q.Base, q.Limit}
	}
	args, tableBytes := (*byte)(unsafe.Pointer(&list)), len(queries[0].Tables)
	switch len(queries) {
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
