//go:build !purego

package simd

// neonStep is how many values the NEON kernels take at once. The portable ones finish a vector.
const neonStep = wholeStep

// available needs no check, as every arm64 CPU that runs Go has NEON.
func available() []kernels { return []kernels{portable, neon()} }

func neon() kernels {
	return kernels{
		name: "neon",
		dot: func(a, b []float32) (sum float32) {
			n := len(a) &^ (neonStep - 1)
			if n > 0 {
				sum = dotNEON(a[:n], b)
			}
			return sum + portableDot(a[n:], b[n:])
		},
		squaredDistance: func(q, x []float32, scale float32) (sum float32) {
			n := len(q) &^ (neonStep - 1)
			if n > 0 {
				sum = squaredDistanceNEON(q[:n], x, scale)
			}
			return sum + portableSquaredDistance(q[n:], x[n:], scale)
		},
		scaleSub: func(dst, x, minus []float32, scale float32) {
			n := len(dst) &^ (neonStep - 1)
			if n > 0 {
				scaleSubNEON(dst[:n], x, minus, scale)
			}
			portableScaleSub(dst[n:], x[n:], minus[n:], scale)
		},
		multiply:    withTail(multiplyNEON, portableMultiply),
		butterfly:   withTail(butterflyNEON, portableButterfly),
		halfToFloat: halfToFloatNEON,
		hadamard64:  hadamard64NEON,
		prefetch:    prefetchNEON,
		argMin: func(x []float32) int {
			first := leastBlockNEON(x)
			return first + portableArgMin(x[first:][:neonStep])
		},
		atMost:    atMostNEON,
		places:    portablePlaces,
		partition: portablePartition,
		round:     roundNEON,
		product:   productNEON,
		fieldDot:  fieldDotNEON,
		byteDots: func(out *[8]int32, a, b []byte, q *[4][]int16) {
			for i := range q {
				out[i] = fieldDotNEON(a, 8, q[i])
				out[DotQueries+i] = fieldDotNEON(b[:len(a)], 8, q[i])
			}
		},
		tableSum:    portableTableSum, // NEON cannot gather
		maxGroupSum: maxGroupSumNEON,
		signTables:  signTablesNEON,
		scan:        scanEachNEON,
		scanBlock:   scanEachNEON,
	}
}

func scanEachNEON(codes []byte, scales []float32, queries []ScanQuery) {
	for i := range queries {
		scanNEON(codes, scales, &queries[i])
	}
}

func hadamard64NEON(x []float32) {
	hadamard16NEON(x)
	for half := neonStep; half < 64; half *= 2 {
		for at := 0; at < len(x); at += 2 * half {
			butterflyNEON(x[at:at+half], x[at+half:])
		}
	}
}

func productNEON(out []float32, rows []word, scales []float32, m *Matrix) {
	stride := len(m.Bias)
	for c := 0; c < stride; c += panelColumns {
		panel := &m.panels[c*m.words]
		for r := 0; r < len(scales); {
			kernel := mulTileNEON
			count := TileRows
			if len(scales)-r < TileRows {
				kernel = mulRowNEON
				count = 1
			}
			kernel(&rows[r*m.words], &scales[r], panel, &m.Bias[c], &m.units[c], &out[r*stride+c], m.words, stride)
			r += count
		}
	}
}
