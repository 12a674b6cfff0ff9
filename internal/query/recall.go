package query

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/topk"
)

// Recall is a measured share of the true neighbours, with a 95% confidence interval.
type Recall struct{ Mean, Low, High float64 }

// trial returns a searcher for the same rows that reports nothing and has statistics of its own. It probes by
// a rule or, given none, is exact.
func (s *Searcher) trial(options Options, r *rule) *Searcher {
	t := &Searcher{env: s.env.Quiet(), snap: s.snap, options: options, column: s.column, dim: s.dim, k: s.k,
		domain: s.domain, keys: s.keys, mostHits: rangeHits(options), index: s.index, scope: s.scope, settings: s.settings}
	t.follow(r)
	return t
}

// tally is how many of a query's true neighbours were found.
type tally struct{ right, total float64 }

// compare tallies answers. A row as near as the last true one is right, unless its distance is only an estimate.
func compare(found, truth [][]topk.Hit, estimated bool) []tally {
	tallies := make([]tally, len(truth))
	for i, want := range truth {
		ids := make(map[uint64]bool, len(want))
		for _, hit := range want {
			ids[hit.RowID] = true
		}
		for _, hit := range found[i] {
			if ids[hit.RowID] || !estimated && len(want) > 0 && hit.Distance <= want[len(want)-1].Distance {
				tallies[i].right++
			}
		}
		tallies[i].total = float64(len(want))
	}
	return tallies
}

// against tallies the searcher's answers against a reference's, in parts whose hits fit in the budget.
func (s *Searcher) against(ctx context.Context, reference *Searcher, batch vectorBatch) (tallies []tally, err error) {
	for start, size := 0, s.batchSize(s.firstPass()); start < len(batch.vectors); {
		part := batch.part(start, min(start+size, len(batch.vectors)))
		truth, err := reference.searchBatch(ctx, part)
		var found [][]topk.Hit
		if err == nil {
			found, err = s.searchBatch(ctx, part)
		}
		if errors.Is(err, errTooManyHits) {
			size = max(1, len(part.vectors)/8)
			continue
		}
		if err != nil {
			return nil, err
		}
		tallies, start = append(tallies, compare(found, truth, s.settings.Refine == 0)...), start+len(found)
	}
	return tallies, nil
}

// measure returns the recall, and false if there was nothing to find. If the tallies are for every query that
// there is, nothing is uncertain.
func measure(tallies []tally, whole bool) (Recall, bool) {
	var hits, total float64
	for _, t := range tallies {
		hits, total = hits+t.right, total+t.total
	}
	mean := hits / total
	if whole || total == 0 {
		return Recall{mean, mean, mean}, total > 0
	}
	var squares, queries float64
	for _, t := range tallies {
		deviation := t.right - mean*t.total
		squares, queries = squares+deviation*deviation, queries+min(t.total, 1)
	}
	// Wilson's interval, for as many independent trials as would vary this much: a query's neighbours tend to be
	// found or missed together.
	const z = 1.96
	n := queries
	if squares > 0 {
		n = min(mean*(1-mean)*total*total/squares, total)
	}
	centre, spread := mean+z*z/(2*n), z*math.Sqrt(mean*(1-mean)/n+z*z/(4*n*n))
	return Recall{mean, max(0, (centre-spread)/(1+z*z/n)), min(1, max(mean, (centre+spread)/(1+z*z/n)))}, true
}

// RecallPoint is what one recall target gave.
type RecallPoint struct {
	Target float64
	Recall
	QueriesPerSecond float64
	Stats            Stats
}

// RecallCurve searches for a sample of the left rows at a range of targets, ending with an exact search.
func (s *Searcher) RecallCurve(ctx context.Context, left Left, options JoinOptions) (points []RecallPoint, err error) {
	const sampleRows = 1000
	targets := []float64{0.5, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995, 1}
	err = s.withJoiner(ctx, left, options, func(j *joiner) error {
		if s.domain.Rows == 0 {
			return fault.New(fault.ErrInput, "no row passes the filter, so there is no recall to measure")
		}
		if s.index == nil {
			return fault.New(fault.ErrOption, "column %q of %s has no %s index to measure", s.column, s.snap.Name, s.settings.Metric)
		}
		sample, _, err := j.sampleLeft(ctx, sampleRows)
		if err != nil {
			return err
		}
		var truth [][]topk.Hit
		progress := s.env.Stage("measure", int64(len(targets)*len(sample.vectors)))
		for _, target := range slices.Backward(targets) {
			t := s.trial(s.options, nil)
			if r, met := s.options.ruleFor(s.index, s.k, target); met && target < 1 && s.scope.probed(s.index, r, s.k) {
				t.follow(&r)
			} else if target < 1 {
				continue
			}
			t.settings.Recall, t.mostHits = target, 0
			start := time.Now()
			found, err := t.searchBatch(ctx, sample)
			if err != nil {
				return err
			}
			point := RecallPoint{Target: target, QueriesPerSecond: float64(len(found)) / time.Since(start).Seconds(), Stats: t.Finish()}
			if truth == nil {
				truth = found
			}
			var measured bool
			if point.Recall, measured = measure(compare(found, truth, t.probing && t.settings.Refine == 0), !t.probing); !measured {
				return fault.New(fault.ErrInput, "no query has any neighbour, so there is no recall to measure")
			}
			points = slices.Insert(points, 0, point)
			progress(len(found))
		}
		return nil
	})
	return points, err
}
