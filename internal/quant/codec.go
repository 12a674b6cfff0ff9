// Package quant turns a partition's vectors into compact codes and scores queries against them.
//
// Everything here is in index space (see ivf.Model). A score estimates ‖q − x‖², or −⟨q,x⟩ for inner products.
package quant

import (
	"context"
	"iter"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/adjoindb/adjoin/internal/kmeans"
	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/topk"
	"github.com/adjoindb/adjoin/internal/vector"
)

// Codec is one kind of codes. It is immutable, and safe for concurrent use with separate Scratch.
type Codec interface {
	// Encode returns the codes of one partition. Their length is a multiple of four.
	// Once ctx is cancelled they may be incomplete.
	Encode(ctx context.Context, rows kmeans.Rows, centroid []float32) []byte
	// Prepare derives from q.Vector what every partition's scan shares.
	Prepare(s *Scratch, q *Query)
	// Scan offers the partition's rows to each visitor's Top. What Top keeps does not depend on the other visitors.
	Scan(s *Scratch, p Partition, visits []Visit)
	// Cost estimates the nanoseconds for one query of a batch to scan partitions that hold so many rows in all.
	Cost(partitions, rows float64, beam int) float64
	// QueryBytes is the size of what Prepare derives.
	QueryBytes() int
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

	// Exact is the query as it was given, for Flat, and Beam the width of a Graph's search, at least 1.
	Exact vector.Row
	Beam  int

	// What each codec prepares.
	tables   nibbleTables
	words    []int16
	wordStep float32
	wordSum  int64
	products []float32
	score    func(distance float32) float32
}

// Use gives q memory for its lookup tables, if it has any, and its candidates.
func (q *Query) Use(tables []byte, keys []topk.Key) {
	q.tables.entries = tables
	q.Top.Use(keys)
}

// Partition is the encoded rows at positions First to First+Rows−1.
type Partition struct {
	Codes    []byte
	Centroid []float32
	First    uint32
	Rows     int
	// Exact is the rows themselves, for Flat.
	Exact []vector.Row
}

// Visit is one query's probe of a partition.
type Visit struct {
	Query *Query
	// Base is the score of the centroid.
	Base float32
	// Members has a bit for each row that the query may find. Nil allows all.
	Members []uint32
	// Packed, unless nil, is where a codec may keep the members' codes for later visits.
	Packed *atomic.Pointer[Packed]
}

// Packed is some of a partition's rows in dense blocks.
type Packed struct {
	codes nibbleCodes
	// rows numbers them within the partition.
	rows []uint32
}

// pieceRows is how many rows are scored before the limits are read again.
const pieceRows = 16 * simd.BlockRows

// passScores has a piece's scores for each query of a pass.
type passScores [simd.ScanQueries][pieceRows]float32

// Scratch is one worker's temporary memory. The zero value is ready.
type Scratch struct {
	// Unscored tallies by how many rows the visits fell short of scoring their whole partitions.
	Unscored int64

	scores                  passScores
	masks                   [simd.ScanQueries][pieceRows / simd.BlockRows]uint32
	places                  [pieceRows]uint16
	scans                   [simd.ScanQueries]simd.ScanQuery
	tables                  [simd.ScanQueries]nibbleTables
	vector, local, products []float32
	words                   [simd.DotQueries][]int16
	dots                    [pieceRows / 2][8]int32
	walk                    walk
	straight                []Visit
	// rows numbers, within their partition, those being scanned: it is part of counting, or of packed rows.
	rows, counting []uint32
	packed         Packed
}

// listRows sets s.rows to all of the partition's.
func (s *Scratch) listRows(p Partition) {
	for len(s.counting) < p.Rows {
		s.counting = append(s.counting, uint32(len(s.counting)))
	}
	s.rows = s.counting[:p.Rows]
}

// restrict clears, in masks that start at row, the query's own row and those not in members, unless that is nil.
func (s *Scratch) restrict(p *Partition, q *Query, members []uint32, row int, masks []uint32) {
	for i := range min(len(members), len(masks)) {
		masks[i] &= members[i]
	}
	if skip := q.Skip - p.First; skip < uint32(p.Rows) {
		if i, found := slices.BinarySearch(s.rows[row:], skip); found && i < len(masks)*simd.BlockRows {
			masks[i/simd.BlockRows] &^= 1 << (i % simd.BlockRows)
		}
	}
}

// sharingMasks yields the runs of visitors that may find the same rows.
func sharingMasks(visits []Visit) iter.Seq[[]Visit] {
	return func(yield func([]Visit) bool) {
		for len(visits) > 0 {
			mask, n := visits[0].Members, 1
			for n < len(visits) && len(visits[n].Members) == len(mask) && (mask == nil || &visits[n].Members[0] == &mask[0]) {
				n++
			}
			if !yield(visits[:n]) {
				return
			}
			visits = visits[n:]
		}
	}
}

func countMembers(p Partition, mask []uint32) (n int) {
	if mask == nil {
		return p.Rows
	}
	for _, word := range mask {
		n += bits.OnesCount32(word)
	}
	return n
}

// residual loads a row less its centroid into the start of dst, and returns that part.
func residual(dst []float32, rows kmeans.Rows, row int, centroid []float32) []float32 {
	dst = dst[:rows.Dim]
	rows.LoadInOrder(dst, row)
	simd.ScaleSub(dst, dst, centroid, 1)
	return dst
}
