package ivf

import "github.com/adjoindb/adjoin/internal/index"

// WalkWherePossible is for tests, whose tables are so small that probing is nearly always the cheaper way.
var WalkWherePossible bool

// classRules has the calibrated rule of each class, for one k and target. It never changes.
type classRules struct {
	k      int
	target float64
	rules  []index.Rule
	// reached says of each whether it is known to meet the target.
	reached []bool
	// probing is the mean of their probingCost, and walking the same where those that have a Walk take it.
	probing float64
	walking float64
}

// rulesFor remembers its last answer, since a search asks many times, and mostly as the one before it did.
func (x *partitioned) rulesFor(k int, target float64) *classRules {
	if last := x.lastRules.Load(); last != nil && last.k == k && last.target == target {
		return last
	}
	all := &classRules{k: k, target: target}
	for i := range x.Classes {
		c := &x.Classes[i]
		rule, reached := x.calibratedFor(c, k, target)
		probing := x.probingCost(rule, k)
		walk, walking := cheapestWalk(c.Walks, k, allowing(target, c.Misses))
		if WalkWherePossible && walk.Probes > 0 {
			walking = 0
		}
		if walking < probing {
			rule.Walk = walk
		}
		all.probing += float64(c.Share) * probing
		all.walking += float64(c.Share) * min(walking, probing)
		all.rules = append(all.rules, rule)
		all.reached = append(all.reached, reached)
	}
	x.lastRules.Store(all)
	return all
}

// calibratedFor is calibrated for one of the model's classes.
func (x *partitioned) calibratedFor(c *class, k int, recall float64) (index.Rule, bool) {
	curves := x.curvesOf(c)
	rule, reached := x.calibrated(curves, k, allowing(recall, c.Misses))
	if !reached && c.Misses < 1 { // its best rule then makes up for the other classes as far as it can
		_, reached = x.calibrated(curves, k, recall)
	}
	return rule, reached
}

func (m *model) curvesOf(c *class) []curve {
	if c.Curves == nil {
		return m.Calibration
	}
	return c.Curves
}

// allowing returns the recall that has so many times the misses of another.
func allowing(recall, misses float64) float64 { return recall - (misses-1)*(1-recall) }

// classRule returns what the queries of a class follow in place of a rule, or nil if nothing is known to serve them.
func (x *partitioned) classRule(rule *index.Rule, class, k int) *index.Rule {
	switch {
	case rule.Class == 0 || rule.Class == class:
		return rule
	case class == index.UnlikeClass:
		return nil
	}
	all := x.rulesFor(k, rule.Target)
	if !all.reached[class-1] {
		return nil
	}
	return &all.rules[class-1]
}

// classCandidates returns the most rows that the scan keeps for a query of any class, before any widening.
func (x *partitioned) classCandidates(rule *index.Rule, k int) int {
	refine := rule.Refine
	for i := range x.Classes {
		if own := x.classRule(rule, i+1, k); own != nil {
			refine = max(refine, own.Refine)
		}
	}
	return x.candidates(index.Rule{Refine: refine}, k)
}

// classMeanProbes returns how many partitions a query like the examples is expected to scan.
func (x *partitioned) classMeanProbes(rule *index.Rule, k int) (mean float32) {
	for i := range x.Classes {
		probes := float32(x.Partitions())
		if own := x.classRule(rule, i+1, k); own != nil {
			probes = own.MeanProbes
		}
		mean += x.Classes[i].Share * probes
	}
	return mean
}
