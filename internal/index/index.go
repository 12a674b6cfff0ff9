// Package index says what searching and indexing ask of any kind of index, and holds what the kinds share: their
// stored description, the staging of rows and the layout of exact vectors. It knows row ids and vectors, and nothing
// of tables or Arrow.
//
// A [Kind] trains a [Model], the model writes rows into segments, and the two together open as an [Index].
//
// An index names a candidate by its address, which says where the row's one exact vector lies. Where the row's codes
// lie, how many of them there are and what dimension they have is the kind's own business.
package index

import (
	"context"
	"iter"

	"github.com/adjoindb/adjoin/internal/topk"
	"github.com/adjoindb/adjoin/internal/vector"
	"github.com/adjoindb/adjoin/internal/work"
)

// Index is an open index. It is safe for concurrent use, except for Calibrate. Every call serves a whole batch, so
// that the interface costs nothing.
type Index interface {
	Contents
	Planner
	Calibrator

	// Candidates finds the rows that may be nearest to each query. It passes them to deliver a group of queries at
	// a time, perhaps from several goroutines: found[i] is for queries[first+i], and is valid during the call.
	// What a query finds must not depend on the other queries or on env.
	Candidates(ctx context.Context, env work.Env, queries []*Query, deliver func(first int, found []Found)) (Work, error)
}

// Contents is the rows that an index holds.
type Contents interface {
	// Info never changes.
	Info() *Info
	// Whole returns the scope of all the rows.
	Whole() Scope
	// Scopes returns the scope of each selection.
	Scopes(ctx context.Context, env work.Env, selections []Selection) ([]Scope, error)
	// ScopeBytes estimates the memory of the scope of so many IDs, without a Bitmap, unless Use is called.
	ScopeBytes(rows int) int64
	// Count returns how many of the rows the index holds.
	Count(ctx context.Context, ids iter.Seq[uint64]) (int64, error)
	// Addresses returns those of a scope's rows, ascending. Nil stands for all from 0 up to the count of its rows.
	// They are valid while the scope is reachable.
	Addresses(ctx context.Context, scope Scope) ([]uint32, error)
	// Vectors returns nil where the index is lean. An address is then a row id, and the table has the vector.
	Vectors() Vectors
	// Prewarm loads all that Candidates reads, and returns its size.
	Prewarm(ctx context.Context) (bytes int64, err error)
}

// Info describes an open index.
type Info struct {
	Spec
	// ID tells open indexes apart in cache keys.
	ID string
	// Dim is the length of the vectors.
	Dim int
	// Rows is how many it holds, of the row ids below EndID.
	Rows  int
	EndID uint64
	// EndAddress is above every address.
	EndAddress uint64
	// VectorBytes is the stored size of one exact vector.
	VectorBytes int
	// HeapBytes estimates the memory that the open index holds.
	HeapBytes int64
}

// Selection is some row ids, of which the index may hold any number.
type Selection struct {
	// IDs yields them in ascending order, any number of times.
	IDs iter.Seq[uint64]
	// Bitmap, unless nil, has a bit for each row id, of which Count are set. It may go on beyond the index's.
	Bitmap []uint64
	Count  int
}

// Scope is the rows of an index that a query may find, arranged as that index needs them. It is safe for
// concurrent use.
type Scope interface {
	// Rows counts them.
	Rows() int
	// Whole reports whether this is the scope that [Contents.Whole] returns.
	Whole() bool
	// HeapBytes estimates the most memory that the scope will hold.
	HeapBytes() int64
	// Use says that one more search uses the scope, which may then spend more on being quick.
	Use()
}

// Vectors reads exact vectors by ascending address.
type Vectors interface {
	// Each visits the rows in turn. Their values are valid during the visit. So many readers are at work together.
	Each(ctx context.Context, addresses []uint32, readers int, visit func(vector.Row)) error
	// Together passes all the rows to use at once. They are valid during the call.
	Together(ctx context.Context, addresses []uint32, use func([]vector.Row) error) error
}

// Query is one vector to find candidates for.
type Query struct {
	// Row is already multiplied by its scale, which is then 1.
	vector.Row
	// Self is the id of a row that the query must not find, or NoSelf.
	Self  uint64
	Scope Scope
	Pass  *Pass
}

// NoSelf is the Self of a query that may find every row of its scope.
const NoSelf = 1<<64 - 1

// Pass is one search for the K nearest rows by a rule. The queries of a batch may be in different ones.
type Pass struct {
	K    int
	Rule Rule
	// Bound is the greatest distance of a range search, and nil otherwise.
	Bound *float32
	// Deep asks for a search that relies on no calibration: the index doubles its effort until that no longer pays, as
	// [Pass.Pays] judges. Of the rule it need only obey Refine. The candidates come best first.
	Deep bool
}

// Pays reports whether a doubling of effort that found so many rows as near as the K-th known one calls for another.
func (p *Pass) Pays(found int) bool {
	// What is still missed after a doubling is well under half of what that found, on every table of the recall tests.
	const foundPerMissed = 2
	return float64(found) > foundPerMissed*(1-p.Rule.Target)*float64(p.K)
}

// Found is what an index found for one query.
type Found struct {
	// Addresses are the candidates to score exactly, each once, in any order.
	Addresses []uint32
	// Hits take their place where there is nothing to refine: after a walk, which finds exact distances, and under a rule
	// that refines nothing, where they are estimates.
	Hits []topk.Hit
	// Probes counts the partitions that the query visited, in a kind that has any.
	Probes int
	// Crowded says, in a range search, that rows within the bound may have been left out for lack of room.
	Crowded bool
	// Unlike says that the query lies outside what the index was calibrated on.
	Unlike bool
	// Declined says that the index has no rule for the query, or gave up, and found nothing. It needs a deep pass.
	Declined bool
	// ExtraMisses is the share by which queries like this one are known to miss more neighbours than the target allows,
	// or fewer if it is negative. Over queries like the table's rows, its mean is 0.
	ExtraMisses float32
}

// Work counts what a batch took.
type Work struct {
	// Partitions counts the different ones that were read.
	Partitions int64
	// Codes counts the distances that were estimated.
	Codes int64
	// Vectors counts the exact ones that were read.
	Vectors int64
}
