package ivf

import (
	"context"
	"fmt"
	"math"

	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/index/graph"
	"github.com/adjoindb/adjoin/internal/quant"
	"github.com/adjoindb/adjoin/internal/work"
)

// Ways lets each class take its own cheaper way, so that walking is never dearer for an unfiltered query.
func (x *linked) Ways(scope index.Scope, rule index.Rule, k int) index.Ways {
	// A scope with one row in n of the index's makes a walk n to this power times as long, as a greater k would.
	const sparsenessPower = 0.8
	ways := index.Ways{Walking: math.Inf(1), Rule: rule}
	if rule.Class == 0 {
		return ways
	}
	all := x.rulesFor(k, rule.Target)
	ways.Probing = all.probing
	ways.Rule.Graph = true
	ways.Rule.Walk = all.rules[rule.Class-1].Walk
	share := float64(scope.Rows()) / float64(x.info.Rows)
	if all.walking < all.probing && share >= leastWalkedShare {
		ways.Walking = all.walking
	}
	if !scope.Whole() {
		ways.Probing *= x.Price(scope, rule, k).Nanoseconds / x.Price(x.whole, rule, k).Nanoseconds
		ways.Walking /= math.Pow(share, sparsenessPower)
	}
	return ways
}

func (x *linked) Replay(rule index.Rule, k int) (index.Rule, bool) {
	walks := rule.Graph
	rule.Graph = false
	rule, fits := x.partitioned.Replay(rule, k)
	rule.Graph = walks
	return rule, fits
}

// Tune keeps to the graph if the pass does.
func (x *linked) Tune(
	ctx context.Context, env work.Env, examples []index.Example, pass index.Pass, recall float64,
) (index.Rule, error) {
	class, examples, err := x.tunedExamples(ctx, env, examples, pass)
	if err != nil {
		return index.Rule{}, err
	}
	rule, probing, err := x.tune(ctx, env, examples, class, pass, recall)
	if err != nil || rule.Exact() || !pass.Rule.Graph {
		return rule, err
	}
	curve, err := x.surveyWalks(ctx, env, examples, pass.K, x.errorMargin(), false)
	if err != nil {
		return index.Rule{}, err
	}
	if walk, walking := curve.cheapest(recall); walking < probing || WalkWherePossible {
		rule.Walk = walk
	}
	rule.Graph = class != 0 || rule.Walk.Probes > 0
	if rule.Graph {
		rule.Target = recall // for the deep search of a lost walk
	}
	return rule, nil
}

func (x *linked) Explain(scope index.Scope, rule index.Rule) []index.Step {
	steps := x.partitioned.Explain(scope, rule)
	if !rule.Graph {
		return steps
	}
	if rule.Walk.Probes == 0 {
		return append(steps, index.Step{Name: "walk", Text: "in some classes, follow links instead"})
	}
	walk := fmt.Sprintf("from the best of those, follow the links of every row up to %.3g beyond the %d nearest so far",
		rule.Walk.Reach, rule.Walk.K)
	steps[len(steps)-1].Text = fmt.Sprintf("the nearest %d", rule.Walk.Probes)
	return append(steps, index.Step{Name: "walk", Text: walk})
}

// LinksGain goes by the candidates that probing refines: on the benchmark's data sets, a walk takes one or two steps
// for each.
func (x *partitioned) LinksGain() (times float64, bytes int64) {
	const k, recall, probes, stepsPerRefined = 10, 0.95, 4, 1.7
	rule, reached := x.calibrated(x.Calibration, k, recall)
	if !reached || x.Kind != kindRQ || x.Bits != 1 || x.Lean {
		return 0, 0
	}
	entries := x.scanningCost(probes, probes*float64(x.info.Rows)/float64(x.Partitions()))
	walking := entries + stepsPerRefined*float64(x.refined(rule, k))*x.stepCost()
	times = (x.routeCost() + x.probingCost(rule, k)) / (x.routeCost() + walking)
	return times, int64(x.info.Rows) * int64(graph.NodeBytes(x.codec.(*quant.RaBitQ)))
}
