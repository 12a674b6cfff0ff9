package search

import (
	"context"
	"slices"
	"time"

	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/topk"
)

// curveTargets end with an exact search.
var curveTargets = []float64{0.5, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995, 1}

// RecallPoint is what one recall target gave.
type RecallPoint struct {
	Target           float64
	Recall           Recall
	QueriesPerSecond float64
	Stats            Stats
}

// RecallCurve searches for a sample of queries at rising targets. It leaves out those that would be scanned exactly,
// but for the last.
func (s *Searcher) RecallCurve(ctx context.Context, sampler Sampler) ([]RecallPoint, error) {
	const sampleQueries = 1000
	if s.Domain.Rows == 0 {
		return nil, fault.New(fault.ErrInput, "no row passes the filter, so there is no recall to measure")
	}
	if s.index == nil {
		return nil, fault.New(fault.ErrOption, "column %q of %s has no %s index to measure",
			s.Column, s.Snapshot.Name, s.Metric)
	}
	sample, _, err := sampler(ctx, sampleQueries)
	if err != nil {
		return nil, err
	}

	progress := s.Env.Stage("measure", int64(len(curveTargets)*len(sample.Vectors)))
	var points []RecallPoint
	var truth [][]topk.Hit
	for _, target := range slices.Backward(curveTargets) { // the exact search comes first, and gives the truth
		var rule index.Rule
		if target < 1 {
			var met bool
			rule, met = s.ruleFor(s.K, target)
			if !met || !s.rulePays(s.scope, rule, s.K) {
				continue
			}
		}
		t := s.trial(rule)
		t.Settings.Recall = target
		t.Settings.Wider = [2]index.Rule{} // those were chosen for another target
		found, err := t.answer(ctx, sample, manner{})
		if err != nil {
			return nil, err
		}
		speed := float64(len(found)) / time.Since(t.start).Seconds()
		if rule.Exact() {
			truth = found
		}
		recall, measured := measure(compare(found, truth, t.estimates()), rule.Exact())
		if !measured {
			return nil, fault.New(fault.ErrInput, "no query has any neighbour, so there is no recall to measure")
		}
		points = append(points, RecallPoint{Target: target, Recall: recall, QueriesPerSecond: speed, Stats: t.Finish()})
		progress(len(found))
	}
	slices.Reverse(points)
	return points, nil
}

// estimates reports whether the distances that the plan returns are only estimates.
func (p *Plan) estimates() bool { return p.Settings.indexed() && p.Settings.Rule.Refine == 0 }
