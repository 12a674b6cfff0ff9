package query

import (
	"cmp"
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
	// key numbers its key in a join on keys, and is 0 otherwise.
	key   int32
	scope *scope
	best  topk.Best
}

// newQueries prepares the usable ones of n vectors to collect their k nearest rows each.
func (s *Searcher) newQueries(ctx context.Context, n, k int, values func(i int) []float32) ([]*query, error) {
	const span, mostReserved = 512, 128 // a larger result grows as it is found
	queries, room := make([]*query, n), min(k, mostReserved)
	floor, ceiling := s.options.floor(), s.options.ceiling()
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
			q.Row, q.self, q.scope, queries[lo+i] = row, table.NoRow, s.scope, q
			q.best.Reset(k, floor, ceiling, hits[i*room:][:0:room])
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
	for batch := range slices.Chunk(vectors, s.batchSize(s.firstPass())) {
		queries, err := s.newQueries(ctx, len(batch), s.firstPass().k, func(i int) []float32 { return batch[i] })
		if err != nil {
			return nil, err
		}
		s.count(len(batch), len(queries))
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

func (s *Searcher) count(queries, usable int) {
	s.stats.Queries += int64(queries)
	s.unusableQueries += int64(queries - usable)
}

// pass is one trip through the pipeline, for the k nearest rows.
type pass struct {
	k       int
	probing bool
	rule
}

func (s *Searcher) firstPass() pass {
	if s.options.inRange() && !s.probing {
		return pass{k: math.MaxInt}
	}
	return pass{s.k, s.probing, s.settings.rule}
}

// nextPass is for the queries of a range search whose k nearest were all in range. It looks for ten times as
// many, and so each query ends with a search that meets the recall target for more rows than it returns.
func (s *Searcher) nextPass(last pass) pass {
	const mostProbed = 1000
	next := pass{k: 10 * last.k}
	next.rule, next.probing = s.options.ruleFor(s.index, next.k, s.settings.Recall)
	if !next.probing || next.k > mostProbed {
		return pass{k: math.MaxInt}
	}
	return next
}

// searchBatch returns the hits for each place of a batch of the given size.
func (s *Searcher) searchBatch(ctx context.Context, size int, queries []*query) ([][]topk.Hit, error) {
	defer timed(&s.stats.Seconds.Search)()
	ctx = s.counting(ctx)
	results := make([][]topk.Hit, size)
	if s.dim == 0 {
		return results, ctx.Err()
	}
	for p, most := s.firstPass(), size; len(queries) > 0; {
		for batch := range slices.Chunk(queries, most) {
			if err := s.run(ctx, p, batch, results); err != nil {
				return nil, err
			}
		}
		queries = slices.DeleteFunc(queries, func(q *query) bool { return !s.options.inRange() || len(results[q.ID]) < p.k })
		if len(queries) > 0 {
			if p = s.nextPass(p); p.probing {
				most = s.batchSize(p)
			}
		}
		for _, q := range queries {
			q.best.Reset(p.k, s.options.floor(), s.options.ceiling(), nil)
		}
	}
	if s.post != nil {
		for i := range results {
			results[i] = slices.DeleteFunc(results[i], func(hit topk.Hit) bool { return !s.post.Has(hit.RowID) })
		}
	}
	return results, ctx.Err()
}

// run is the pipeline. Each query probes its scope or scans it, and then scans the rows that no index covers.
func (s *Searcher) run(ctx context.Context, p pass, queries []*query, results [][]topk.Hit) error {
	groups := groupByKey(queries)
	var probing []*query
	var scanning [][]*query
	for _, group := range groups {
		if p.probing && group[0].scope.probed(s.index, p.rule, p.k) {
			probing = append(probing, group...)
		} else if group[0].scope.rows() > 0 {
			scanning = append(scanning, group)
		}
	}
	if len(probing) > 0 {
		found, err := s.probe(ctx, p, probing)
		if err != nil {
			return err
		}
		if err := s.refine(ctx, probing, found); err != nil {
			return err
		}
	}
	if err := s.scanScopes(ctx, scanning); err != nil {
		return err
	}
	if err := s.scanUnindexed(ctx, groups); err != nil {
		return err
	}
	return s.env.Spans(ctx, len(queries), 1024, func(_, lo, hi int) error {
		for _, q := range queries[lo:hi] {
			results[q.ID] = q.best.Sorted()
		}
		return nil
	})
}

// groupByKey reorders queries, and returns the runs that share a key and so a scope.
func groupByKey(queries []*query) (groups [][]*query) {
	slices.SortFunc(queries, func(a, b *query) int { return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.ID, b.ID)) })
	for start, end := 0, 1; start < len(queries); end++ {
		if end == len(queries) || queries[end].key != queries[start].key {
			groups, start = append(groups, queries[start:end]), end
		}
	}
	return groups
}
