// Package quant turns a partition's vectors into compact codes and scores queries against them.
//
// Everything here is in index space (see ivf.Model). A score estimates ‖q − x‖², or −⟨q,x⟩ for inner products.
package quant

import (
	"github.com/adjoindb/adjoin/internal/kmeans"
	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/topk"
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
}

// collect offers the visitor the masked rows that it may find. The masks and scores start at row.
func (v Visit) collect(p Partition, row int, masks []uint32, scores []float32) {
	if v.Members != nil {
		for i, members := range v.Members[row/simd.BlockRows:][:len(masks)] {
			masks[i] &= members
		}
	}
	first := p.First + uint32(row)
	if skip := v.Query.Skip - first; skip < uint32(len(masks)*simd.BlockRows) {
		masks[skip/simd.BlockRows] &^= 1 << (skip % simd.BlockRows)
	}
	v.Query.Top.PushMasked(masks, scores, first)
}

// scanNibbles runs the fused kernel over a partition for visitors whose s.scans are set up but for limits
// and outputs.
func (s *Scratch) scanNibbles(p Partition, codes []byte, scales []float32, visits []Visit) {
	scans := s.scans[:len(visits)]
	for row := 0; row < len(scales); row += pieceRows {
		rows := min(pieceRows, len(scales)-row)
		for i := range scans {
			scans[i].Limit, scans[i].Scores, scans[i].Masks = visits[i].Query.Top.Limit(), s.scores[i][:], s.masks[i][:]
		}
		simd.Scan(codes[row/simd.BlockRows*len(scans[0].Tables):], scales[row:row+rows], scans)
		for i, visit := range visits {
			visit.collect(p, row, s.masks[i][:rows/simd.BlockRows], s.scores[i][:])
			scans[i].Bias = scans[i].Bias[rows:]
		}
	}
}
