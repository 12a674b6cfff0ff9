package search

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/adjoindb/adjoin/internal/index"
)

// Explain describes the plan in words. With temporary, it describes what would follow from building an index for it.
func (p *Plan) Explain(temporary bool) string {
	var text strings.Builder
	step := func(name, format string, args ...any) {
		fmt.Fprintf(&text, "%-8s%s\n", name, fmt.Sprintf(format, args...))
	}
	snap := p.Snapshot
	percent := 100 * float64(p.Domain.Rows) / float64(max(snap.Rows(), 1))
	step("domain", "%d of the %d rows of %s (%.3g%%), fixed before the search",
		p.Domain.Rows, snap.Rows(), snap.Name, percent)
	if p.Keys != nil {
		step("match", "%d keys of typically %d rows; each key's rows are scanned exactly where that is cheaper",
			p.Keys.count(), p.Keys.typicalRows)
	}

	wanted := fmt.Sprintf("the %d nearest", p.K)
	if p.Options.IsRange() {
		wanted = "every row in range"
	}
	plan := p.Settings.Plan
	if temporary {
		plan = PlanIndex
	}
	step("plan", "%s, for %s by %s on %q: %s", plan, wanted, p.Metric, p.Column, p.reason(temporary))
	switch {
	case temporary:
		step("build", "a temporary index, calibrated for recall %v; then route, scan and refine on it", p.Settings.Recall)
	case p.Settings.indexed():
		for _, s := range p.indexSteps() {
			step(s.Name, "%s", s.Text)
		}
	default:
		step("scan", "score every member exactly")
	}
	if p.Options.IsRange() && plan == PlanIndex {
		step("widen", "search again for ten times as many, and at last exactly, while a query may have more rows in range")
	}
	if p.PostFilter != nil {
		step("post", "keep the hits that are among the %d rows that pass the filter", p.PostFilter.Rows)
	}
	step("take", "fetch the selected columns of the hits")
	return text.String()
}

func (p *Plan) indexSteps() []index.Step {
	rule := p.Settings.Rule
	steps := p.index.Explain(p.scope, rule)
	if linked, hasLinks := p.index.(index.Linked); hasLinks {
		steps = slices.Insert(steps, 0, index.Step{Name: "way", Text: p.way(linked)})
	}
	if rule.Refine > 0 && rule.Walk.Probes == 0 {
		text := fmt.Sprintf("score %d candidates a query exactly, reading each vector once", p.price(rule).Candidates)
		steps = append(steps, index.Step{Name: "refine", Text: text})
	}
	if newer := p.unindexedRows(); newer > 0 {
		text := fmt.Sprintf("scan the members among the %d rows that are newer than the index", newer)
		steps = append(steps, index.Step{Name: "merge", Text: text})
	}
	return steps
}

// way says which way through a graph index was chosen, and why.
func (p *Plan) way(linked index.Linked) string {
	way := "partitions: "
	if p.Settings.Rule.Graph {
		way = "graph: "
	}
	switch {
	case p.Options.Replay != nil:
		return way + "earlier settings are replayed"
	case p.Options.Knobs.Any():
		return way + "nprobes and refine are for those"
	case !p.Snapshot.IndexesAtHand():
		return way + "the table is remote and not prewarmed, and they take few round trips"
	}
	rule, _ := p.index.Rule(p.K, p.Settings.Recall, index.Knobs{})
	ways := linked.Ways(p.scope, rule, p.K)
	if math.IsInf(ways.Walking, 1) {
		return way + "no walk is known to be cheaper for this k, recall and filter"
	}
	return fmt.Sprintf("%swalking costs about %.0f µs a query, and probing %.0f µs",
		way, ways.Walking/1000, ways.Probing/1000)
}

// reason says why the plan was chosen.
func (p *Plan) reason(temporary bool) string {
	switch {
	case temporary:
		return "with these options and this many left rows, building an index pays"
	case p.Options.Replay != nil:
		return "earlier settings are replayed"
	case p.Options.Exact:
		return "an exact search was asked for"
	case p.Domain.Rows == 0:
		return "the domain is empty"
	case p.Options.MinDistance != nil:
		return "a least distance needs an exact scan"
	case p.index == nil && p.Snapshot.Stored():
		return "no index serves this column and metric"
	case p.index == nil:
		return "plain files have no index, and building one would not pay"
	}
	rule, met := p.index.Rule(p.K, p.Settings.Recall, p.Options.Knobs)
	switch {
	case p.tooFewRows(rule):
		return "so few members are cheaper to scan than to probe for"
	case !met:
		return fmt.Sprintf("the index is not known to reach recall %v", p.Settings.Recall)
	case p.Domain.Whole():
		return "the index serves this column and metric"
	}
	return fmt.Sprintf("probing would cost about %.0f µs a query, and scanning the members %.0f µs",
		p.price(rule).Nanoseconds/1000, p.scanCost(int64(p.scope.Rows()))/1000)
}
