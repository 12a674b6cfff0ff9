package search

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/store"
	"github.com/adjoindb/adjoin/internal/topk"
	"github.com/adjoindb/adjoin/internal/work"
)

// Searcher is a search under way, which answers batches one after another.
type Searcher struct {
	Plan
	Env work.Env
	// Stats is what has been counted so far, which Finish completes. A caller adds the stages that it runs itself.
	Stats Stats

	start    time.Time
	counters counters
	noted    noted
}

// noted is what only the closing notices tell.
type noted struct {
	unusableQueries int64
	// extraMisses is the sum of the queries' index.Found.ExtraMisses.
	extraMisses float64
}

// Counting returns a context in which reads count towards the statistics.
func (s *Searcher) Counting(ctx context.Context) context.Context {
	return store.WithCounts(ctx, &s.counters.store)
}

// Search returns the hits of each of any number of vectors, best first. It audits them only under AuditOn.
func (s *Searcher) Search(ctx context.Context, vectors [][]float32, audit AuditMode) ([][]topk.Hit, error) {
	if err := audit.Check(); err != nil {
		return nil, err
	}
	for i, values := range vectors {
		if values != nil && s.Dim > 0 && len(values) != s.Dim {
			return nil, fault.New(fault.ErrInput, "query %d has %d values, but column %q has %d",
				i, len(values), s.Column, s.Dim)
		}
	}
	if audit == AuditOn {
		if err := s.Audit(s.Counting(ctx), audit, s.workloadOf(vectors)); err != nil {
			return nil, err
		}
	}
	var results [][]topk.Hit
	how := manner{pooled: s.Env.Batching && audit != AuditOn}
	for part := range slices.Chunk(vectors, s.batchSize(s.Env, s.pass(0))) {
		hits, err := s.answer(ctx, Batch{Vectors: part}, how)
		if errors.Is(err, errAlone) {
			how.pooled = false
			hits, err = s.answer(ctx, Batch{Vectors: part}, how)
		}
		if err != nil {
			return nil, err
		}
		if len(part) == len(vectors) {
			return hits, nil
		}
		results = append(results, hits...)
	}
	return results, nil
}

// BatchSize returns how many queries to give SearchBatch at once, and the memory that each takes.
func (s *Searcher) BatchSize() (queries int, bytesEach int64) {
	pass := s.pass(0)
	if s.Options.IsRange() {
		pass.K = defaultK // a guess, which ErrTooManyHits corrects
	}
	return s.batchSize(s.Env, pass), s.queryBytes(pass)
}

// ErrTooManyHits means that what a range search finds for several queries does not fit in the budget. The caller tries
// again with [SmallerBatch].
var ErrTooManyHits = errors.New("a batch found too many rows")

// SmallerBatch returns the size to try after a batch gave ErrTooManyHits.
func SmallerBatch(size int) int { return max(1, size/8) }

// SearchBatch returns the hits of each query, best first, or ErrTooManyHits.
func (s *Searcher) SearchBatch(ctx context.Context, batch Batch) ([][]topk.Hit, error) {
	const hitBytes = 64 // with room for its list to grow
	var how manner
	if s.Options.IsRange() && len(batch.Vectors) > 1 {
		how.mostHits = int(work.Memory() / batchShare / hitBytes)
	}
	if s.Keys != nil && s.index != nil {
		return s.answerByKeys(ctx, batch, how)
	}
	return s.answer(ctx, batch, how)
}

// manner is how a batch is run. It has no bearing on the answer.
type manner struct {
	// pooled lets its queries join other searches' batches.
	pooled bool
	// mostHits, unless 0, bounds what it may find in all.
	mostHits int
}

// answer returns the hits of each query.
func (s *Searcher) answer(ctx context.Context, batch Batch, how manner) ([][]topk.Hit, error) {
	defer Timed(&s.Stats.Seconds.Search)()
	ctx = s.Counting(ctx)
	p, err := s.prepare(ctx, s.Env, batch, s.wanted(s.pass(0).K))
	if err != nil {
		return nil, err
	}
	defer p.release()

	results := make([][]topk.Hit, len(batch.Vectors))
	if s.Dim > 0 {
		st := &stages{Corpus: s.Corpus, env: s.Env, counters: &s.counters, pooled: how.pooled}
		if err := s.runPasses(ctx, st, p.queries, how.mostHits, results); err != nil {
			return nil, err
		}
	}
	if s.PostFilter != nil {
		for i := range results {
			results[i] = slices.DeleteFunc(results[i], func(hit topk.Hit) bool { return !s.PostFilter.Has(hit.RowID) })
		}
	}
	s.count(p)
	return results, nil
}

// count takes note of a batch that was answered.
func (s *Searcher) count(p *prepared) {
	s.Stats.Queries += int64(len(p.all))
	s.noted.unusableQueries += int64(p.unusable)
	for i := range p.all {
		if p.all[i].unlike {
			s.Stats.UnlikeQueries++
		}
		s.noted.extraMisses += float64(p.all[i].extraMisses)
	}
}

func (p *Plan) wanted(k int) wanted {
	floor, ceiling := p.Options.bounds()
	return wanted{k: k, floor: floor, ceiling: ceiling}
}

// runPasses takes queries through as many passes as each needs, and puts their hits in results.
func (p *Plan) runPasses(ctx context.Context, st *stages, queries []*query, mostHits int, results [][]topk.Hit) error {
	batchSize := len(queries)
	for number := 0; len(queries) > 0; number++ {
		pass := p.pass(number)
		room := math.MaxInt
		if mostHits > 0 {
			room = max(mostHits/len(queries), 1)
		}
		// An exact pass runs within less room than it asks for, and fails only if a query fills that.
		cramped := pass.K > room
		if cramped && !pass.Rule.Exact() {
			return ErrTooManyHits
		}
		if cramped || number > 0 {
			restart(queries, p.wanted(min(pass.K, room)))
		}
		if number > 0 && !pass.Rule.Exact() {
			batchSize = p.batchSize(st.env, pass)
		}
		for batch := range slices.Chunk(queries, batchSize) {
			if err := st.run(ctx, &pass, batch, results); err != nil {
				return err
			}
		}
		if cramped && slices.ContainsFunc(queries, func(q *query) bool { return len(results[q.ID]) == room }) {
			return ErrTooManyHits
		}
		if pass.Bound == nil {
			break
		}
		queries = slices.DeleteFunc(queries, func(q *query) bool { return len(results[q.ID]) < pass.K && !q.crowded })
	}
	return ctx.Err()
}

// restart has queries forget what they found.
func restart(queries []*query, want wanted) {
	for _, q := range queries {
		q.crowded = false
		q.best.Reset(want.k, want.floor, want.ceiling, nil)
	}
}

// trial returns a searcher of the same corpus by another rule. It reports nothing, and has statistics of its own.
func (s *Searcher) trial(rule index.Rule) *Searcher {
	t := &Searcher{Plan: s.Plan, Env: s.Env.Quiet(), start: time.Now()}
	t.PostFilter = nil // recall is that of the rows found
	t.Settings.follow(rule)
	return t
}
