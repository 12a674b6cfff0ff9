package simd

import "unsafe"

const (
	// BlockRows is how many rows the scan scores at once, and how many one word of a mask covers.
	BlockRows = 32
	// ScanQueries is the most queries that share a pass over the codes.
	ScanQueries = 8
	// tableStep is the bytes of codes, and of tables, that the scan's inner loop takes: four nibbles a row.
	tableStep = 64
)

// ScanQuery is one query's side of Scan.
type ScanQuery struct {
	// Tables has 16 entries for each nibble of a row, none above MaxTableEntry.
	Tables []byte
	// Next may be tables that will soon be needed, for the kernel to prefetch.
	Next []byte
	// A row's score is Base + Bias[row] + scales[row]·(Offset + Step·sum of its table entries).
	Bias               []float32
	Base, Step, Offset float32
	// Scores receives every row's score, and Masks a bit for each that is not above Limit.
	Limit  float32
	Scores []float32
	Masks  []uint32
}

// MaxTableEntry returns the largest entry for which four lookups fit in a byte and a row's sum in 16 bits.
func MaxTableEntry(nibbles int) int { return min(63, 0xffff/nibbles) }

// SetNibble stores a row's nibble in zeroed codes of the given number of nibbles a row, a multiple of four.
func SetNibble(codes []byte, nibbles, row, nibble int, value byte) {
	codes[nibbleAt(nibbles, row, nibble)] |= value << (nibble % 2 * 4)
}

// SetRow stores all of a row's nibbles, given two to a byte with the first in the low half.
func SetRow(codes []byte, row int, nibbles []byte) {
	codes = codes[nibbleAt(2*len(nibbles), row, 0):]
	for i, two := range nibbles {
		codes[i*BlockRows] = two
	}
}

// Nibble reads what SetNibble stored.
func Nibble(codes []byte, nibbles, row, nibble int) byte {
	return codes[nibbleAt(nibbles, row, nibble)] >> (nibble % 2 * 4) & 15
}

// nibbleAt orders a block's rows so that widening their sums leaves them in row order.
func nibbleAt(nibbles, row, nibble int) int {
	return row/BlockRows*nibbles*16 + nibble/2*BlockRows + row%8*4 + row%BlockRows/8
}

// Scan scores len(scales) rows, a multiple of BlockRows, for one to ScanQueries queries.
func Scan(codes []byte, scales []float32, queries []ScanQuery) {
	rows, tableBytes := len(multipleOf(BlockRows, scales)), len(queries[0].Tables)
	for i := range queries {
		q := &queries[i]
		_, _, _, _ = q.Tables[RoundUp(tableBytes, tableStep)-1], q.Bias[rows-1], q.Scores[rows-1], q.Masks[rows/BlockRows-1]
	}
	active.scan(codes[:rows/BlockRows*tableBytes], scales, queries)
}

// SignTables fills tables, four bytes for each value of x, so that Scan estimates ⟨y,x⟩, where y is +½ at
// a row's set bits and −½ elsewhere. It returns the Step and Offset to scan with.
func SignTables(tables []byte, x []float32) (step, offset float32) {
	nibbles := len(multipleOf(16, x)) / 4
	top := float32(MaxTableEntry(nibbles))
	reach := max(active.maxGroupSum(x), 1e-30)
	active.signTables(tables[:4*len(x)], x, top/2/reach, top/2)
	return reach / top, -reach / 2 * float32(nibbles)
}

// CopyRow copies the nibbles of one row of src to a row of dst.
func CopyRow(dst, src []byte, nibbles, to, from int) {
	const step = BlockRows
	dst, src = dst[nibbleAt(nibbles, to, 0):], src[nibbleAt(nibbles, from, 0):]
	last := (nibbles/2 - 1) * step
	_, _ = dst[last], src[last]
	to8, from8 := unsafe.Pointer(&dst[0]), unsafe.Pointer(&src[0])
	for at := 0; at < last; at += 2 * step {
		*(*byte)(unsafe.Add(to8, at)) = *(*byte)(unsafe.Add(from8, at))
		*(*byte)(unsafe.Add(to8, at+step)) = *(*byte)(unsafe.Add(from8, at+step))
	}
}
