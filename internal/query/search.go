package query

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/topk"
)

var infinity = float32(math.Inf(1))

// Search returns the hits of each vector, best first.
func (s *Searcher) Search(ctx context.Context, vectors [][]float32) ([][]topk.Hit, error) {
	for i, values := range vectors {
		if values != nil && s.dim > 0 && len(values) != s.dim {
			return nil, fault.New(fault.ErrInput, "query %d has %d values, but column %q has %d", i, len(values), s.column, s.dim)
		}
	}
	results := make([][]topk.Hit, 0, len(vectors))
	s.pooling = s.env.Batching
	for batch := range slices.Chunk(vectors, s.batchSize(s.firstPass())) {
		hits, err := s.searchBatch(ctx, vectorBatch{vectors: batch})
		if errors.Is(err, errAlone) {
			s.pooling = false
			hits, err = s.searchBatch(ctx, vectorBatch{vectors: batch})
		}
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

// pass is one trip through the pipeline, for the k nearest rows.
type pass struct {
	number, k int
	probing   bool
	rule
}

func (s *Searcher) firstPass() pass {
	if s.options.inRange() && !s.probing {
		return pass{k: math.MaxInt}
	}
	return pass{0, s.k, s.probing, s.settings.rule}
}

// nextPass is for the queries of a range search whose k nearest were all in range, or that were crowded. It looks
// for ten times as many, and so each query ends with a search that meets the recall target for more rows than it returns.
func (s *Searcher) nextPass(last pass) pass {
	if wider := s.settings.Wider; last.number < len(wider) && wider[last.number] != (rule{}) {
		return pass{last.number + 1, 10 * last.k, true, wider[last.number]}
	}
	return pass{k: math.MaxInt}
}

// vectorBatch is queries of the right length, or nil. The other fields, unless nil, have each one's key in a
// join on keys, and the id of a row that it must not find.
type vectorBatch struct {
	vectors [][]float32
	keys    []int32
	selves  []uint64
}

// prepared is withQueries for a batch, less the queries that can match nothing. It also gives f the count of
// the unusable ones.
func (s *Searcher) prepared(ctx context.Context, batch vectorBatch, k int, f func(queries []*query, unusable int) error) error {
	return s.withQueries(ctx, batch.vectors, k, func(queries []*query) (err error) {
		unusable := len(batch.vectors) - len(queries)
		if batch.selves != nil {
			for _, q := range queries {
				q.self = batch.selves[q.ID]
			}
		}
		if batch.keys != nil {
			if queries, err = s.narrow(ctx, queries, batch.keys); err != nil {
				return err
			}
		}
		return f(queries, unusable)
	})
}

// searchBatch returns the hits of each query.
func (s *Searcher) searchBatch(ctx context.Context, batch vectorBatch) ([][]topk.Hit, error) {
	defer timed(&s.stats.Seconds.Search)()
	ctx = s.counting(ctx)
	results := make([][]topk.Hit, len(batch.vectors))
	return results, s.prepared(ctx, batch, s.firstPass().k, func(queries []*query, unusable int) error {
		if s.dim > 0 {
			if err := s.answer(ctx, queries, results); err != nil {
				return err
			}
		}
		s.stats.Queries, s.unusableQueries = s.stats.Queries+int64(len(results)), s.unusableQueries+int64(unusable)
		return nil
	})
}

// errTooManyHits means that a batch found more than mostHits rows, and has to be split.
var errTooManyHits = errors.New("a batch found too many rows")

// answer takes queries through as many passes as each needs.
func (s *Searcher) answer(ctx context.Context, queries []*query, results [][]topk.Hit) error {
	for p, most := s.firstPass(), len(queries); len(queries) > 0; {
		room := math.MaxInt
		if s.mostHits > 0 && len(results) > 1 {
			room = max(s.mostHits/len(queries), 1)
		}
		if p.k > room {
			if p.probing {
				return errTooManyHits
			}
			for _, q := range queries {
				q.best.Reset(room, s.options.floor(), s.options.ceiling(), nil)
			}
		}
		for batch := range slices.Chunk(queries, most) {
			if err := s.run(ctx, p, batch, results); err != nil {
				return err
			}
		}
		if p.k > room && slices.ContainsFunc(queries, func(q *query) bool { return len(results[q.ID]) == room }) {
			return errTooManyHits
		}
		queries = slices.DeleteFunc(queries, func(q *query) bool { return !s.options.inRange() || len(results[q.ID]) < p.k && !q.crowded })
		if len(queries) > 0 {
			if p = s.nextPass(p); p.probing {
				most = s.batchSize(p)
			}
		}
		for _, q := range queries {
			q.crowded = false
			q.best.Reset(p.k, s.options.floor(), s.options.ceiling(), nil)
		}
	}
	if s.post != nil {
		for i := range results {
			results[i] = slices.DeleteFunc(results[i], func(hit topk.Hit) bool { return !s.post.Has(hit.RowID) })
		}
	}
	return ctx.Err()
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
	if err := s.probeAll(ctx, p, probing); err != nil {
		return err
	}
	if len(scanning) > 0 {
		if err := s.scanAll(ctx, stage{}, p.k, scanning, (*Searcher).scanScopes); err != nil {
			return err
		}
	}
	if s.snap.RowsFrom(s.firstUnindexed()) > 0 {
		if err := s.scanAll(ctx, stage{unindexed: true}, p.k, groups, (*Searcher).scanUnindexed); err != nil {
			return err
		}
	}
	return s.env.Spans(ctx, len(queries), 1024, func(_, lo, hi int) error {
		for _, q := range queries[lo:hi] {
			results[q.ID] = q.best.Sorted()
		}
		return nil
	})
}

func (s *Searcher) probeAll(ctx context.Context, p pass, queries []*query) error {
	if len(queries) == 0 {
		return nil
	}
	e := &effort{rule: p.rule, k: p.k, candidates: p.candidates(s.index, p.k)}
	if s.options.inRange() {
		e.ceiling, e.Margin = s.options.MaxDistance, 0 // rows beyond the k-th tell whether it is crowded
	}
	for _, q := range queries {
		q.effort = e
	}
	err := s.pooled(ctx, stage{estimated: p.Refine == 0}, e.candidates, queries, (*Searcher).probe)
	for _, q := range queries {
		s.counters.probed, s.counters.probes = s.counters.probed+1, s.counters.probes+q.probes
	}
	return err
}

// scanAll runs an exact stage. Without keys there is one group, which other searches of the domain may join.
func (s *Searcher) scanAll(ctx context.Context, at stage, k int, groups [][]*query, scan func(*Searcher, context.Context, [][]*query) error) error {
	if s.keys != nil {
		return scan(s, ctx, groups)
	}
	at.scanned = s.domain.Key
	return s.pooled(ctx, at, k, groups[0], func(s *Searcher, ctx context.Context, queries []*query) error {
		return scan(s, ctx, [][]*query{queries})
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
