package adjoin

import (
	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/search"
	"github.com/adjoindb/adjoin/internal/vector"
)

// Settings is everything that was chosen for a search. With the table's version, it decides the answer.
type Settings struct {
	// Plan is "exact" or "index".
	Plan   string `json:"plan"`
	Metric Metric `json:"metric"`
	// TemporaryIndex says that an index was built for this join alone.
	TemporaryIndex bool `json:"temporary_index"`
	// Recall is the target.
	Recall float64 `json:"recall"`
	// Rule is zero in an exact plan.
	Rule
	// Wider has the rules of a range search's second and third passes. Where one is zero, the pass is exact.
	Wider [2]Rule `json:"wider,omitzero"`
}

// Rule is how an index is searched for some k. docs/architecture.md, "Probing", explains its fields.
type Rule struct {
	Probing
	// MeanProbes is how many partitions an unfiltered query is expected to scan.
	MeanProbes float32 `json:"mean_nprobes"`
	// MarginRank, where it is above k, is the rank of the estimate that Margin counts from.
	MarginRank int `json:"margin_rank,omitempty"`
	// Class, unless 0, is the one class of queries that Probing is for. The index gives each of the others what the
	// recall target needs. Its classes count from 1, and −1 is that of the queries unlike all of them.
	Class int `json:"class,omitempty"`
	// Way is "graph" where queries follow the links of a graph index, and empty where they probe partitions.
	Way string `json:"way,omitempty"`
	// Walk then takes the place of Probing, unless it is zero because the queries of Class probe all the same.
	Walk Walk `json:"walk,omitzero"`
}

// wayGraph is the value of [Rule.Way].
const wayGraph = "graph"

// Walk is how far a query follows links. docs/architecture.md, "Walking", explains its fields.
type Walk struct {
	// K is how many rows it looks for, which may be more than it returns.
	K int `json:"k"`
	// Probes is how many partitions are scanned for rows to start from.
	Probes int `json:"nprobes"`
	// Reach says how much further than the K-th best a row may be, and still have its links followed.
	Reach float32 `json:"reach"`
	// Tilt adds to that where the K-th best is further than Pivot.
	Tilt  float32 `json:"tilt,omitempty"`
	Pivot float32 `json:"pivot,omitempty"`
	// Steps is how many exact vectors it reads before it gives up, and the query is searched deeply.
	Steps int `json:"steps"`
}

// Probing is how much of an index a query looks at.
type Probing struct {
	// Probes is how many of the nearest partitions are always scanned.
	Probes int `json:"nprobes"`
	// Further ones, up to MaxProbes in all, are scanned where they are within Gap of the nearest.
	MaxProbes int     `json:"max_nprobes"`
	Gap       float32 `json:"gap"`
	// Refine times k candidates are scored exactly. With 0, distances are estimates.
	Refine int `json:"refine"`
	// Margin, unless 0, drops the candidates whose estimates are so far beyond the k-th best.
	Margin float32 `json:"margin,omitempty"`
	// Beam is the width of the search in each partition's graph, where there is one.
	Beam int `json:"beam,omitempty"`
}

func wrapSettings(s search.Settings) Settings {
	return Settings{
		Plan:           s.Plan,
		Metric:         Metric(s.Metric),
		TemporaryIndex: s.TemporaryIndex,
		Recall:         s.Recall,
		Rule:           wrapRule(s.Rule),
		Wider:          [2]Rule{wrapRule(s.Wider[0]), wrapRule(s.Wider[1])},
	}
}

// check refuses what unwrap would lose.
func (s *Settings) check() error {
	if s == nil {
		return nil
	}
	for _, way := range []string{s.Way, s.Wider[0].Way, s.Wider[1].Way} {
		if way != "" && way != wayGraph {
			return fault.New(ErrOption, "the settings have the unknown way %q: use %s or none", way, wayGraph)
		}
	}
	return nil
}

func (s *Settings) unwrap() *search.Settings {
	if s == nil {
		return nil
	}
	return &search.Settings{
		Plan:           s.Plan,
		Metric:         vector.Metric(s.Metric),
		TemporaryIndex: s.TemporaryIndex,
		Recall:         s.Recall,
		Rule:           s.unwrapRule(s.Rule),
		Wider:          [2]index.Rule{s.unwrapRule(s.Wider[0]), s.unwrapRule(s.Wider[1])},
	}
}

func wrapRule(r index.Rule) Rule {
	rule := Rule{
		Probing: Probing{
			Probes:    r.Probes,
			MaxProbes: r.MaxProbes,
			Gap:       r.Gap,
			Refine:    r.Refine,
			Margin:    r.Margin,
			Beam:      r.Beam,
		},
		MeanProbes: r.MeanProbes,
		MarginRank: r.MarginRank,
		Class:      r.Class,
		Walk:       Walk(r.Walk),
	}
	if r.Graph {
		rule.Way = wayGraph
	}
	return rule
}

func (s *Settings) unwrapRule(r Rule) index.Rule {
	rule := index.Rule{
		Probes:     r.Probes,
		MaxProbes:  r.MaxProbes,
		Gap:        r.Gap,
		Refine:     r.Refine,
		Margin:     r.Margin,
		Beam:       r.Beam,
		MeanProbes: r.MeanProbes,
		MarginRank: r.MarginRank,
		Class:      r.Class,
		Graph:      r.Way == wayGraph,
		Walk:       index.Walk(r.Walk),
	}
	if rule.Class != 0 || rule.Graph {
		rule.Target = s.Recall
	}
	return rule
}
