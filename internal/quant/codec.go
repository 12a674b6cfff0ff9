// Package quant turns a partition's vectors into compact codes and scores queries against them.
//
// Everything here is in index space (see ivf.Model). A score estimates ‖q − x‖², or −⟨q,x⟩ for inner products.
package quant

import (
	"slices"

	"github.com/adjoindb/adjoin/internal/kmeans"
	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/topk"
	"github.com/adjoindb/adjoin/internal/work"
)

// Codec is one kind of codes. It is immutable, and safe for concurrent use with separate Scratch.
type Codec interface {
	// Encode returns the codes of one partition. Their length is a multiple of four.
	Encode(rows kmeans.Rows, centroid []float32) []byte
	// Prepare derives from q.Vector what every partition's scan shares.
	Prepare(s *Scratch, q *Query)
	// Scan offers the partition's rows to each visitor's Top. What Top keeps does not depend on the other visitors.
	Scan(s *Scratch, p Partition, visits []Visit)
	// Cost estimates the nanoseconds that one row takes for one query of a batch.
	Cost() float64
}

// NoPosition is a position that no row has.
const NoPosition = 1<<32 - 1

// Query is one query's state across partitions. Its buffers are reused from query to query.
type Query struct {
	Vector []float32
	Square float32 // ‖Vector‖²
	// Skip is the position of a row that the query must not find, or NoPosition.
	Skip uint32
	Top  topk.Reservoir

	tables       []byte
	step, offset float32
}

// Partition is the encoded rows at positions First to First+Rows−1.
type Partition struct {
	Codes    []byte
	Centroid []float32
	First    uint32
	Rows     int
}

// Visit is one query's probe of a partition.
type Visit struct {
	Query *Query
	// Base is the score of the centroid.
	Base float32
	// Members has a bit for each row that the query may find. Nil allows all.
	Members []uint32
}

// pieceRows is how many rows are scored before the limits are read again.
const pieceRows = 16 * simd.BlockRows

// Scratch is one worker's temporary memory. The zero value is ready.
type Scratch struct {
	scores [simd.ScanQueries][pieceRows]float32
	masks  [simd.ScanQueries][pieceRows / simd.BlockRows]uint32
	scans  [simd.ScanQueries]simd.ScanQuery
	tables [simd.ScanQueries][]byte
	vector []float32
	// positions has those of the rows being scanned, in order.
	positions []uint32
	packed    nibbleCodes
}

// listRows sets s.positions to those of all the partition's rows.
func (s *Scratch) listRows(p Partition) {
	s.positions = work.Resize(s.positions, p.Rows)
	for i := range s.positions {
		s.positions[i] = p.First + uint32(i)
	}
}

// collect offers a query the masked rows that are among members, unless that is nil. The masks and scores
// start at row.
func (s *Scratch) collect(q *Query, members []uint32, row int, masks []uint32, scores []float32) {
	if members != nil {
		for i, word := range members[row/simd.BlockRows:][:len(masks)] {
			masks[i] &= word
		}
	}
	positions := s.positions[row:min(len(s.positions), row+len(masks)*simd.BlockRows)]
	if q.Skip <= positions[len(positions)-1] && q.Skip >= positions[0] {
		if i, found := slices.BinarySearch(positions, q.Skip); found {
			masks[i/simd.BlockRows] &^= 1 << (i % simd.BlockRows)
		}
	}
	q.Top.PushMasked(masks, scores, positions)
}
