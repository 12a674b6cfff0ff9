package quant

import "github.com/adjoindb/adjoin/internal/simd"

// A partition is scanned a chunk of rows at a time. Between chunks each query's limit, the score that a row must
// beat, is read again, so that later chunks offer fewer rows.
const (
	chunkBlocks = 16
	chunkRows   = chunkBlocks * simd.BlockRows
)

// passScores has a chunk's scores for each query of a pass. A pass is the queries that one read of the codes serves.
type passScores [simd.ScanQueries][chunkRows]float32

// Scratch is one worker's temporary memory. The zero value is ready.
type Scratch struct {
	// Unscored tallies by how many rows the visits fell short of scoring their whole partitions.
	Unscored int64

	// These describe the current chunk. A row has passed if its score is within the query's limit.
	scores passScores
	passed [simd.ScanQueries][chunkBlocks]uint32
	places [chunkRows]uint16
	within [chunkBlocks]uint32
	// counting is 0, 1, 2 and so on.
	counting []uint32

	// For making lookup tables.
	padded, wordProducts []float32

	// For EncodeBlock.
	signs []uint32

	// For fastScan.
	kernelQueries [simd.ScanQueries]simd.ScanQuery
	localTables   [simd.ScanQueries]lookupTables
	localQuery    []float32 // q − c
	packed        Packed

	// For scanRows and Scalar.
	memberMask [chunkBlocks]uint32
	memberRows []uint32
	dotQueries [simd.DotQueries][]int16
	dots       [chunkRows / 2][2 * simd.DotQueries]int32

	// For Graph.
	search         beamSearch
	straightVisits []Visit
}

// allRows returns the numbers from 0 to n−1.
func (s *Scratch) allRows(n int) []uint32 {
	for len(s.counting) < n {
		s.counting = append(s.counting, uint32(len(s.counting)))
	}
	return s.counting[:n]
}
