package ivf

import (
	"fmt"
	"math"
	"slices"

	"github.com/adjoindb/adjoin/internal/index"
)

// Where calibration has nothing to say, these complete a rule that was given by hand.
const (
	fallbackGap    = 0.5
	fallbackRefine = 10
)

func (x *partitioned) Rule(k int, recall float64, knobs index.Knobs) (index.Rule, bool) {
	if knobs.Any() {
		return x.byHand(k, recall, knobs), true
	}
	if x.Classes == nil {
		return x.calibrated(x.Calibration, k, recall)
	}
	const largestClass = 1
	all := x.rulesFor(k, recall)
	rule, reached := all.rules[largestClass-1], all.reached[largestClass-1]
	rule.Walk = index.Walk{} // which is for Ways to offer
	rule.Class = largestClass
	rule.Target = recall
	rule.MeanProbes = x.classMeanProbes(&rule, k)
	return rule, reached
}

// byHand returns one rule for all queries, which has the calibrated numbers where the knobs leave any open.
func (x *partitioned) byHand(k int, recall float64, knobs index.Knobs) index.Rule {
	rule, _ := x.calibrated(x.Calibration, k, recall)
	rule.Margin = 0 // it would hold recall near the target
	switch {
	case knobs.Probes > 0:
		rule.Probes = knobs.Probes
		rule.MaxProbes = max(knobs.Probes, knobs.MaxProbes)
		if rule.Gap == 0 {
			rule.Gap = fallbackGap
		}
	case knobs.MaxProbes > 0:
		rule.Probes = min(rule.Probes, knobs.MaxProbes)
		rule.MaxProbes = knobs.MaxProbes
	}
	if knobs.Refine != nil {
		rule.Refine = *knobs.Refine
		if x.Kind == kindHNSW {
			rule.Beam = max(rule.Beam, x.candidates(rule, k))
		}
	}
	return x.consistent(rule, k)
}

// consistent returns a rule whose Beam and MeanProbes agree with k and its other numbers.
func (x *partitioned) consistent(rule index.Rule, k int) index.Rule {
	if x.Kind == kindHNSW {
		rule.Beam = max(rule.Beam, min(k, x.info.Rows))
	}
	mostProbes := min(rule.MaxProbes, x.Partitions())
	rule.MeanProbes = min(max(rule.MeanProbes, float32(rule.Probes)), float32(mostProbes))
	return rule
}

// calibrated returns the cheapest rule that reached a recall for at least k neighbours or else, with false, the one
// that came nearest.
func (x *partitioned) calibrated(curves []curve, k int, recall float64) (index.Rule, bool) {
	if len(curves) == 0 {
		everything := index.Rule{Probes: x.Partitions(), MaxProbes: x.Partitions(), Refine: fallbackRefine}
		return x.consistent(everything, k), false
	}
	nearest := curves[len(curves)-1]
	if i := slices.IndexFunc(curves, func(c curve) bool { return c.K >= k }); i >= 0 {
		nearest = curves[i]
	}
	rule, reached := nearest.cheapest(recall)
	switch {
	case k < nearest.K:
		// It keeps the candidates of the calibrated k, among which a smaller one's neighbours are.
		rule.MarginRank = nearest.K
		rule.Refine = (rule.Refine*nearest.K + k - 1) / k
	case k > nearest.K:
		rule = x.extrapolate(rule, nearest.K, k)
	}
	return x.consistent(rule, k), reached
}

// extrapolate stretches the rule of the greatest calibrated k for a greater one.
func (x *partitioned) extrapolate(rule index.Rule, calibratedK, k int) index.Rule {
	const power = 0.75 // a cautious guess: between the calibrated ks, probes grow more slowly than this
	growth := math.Pow(float64(k)/float64(calibratedK), power)
	rule.Probes = min(x.Partitions(), int(math.Ceil(float64(rule.MeanProbes)*growth)))
	rule.MaxProbes = min(x.Partitions(), int(math.Ceil(float64(rule.MaxProbes)*growth)))
	rule.Beam = min(x.info.Rows, rule.Beam*(k/calibratedK+1))
	rule.Margin = 0
	return rule
}

func (x *partitioned) Replay(rule index.Rule, k int) (index.Rule, bool) {
	hnsw := x.Kind == kindHNSW
	if rule.Probes == 0 || rule.Graph || (rule.Beam > 0) != hnsw {
		return rule, false
	}
	if x.Classes == nil {
		rule.Class = 0
	}
	if hnsw {
		rule.Beam = min(max(rule.Beam, k), x.info.Rows)
	}
	return rule, true
}

// Thorough scans every partition, and refines several times the candidates that a high recall needs.
func (x *partitioned) Thorough(k int) (index.Rule, bool) {
	const highRecall, refineFactor, fewestCandidates = 0.99, 4, 2000
	rule, reached := x.calibrated(x.Calibration, k, highRecall)
	rule.Probes = x.Partitions()
	rule.MaxProbes = x.Partitions()
	rule.MeanProbes = float32(x.Partitions())
	rule.Refine = max(refineFactor*rule.Refine, fewestCandidates/k)
	rule.Margin = 0
	return rule, reached && x.Kind != kindHNSW // a graph's search misses rows within each partition
}

// candidates returns how many rows the scan keeps for a query, before any widening.
func (x *partitioned) candidates(rule index.Rule, k int) int {
	rows := x.info.Rows
	return min(min(k, rows)*min(max(rule.Refine, 1), rows), rows) // each factor is bounded, lest the product overflow
}

func (x *partitioned) Explain(scope index.Scope, rule index.Rule) []index.Step {
	route := fmt.Sprintf("rank the %d partitions, skipping those without members", x.Partitions())
	scan := fmt.Sprintf("the nearest %d, then up to %d in all that look promising", rule.Probes, rule.MaxProbes)
	if !scope.Whole() {
		scan = fmt.Sprintf(
			"the nearest until they hold as many members as %d hold rows, then further ones that look promising", rule.Probes)
	}
	if rule.Class != 0 && len(x.Classes) > 1 {
		route += fmt.Sprintf("; each of %d classes of queries has its own rule", len(x.Classes))
	}
	return []index.Step{{Name: "route", Text: route}, {Name: "scan", Text: scan}}
}
