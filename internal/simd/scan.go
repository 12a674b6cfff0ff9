package simd

import "unsafe"

// The scan scores codes that are made of 4-bit values (nibbles), by looking each up in a table of 16 bytes and adding
// up what it finds (André, Kermarrec and Le Scouarnec, 2015). One instruction does 32 such lookups, so codes are stored
// in blocks of 32 rows: a byte with the first two nibbles of each row, then a byte with the next two, and so on.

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
func MaxTableEntry(nibbles int) int { return min(0xff/4, 0xffff/nibbles) }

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

// nibbleAt returns which byte of the codes holds a row's nibble. A block's rows lie in the order 0, 8, 16, 24, 1, 9 and
// so on, which the kernels' widening of their sums turns into 0, 1, 2.
func nibbleAt(nibbles, row, nibble int) int {
	blockStart := row / BlockRows * nibbles * (BlockRows / 2)
	return blockStart + nibble/2*BlockRows + row%8*4 + row%BlockRows/8
}

// Scan scores len(scales) rows, a multiple of BlockRows, for one to ScanQueries queries.
func Scan(codes []byte, scales []float32, queries []ScanQuery) {
	rows := len(multipleOf(BlockRows, scales))
	tableBytes := len(queries[0].Tables) // which is also the size of a block
	for i := range queries {
		q := &queries[i]
		_ = q.Tables[RoundUp(tableBytes, tableStep)-1]
		_ = q.Bias[rows-1]
		_ = q.Scores[rows-1]
		_ = q.Masks[rows/BlockRows-1]
	}
	active.scan(codes[:rows/BlockRows*tableBytes], scales, queries)
}

// SignTables fills tables, four bytes for each value of x, so that Scan estimates ⟨y,x⟩, where y is +½ at
// a row's set bits and −½ elsewhere. It returns the Step and Offset to scan with.
func SignTables(tables []byte, x []float32) (step, offset float32) {
	nibbles := len(multipleOf(16, x)) / 4
	// A nibble adds between −reach/2 and reach/2 to the product. Its table maps that range onto 0 to top.
	top := float32(MaxTableEntry(nibbles))
	reach := max(active.maxGroupSum(x), tiny)
	active.signTables(tables[:4*len(x)], x, top/2/reach, top/2)
	return reach / top, -reach / 2 * float32(nibbles)
}

// CopyRow copies the nibbles of one row of src to a row of dst.
func CopyRow(dst, src []byte, nibbles, to, from int) {
	const step = BlockRows // between a row's bytes
	dst = dst[nibbleAt(nibbles, to, 0):]
	src = src[nibbleAt(nibbles, from, 0):]
	last := (nibbles/2 - 1) * step
	_, _ = dst[last], src[last]
	// With the bounds checked once, it copies two bytes a turn without checks.
	dstStart := unsafe.Pointer(&dst[0])
	srcStart := unsafe.Pointer(&src[0])
	for at := 0; at < last; at += 2 * step {
		*(*byte)(unsafe.Add(dstStart, at)) = *(*byte)(unsafe.Add(srcStart, at))
		*(*byte)(unsafe.Add(dstStart, at+step)) = *(*byte)(unsafe.Add(srcStart, at+step))
	}
}

// ScanBlock is Scan for one block and one query. It fetches nothing ahead, as the next block may lie anywhere.
func ScanBlock(codes []byte, scales *[BlockRows]float32, query *[1]ScanQuery) {
	q := &query[0]
	_ = q.Tables[RoundUp(len(q.Tables), tableStep)-1]
	_, _, _ = q.Bias[BlockRows-1], q.Scores[BlockRows-1], q.Masks[0]
	active.scanBlock(codes[:len(q.Tables)], scales[:], query[:])
}
