package index

import (
	"context"
	"math"

	"github.com/adjoindb/adjoin/internal/topk"
	"github.com/adjoindb/adjoin/internal/work"
)

// Rule says how much of an index a query looks at. The zero rule stands for an exact scan, with no index.
//
// It is one plain struct because users store it, as part of their settings. Every kind obeys Refine, which is all that
// a search reads. The other fields mean what a kind makes of them, and a kind that needs another adds it here.
// docs/architecture.md, "Probing", explains those of the partitioned kinds.
type Rule struct {
	// Refine times k candidates are scored exactly. With 0, distances are estimates.
	Refine int

	// Probes is how many of the nearest partitions are always scanned.
	Probes int
	// MaxProbes is the most that are scanned in all.
	MaxProbes int
	// Gap says how much less promising than the first a further partition may be, and still be scanned.
	Gap float32
	// MeanProbes is how many partitions an unfiltered query is expected to scan.
	MeanProbes float32
	// Margin, unless 0, drops the candidates whose estimates are so far beyond the k-th best.
	Margin float32
	// MarginRank, where it is above k, is the rank that Margin counts from instead: the k that was calibrated.
	MarginRank int
	// Beam is the width of the search within each partition of an hnsw index.
	Beam int

	// Graph lets queries follow the links of a graph index. Walk, unless it is zero, then takes the place of the numbers
	// above, which remain for the queries whose filters leave too few rows to walk through.
	Graph bool
	Walk  Walk

	// Class, unless 0, says that the numbers above are for one class of queries alone. The index gives each of the
	// others what it needs to reach the recall Target.
	Class  int
	Target float64
}

// Walk says how far a query follows links. docs/architecture.md, "Walking", explains its fields.
type Walk struct {
	// K is how many rows it looks for: the k that was calibrated.
	K int
	// Probes is how many partitions are scanned for rows to start from.
	Probes int
	// Reach says how much further than the K-th best a row may be, and still have its links followed.
	Reach float32
	// Tilt adds to that where the K-th best has a score above Pivot.
	Tilt  float32
	Pivot float32
	// Steps is how many exact vectors it reads before it gives up.
	Steps int
}

// ExtraReach returns what Tilt adds, given the score of the K-th best row.
func (w *Walk) ExtraReach(kth float32) float32 {
	const mostExcess = 0.5
	switch {
	case kth <= w.Pivot:
		return 0
	case kth >= (1+mostExcess)*w.Pivot:
		return w.Tilt * mostExcess
	}
	return w.Tilt * (kth/w.Pivot - 1)
}

func (w *Walk) valid() bool {
	const mostReach = 1e6
	counts := w.K > 0 && w.Probes > 0 && w.Steps > 0
	factors := w.Reach > -1 && w.Reach < mostReach && w.Tilt >= 0 && w.Tilt < mostReach && !math.IsNaN(float64(w.Pivot))
	return *w == Walk{} || counts && factors
}

// UnlikeClass is that of the queries that lie outside all that an index was calibrated on. Its own count from 1.
const UnlikeClass = -1

// Exact reports whether r is the zero rule.
func (r Rule) Exact() bool { return r == Rule{} }

// Valid reports whether r could be the rule of some index.
func (r Rule) Valid() bool {
	const mostGap = 1e6
	counts := r.Refine >= 0 && r.Probes >= 0 && r.MaxProbes >= r.Probes && r.Beam >= 0 && r.Class >= UnlikeClass
	factors := r.Gap >= 0 && r.Gap < mostGap && r.Margin >= 0 && r.MeanProbes >= 0
	return counts && factors && r.Walk.valid() && !r.Exact()
}

// Knobs is the parts of a rule that a user set by hand.
type Knobs struct {
	// Probes and MaxProbes are 0 where they are not set.
	Probes    int
	MaxProbes int
	Refine    *int
}

// Any reports whether any is set.
func (k Knobs) Any() bool { return k.Probes > 0 || k.MaxProbes > 0 || k.Refine != nil }

// Planner chooses and prices the rules of an index. It reads nothing, and never looks at the clock.
type Planner interface {
	// Rule returns the cheapest rule that reaches a recall for k neighbours, as changed by the knobs. Where no knob is
	// set and no rule is known to reach it, it returns the best that there is, and false.
	Rule(k int, recall float64, knobs Knobs) (Rule, bool)
	// Replay returns the valid rule of an earlier search as it applies to k, and false if it is not of this kind.
	Replay(rule Rule, k int) (Rule, bool)
	// Thorough returns a rule that misses so little that it can stand in for an exact scan, and false if there is none.
	Thorough(k int) (Rule, bool)
	// Price estimates what one query of a large batch takes.
	Price(scope Scope, rule Rule, k int) Price
	// Explain describes in words what Candidates would do.
	Explain(scope Scope, rule Rule) []Step
}

// FewestRows is the count below which rows are always scanned exactly, as no index pays for them.
const FewestRows = 256

// Price is what one query is expected to take.
type Price struct {
	// Nanoseconds is for finding and refining its candidates, on the scale of [ScanCost]. It is +Inf where the scope
	// has too few rows for the index to be of use.
	Nanoseconds float64
	// Candidates is the most that it keeps in the whole scope, and FilteredCandidates the most in any other.
	Candidates         int
	FilteredCandidates int
	// Refined is how many candidates it typically scores exactly.
	Refined int
}

// MostCandidates returns Candidates or FilteredCandidates.
func (p Price) MostCandidates(whole bool) int {
	if whole {
		return p.Candidates
	}
	return p.FilteredCandidates
}

// ScanCost estimates the nanoseconds for one query of a large batch to score rows by matrix product, on one core with
// AVX2. It errs high, as a small batch pays several times as much. Plans are chosen by such estimates, so that the
// same input gets the same plan on any machine.
func ScanCost(rows float64, dim int) float64 {
	const perRow, perValue = 0.3, 0.025
	return rows * (perRow + perValue*float64(dim))
}

// Step is one line of an explanation.
type Step struct {
	Name string
	Text string
}

// Calibrator learns from examples which rules reach which recall.
type Calibrator interface {
	// Calibrate replaces what the model knows, for each of the ascending ks. Without examples it then knows nothing.
	Calibrate(ctx context.Context, env work.Env, examples []Example, ks []int) error
	// Tune returns the cheapest rule that reaches a recall on the examples, to replace the one of their pass. If that
	// one has a class, the new one is for the class that most of them are in, and is tuned on those alone.
	// It returns the zero rule if there is none, and changes nothing.
	Tune(ctx context.Context, env work.Env, examples []Example, pass Pass, recall float64) (Rule, error)
	// TuneCost estimates the nanoseconds that Tune takes for one example. It is +Inf where tuning is too dear to try
	// only for speed.
	TuneCost() float64
}

// Example is a query whose true neighbours are known. Its Pass is not set, and it has a Self if it is a row.
type Example struct {
	Query
	// Neighbors are best first.
	Neighbors []topk.Hit
	// Copies is how many of the first are to be treated as if the table lacked them.
	Copies int
}
