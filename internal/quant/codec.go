package quant

import (
	"context"
	"sync/atomic"

	"github.com/adjoindb/adjoin/internal/kmeans"
	"github.com/adjoindb/adjoin/internal/topk"
	"github.com/adjoindb/adjoin/internal/vector"
)

// Codec is one kind of codes. It is immutable, and safe for concurrent use with separate Scratch.
type Codec interface {
	// CodeBytes returns the length of the codes of a partition with so many rows, at least one. It is a multiple of four.
	CodeBytes(rows int) int
	// Encode writes the codes of one partition over that many zeros. Once ctx is cancelled they may be incomplete.
	Encode(ctx context.Context, codes []byte, rows kmeans.Rows, centroid []float32)
	// Prepare does the work on a query that every partition's scan shares, such as making its lookup tables.
	Prepare(s *Scratch, q *Query)
	// Scan offers the partition's rows to the Top of each visiting query.
	// What one Top keeps does not depend on the other visitors.
	Scan(s *Scratch, p Partition, visits []Visit)
	// Cost estimates the nanoseconds for one query of a batch to scan partitions that hold so many rows in all.
	Cost(partitions, rows float64, beam int) float64
	// QueryBytes is the size of what Prepare adds to a query.
	QueryBytes() int
}

// NoPosition is a position that no row has. A position numbers a row among all the rows of an index.
const NoPosition = 1<<32 - 1

// Query is one query's state across partitions. Its buffers are reused from query to query.
type Query struct {
	Vector []float32 // q
	Square float32   // ‖q‖²
	// Skip is the position of a row that the query must not find, or NoPosition.
	Skip uint32
	// Top collects the best scores, with their positions.
	Top topk.Reservoir

	// Hidden, where Watches is set, collects the same of the rows that a visit's Members leaves out. Only codes of
	// nibbles without finer ones do so.
	Hidden  topk.Reservoir
	Watches bool
	// Exact is the query as the user gave it. Only Flat reads it.
	Exact vector.Row
	// Beam is the width of a graph search, at least 1. Only Graph reads it.
	Beam int

	// Prepare sets those of these that its codec needs.
	tables       lookupTables // RaBitQ and 4-bit product codes
	rounded      roundedQuery // Scalar, Graph, and RaBitQ with several bits
	wordProducts []float32    // 8-bit product codes
	scoring      Scoring      // Flat
}

// Use gives q memory for its lookup tables, if it has any, and for its candidates.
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
	// Exact is the rows themselves. Only Flat reads it.
	Exact []vector.Row
}

// Visit is one query's probe of a partition.
type Visit struct {
	Query *Query
	// Base is the score of the centroid: ‖q − c‖², or −⟨q,c⟩.
	Base float32
	// Members is a mask, with a bit for each row that the query may find. Nil allows all rows.
	// Neighbouring visits that have the very same slice share the work of applying it.
	Members []uint32
	// Packed, unless nil, is where a codec may keep a dense copy of the members' codes for later visits.
	Packed *atomic.Pointer[Packed]
}
