package query

import (
	"context"
	"slices"
	"sync"

	"github.com/adjoindb/adjoin/internal/table"
	"github.com/adjoindb/adjoin/internal/topk"
	"github.com/adjoindb/adjoin/internal/vector"
	"github.com/adjoindb/adjoin/internal/work"
)

// query is one usable vector of a batch, and its result so far.
type query struct {
	// Row is already multiplied by its scale, which is then 1. Its ID is its place in the batch.
	vector.Row
	// self is the id of a row that it must not find, or table.NoRow.
	self uint64
	// key numbers its key in a join on keys, and is 0 otherwise.
	key   int32
	scope *scope
	best  topk.Best
	// effort is set while it probes, after which probes counts its partitions.
	effort *effort
	probes int
	// crowded says, in a range search, that rows in range may have been beyond its candidates.
	crowded bool
}

// effort is how hard a query probes. Those of one batch may differ.
type effort struct {
	rule
	k, candidates int
	// ceiling is the bound of a range search, and nil otherwise.
	ceiling *float32
}

// mostCandidates bounds how many rows the scan keeps for any of the queries.
func mostCandidates(queries []*query) (most int) {
	for _, q := range queries {
		factor := 1
		if q.scope.members.Filtered() {
			factor = mostRefineFactor
		}
		most = max(most, min(q.effort.candidates*factor, q.scope.members.Rows))
	}
	return most
}

// batchMemory is what a batch's queries need only until it is answered.
type batchMemory struct {
	queries []query
	scaled  []float32
}

var batchMemories = sync.Pool{New: func() any { return new(batchMemory) }}

// withQueries prepares the usable ones of some vectors to collect their k nearest rows each, and calls f.
// Only their hits outlive the call.
func (s *Searcher) withQueries(ctx context.Context, vectors [][]float32, k int, f func([]*query) error) error {
	const span, mostReserved = 512, 128 // a larger result grows as it is found
	memory := batchMemories.Get().(*batchMemory)
	defer func() {
		clear(memory.queries)
		batchMemories.Put(memory)
	}()
	if memory.queries = work.Resize(memory.queries, len(vectors)); s.settings.Metric == vector.Cosine {
		memory.scaled = work.Resize(memory.scaled, len(vectors)*s.dim)
	}
	queries, room, floor, ceiling := make([]*query, len(vectors)), min(k, mostReserved), s.options.floor(), s.options.ceiling()
	err := s.env.Spans(ctx, len(vectors), span, func(_, lo, hi int) error {
		hits := make([]topk.Hit, (hi-lo)*room)
		for i := lo; i < hi; i++ {
			row, usable := s.settings.Metric.Row(uint64(i), vectors[i])
			if !usable {
				continue
			}
			if row.Scale != 1 {
				scaled := memory.scaled[i*s.dim:][:s.dim]
				vector.Scale(scaled, row.Values, row.Scale)
				row = vector.Row{ID: row.ID, Values: scaled, Scale: 1, Square: 1}
			}
			q := &memory.queries[i]
			q.Row, q.self, q.scope, queries[i] = row, table.NoRow, s.scope, q
			q.best.Reset(k, floor, ceiling, hits[(i-lo)*room:][:0:room])
		}
		return nil
	})
	if err != nil {
		return err
	}
	return f(slices.DeleteFunc(queries, func(q *query) bool { return q == nil }))
}

// offer scores a row exactly. Every distance of every plan, but for estimates, comes from here.
func (q *query) offer(metric vector.Metric, row *vector.Row) {
	if row.ID != q.self {
		q.best.Push(topk.Hit{RowID: row.ID, Distance: metric.Distance(q.Values, row.Values, row.Scale)})
	}
}
