package simd

import (
	"math"
	"math/bits"
)

// portable is the set that any CPU runs, and that the tests hold the others against.
var portable = kernels{
	name:            "portable",
	dot:             portableDot,
	squaredDistance: portableSquaredDistance,
	scaleSub:        portableScaleSub,
	multiply:        portableMultiply,
	halfToFloat:     portableHalfToFloat,
	butterfly:       portableButterfly,
	hadamard64:      portableHadamard64,
	prefetch:        func([]byte) {},
	argMin:          portableArgMin,
	atMost:          portableAtMost,
	places:          portablePlaces,
	partition:       portablePartition,
	round:           portableRound,
	product:         portableProduct,
	fieldDot:        portableFieldDot,
	byteDots:        portableByteDots,
	tableSum:        portableTableSum,
	maxGroupSum:     portableMaxGroupSum,
	signTables:      portableSignTables,
	scan:            portableScan,
	scanBlock:       portableScan,
}

// portableDot keeps four sums, so that each addition need not wait for the last.
func portableDot(a, b []float32) float32 {
	var s0, s1, s2, s3 float32
	for ; len(a) >= 4 && len(b) >= 4; a, b = a[4:], b[4:] {
		s0 += a[0] * b[0]
		s1 += a[1] * b[1]
		s2 += a[2] * b[2]
		s3 += a[3] * b[3]
	}
	for i, value := range a {
		s0 += value * b[i]
	}
	return (s0 + s1) + (s2 + s3)
}

// The conversions around products here and below stop the compiler from fusing them with the subtraction.

func portableSquaredDistance(q, x []float32, scale float32) float32 {
	var s0, s1 float32
	for ; len(q) >= 2 && len(x) >= 2; q, x = q[2:], x[2:] {
		d0 := float32(scale*x[0]) - q[0]
		d1 := float32(scale*x[1]) - q[1]
		s0 += d0 * d0
		s1 += d1 * d1
	}
	if len(q) > 0 {
		d := float32(scale*x[0]) - q[0]
		s0 += d * d
	}
	return s0 + s1
}

func portableScaleSub(dst, x, minus []float32, scale float32) {
	for i := range dst {
		dst[i] = float32(scale*x[i]) - minus[i]
	}
}

func portableMultiply(x, factors []float32) {
	for i := range x {
		x[i] *= factors[i]
	}
}

func portableHalfToFloat(dst []float32, src []uint16) {
	const (
		halfSign      = 0x8000
		halfExponent  = 0x7c00
		floatExponent = 0x7f800000
	)
	for i, half := range src {
		magnitude := uint32(half&^halfSign) << 13 // a float32 has 13 more bits of fraction
		if half&halfExponent == halfExponent {
			magnitude |= floatExponent // infinity or NaN
		} else {
			// The exponents' biases are 127 and 15. Multiplying makes up the difference, for subnormals too.
			magnitude = math.Float32bits(math.Float32frombits(magnitude) * 0x1p112)
		}
		dst[i] = math.Float32frombits(magnitude | uint32(half&halfSign)<<16)
	}
}

func portableButterfly(a, b []float32) {
	for i := range a {
		a[i], b[i] = a[i]+b[i], a[i]-b[i]
	}
}

func portableHadamard64(x []float32) {
	for half := 1; half < 64; half *= 2 {
		for at := 0; at < len(x); at += 2 * half {
			portableButterfly(x[at:at+half], x[at+half:])
		}
	}
}

func portableArgMin(x []float32) int {
	best := 0
	for i, value := range x {
		if value < x[best] {
			best = i
		}
	}
	return best
}

func portableAtMost(masks []uint32, x []float32, limit float32) {
	clear(masks)
	for i, value := range x {
		if !(value > limit) {
			masks[i/BlockRows] |= 1 << (i % BlockRows)
		}
	}
}

func portablePlaces(places []uint16, masks []uint32) (count int) {
	for w, mask := range masks {
		at := count
		count += bits.OnesCount32(mask)
		// Most masks have few bits. Writing two places whether or not there are two spares branches that would be
		// mispredicted, and the places beyond count are overwritten or ignored.
		for {
			rest := mask & (mask - 1)
			places[at] = uint16(w*BlockRows + bits.TrailingZeros32(mask))
			places[at+1] = uint16(w*BlockRows + bits.TrailingZeros32(rest))
			mask = rest & (rest - 1)
			if mask == 0 {
				break
			}
			at += 2
		}
	}
	return count
}

func portablePartition(keys []uint64, pivot uint64) int { return partitionFrom(keys, 0, 0, pivot) }

