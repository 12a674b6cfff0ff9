package query

import (
	"context"
	"math"
	"slices"

	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/table"
	"github.com/adjoindb/adjoin/internal/topk"
	"github.com/adjoindb/adjoin/internal/vector"
)

var infinity = float32(math.Inf(1))

// query is one usable vector of a batch, and its result so far.
type query struct {
	// Row is already multiplied by its scale, which is then 1. Its ID is its place in the batch.
	vector.Row
	// self is the id of a row that it must not find, or table.NoRow.
	self uint64
	best topk.Best
}

// newQueries prepares the usable ones of n vectors to collect their k nearest rows each.
func (s *Searcher) newQueries(ctx context.Context, n, k int, values func(i int) []float32) ([]*query, error) {
	const span, mostReserved = 512, 128 // a larger result grows as it is found
	queries, room := make([]*query, n), min(k, mostReserved)
	err := s.env.Spans(ctx, n, span, func(_, lo, hi int) error {
		slab, hits := make([]query, hi-lo), make([]topk.Hit, (hi-lo)*room)
		var scaled []float32
		for i := range slab {
			row, usable := s.settings.Metric.Row(uint64(lo+i), values(lo+i))
			if !usable {
				continue
			}
			if dim := len(row.Values); row.Scale != 1 {
				if len(scaled) < dim {
					scaled = make([]float32, (len(slab)-i)*dim)
				}
				vector.Scale(scaled[:dim], row.Values, row.Scale)
				row, scaled = vector.Row{ID: row.ID, Values: scaled[:dim], Scale: 1, Square: 1}, scaled[dim:]
			}
			q := &slab[i]
			q.Row, q.self, queries[lo+i] = row, table.NoRow, q
			q.best.Reset(k, -infinity, infinity, hits[i*room:][:0:room])
		}
		return nil
	})
	return slices.DeleteFunc(queries, func(q *query) bool { return q == nil }), err
}

// offer scores a row exactly. Every distance of every plan, but for estimates, comes from here.
func (q *query) offer(metric vector.Metric, row *vector.Row) {
	if row.ID != q.self {
		q.best.Push(topk.Hit{RowID: row.ID, Distance: metric.Distance(q.Values, row.Values, row.Scale)})
	}
}

// Search returns the hits of each vector, best first.
func (s *Searcher) Search(ctx context.Context, vectors [][]float32) ([][]topk.Hit, error) {
	for i, values := range vectors {
		if values != nil && s.dim > 0 && len(values) != s.dim {
			return nil, fault.New(fault.ErrInput, "query %d has %d values, but column %q has %d", i, len(values), s.column, s.dim)
		}
	}
	results := make([][]topk.Hit, 0, len(vectors))
	for batch := range slices.Chunk(vectors, s.batchSize()) {
		queries, err := s.newQueries(ctx, len(batch), s.k, func(i int) []float32 { return batch[i] })
		if err != nil {
			return nil, err
		}
		hits, err := s.searchBatch(ctx, len(batch), queries)
		if err != nil {
			return nil, err
		}
		results = append(results, hits...)
	}
	for _, hits := range results {
		s.stats.Rows += int64(len(hits))
	}
	return results, nil
}

// searchBatch runs the pipeline for the usable queries of a batch of the given size.
func (s *Searcher) searchBatch(ctx context.Context, size int, queries []*query) ([][]topk.Hit, error) {
	defer timed(&s.stats.Seconds.Search)()
	ctx = s.counting(ctx)
	s.stats.Queries += int64(size)
	s.unusableQueries += int64(size - len(queries))
	results := make([][]topk.Hit, size)
	if len(queries) == 0 || s.dim == 0 {
		return results, ctx.Err()
	}
	if s.index != nil {
		refs, err := s.probe(ctx, queries)
		if err == nil {
			err = s.refine(ctx, queries, refs)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := s.scanUnindexed(ctx, queries); err != nil {
		return nil, err
	}
	return results, s.env.Spans(ctx, len(queries), 1024, func(_, lo, hi int) error {
		for _, q := range queries[lo:hi] {
			results[q.ID] = q.best.Sorted()
		}
		return nil
	})
}

// scanUnindexed offers the queries every row that the index, if any, does not cover.
func (s *Searcher) scanUnindexed(ctx context.Context, queries []*query) error {
	var scan *exactScan
	column, unusable := s.snap.Column(s.column), int64(0)
	for chunk, err := range s.snap.Chunks(ctx, s.firstUnindexed()) {
		if err != nil {
			return err
		}
		rows, err := column.CachedVectors(ctx, chunk, s.settings.Metric)
		if err != nil {
			return err
		}
		if scan == nil {
			scan = newExactScan(s.env, s.settings.Metric, s.dim, queries)
		}
		if err := scan.offer(ctx, rows); err != nil {
			return err
		}
		unusable += int64(chunk.Rows() - len(rows))
	}
	s.unusableRows = unusable
	return nil
}