// partitionFrom finishes a partition that is done for keys[:first], of which so many are lesser.
// It has no branch on the data.
func partitionFrom(keys []uint64, first, lesser int, pivot uint64) int {
	for i := first; i < len(keys); i++ {
		key := keys[i]
		keys[i] = keys[lesser]
		keys[lesser] = key
		_, below := bits.Sub64(key, pivot, 0)
		lesser += int(below)
	}
	return lesser
}

func portableRound(pairs []word, x []float32, scale float32) {
	for i, value := range x {
		rounded := word(uint16(int16(math.RoundToEven(float64(value * scale)))))
		if i%2 == 0 {
			pairs[i/2] = rounded
		} else {
			pairs[i/2] |= rounded << 16
		}
	}
}

// portableProduct takes four columns at a time.
func portableProduct(out []float32, rows []word, scales []float32, m *Matrix) {
	for r, scale := range scales {
		for c := 0; c < len(m.Bias); c += 4 {
			panel := m.columnWords(c)
			var s0, s1, s2, s3 int32
			for d, pair := range rows[r*m.words:][:m.words] {
				columns := (*[4]word)(panel[d*panelColumns:])
				s0 += pairDot(pair, columns[0])
				s1 += pairDot(pair, columns[1])
				s2 += pairDot(pair, columns[2])
				s3 += pairDot(pair, columns[3])
			}
			for i, sum := range [...]int32{s0, s1, s2, s3} {
				out[r*len(m.Bias)+c+i] = m.Bias[c+i] + scale*(float32(sum)*m.units[c+i])
			}
		}
	}
}

// pairDot returns the inner product of two pairs of 16-bit integers.
func pairDot(a, b word) int32 {
	return int32(int16(a))*int32(int16(b)) + (int32(a)>>16)*(int32(b)>>16)
}

func portableFieldDot(code []byte, width int, q []int16) (sum int32) {
	for ; len(code) > 0; code = code[fieldGroup:] {
		for shift := 0; shift < 8; shift += width {
			for i, value := range q[:fieldGroup] {
				field := code[i] >> shift & (1<<width - 1)
				sum += int32(field) * int32(value)
			}
			q = q[fieldGroup:]
		}
	}
	return sum
}

func portableByteDots(out *[8]int32, a, b []byte, q *[4][]int16) {
	for i := range q {
		out[i] = portableFieldDot(a, 8, q[i])
		out[DotQueries+i] = portableFieldDot(b[:len(a)], 8, q[i])
	}
}

func portableTableSum(code []byte, tables []float32) (sum float32) {
	for i, value := range code {
		sum += tables[256*i+int(value)]
	}
	return sum
}

func portableMaxGroupSum(x []float32) float32 {
	abs := func(v float32) float32 { return max(v, -v) }
	var most float32
	for ; len(x) >= 4; x = x[4:] {
		most = max(most, (abs(x[0])+abs(x[1]))+(abs(x[2])+abs(x[3])))
	}
	return most
}

// portableSignTables gives each four values of x a table. The entry for a nibble is middle, plus scale times each value
// whose bit is set in the nibble, less scale times each other.
func portableSignTables(tables []byte, x []float32, scale, middle float32) {
	for at := range tables {
		sum := middle
		for bit, value := range x[at/16*4:][:4] {
			sign := float32(at>>bit&1*2 - 1)
			sum += sign * scale * value
		}
		tables[at] = byte(max(0, math.RoundToEven(float64(sum))))
	}
}

func portableScan(codes []byte, scales []float32, queries []ScanQuery) {
	for i := range queries {
		q := &queries[i]
		for first := 0; first < len(scales); first += BlockRows {
			block := codes[first/BlockRows*len(q.Tables):]
			var sums [BlockRows]uint16
			// Two tables take as many bytes as a block's two nibbles that they are for.
			for at := 0; at < len(q.Tables); at += BlockRows {
				tables := (*[32]byte)(q.Tables[at:])
				for j, code := range (*[BlockRows]byte)(block[at:]) {
					sums[j] += uint16(tables[code&15]) + uint16(tables[16+code>>4])
				}
			}
			for j, sum := range sums {
				row := first + j%4*8 + j/4 // which undoes the order of nibbleAt
				q.Scores[row] = q.Base + (q.Bias[row] + scales[row]*(q.Offset+q.Step*float32(sum)))
			}
		}
		portableAtMost(q.Masks[:len(scales)/BlockRows], q.Scores[:len(scales)], q.Limit)
	}
}
