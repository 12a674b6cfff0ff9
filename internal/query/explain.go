package query

import (
	"context"
	"fmt"
	"strings"
)

// Explain describes the plan in words. With a left side, it is that of a join.
func (s *Searcher) Explain(ctx context.Context, left *Left, options JoinOptions) (text string, err error) {
	if left == nil {
		return s.explain(false), nil
	}
	err = s.withJoiner(ctx, *left, options, func(j *joiner) error {
		temporary, err := j.worthIndexing()
		text = s.explain(temporary)
		return err
	})
	return text, err
}

func (s *Searcher) explain(temporary bool) string {
	var text strings.Builder
	stage := func(name, format string, args ...any) {
		fmt.Fprintf(&text, "%-8s%s\n", name, fmt.Sprintf(format, args...))
	}
	share := 100 * float64(s.domain.Rows) / float64(max(s.snap.Rows(), 1))
	stage("domain", "%d of the %d rows of %s (%.3g%%), fixed before the search", s.domain.Rows, s.snap.Rows(), s.snap.Name, share)
	if s.keys != nil {
		stage("match", "%d keys of typically %d rows; each key's rows are scanned exactly where that is cheaper", len(s.keys.ends), s.keys.typicalRows())
	}
	wanted := fmt.Sprintf("the %d nearest", s.k)
	if s.options.inRange() {
		wanted = "every row in range"
	}
	plan := s.settings.Plan
	if temporary {
		plan = PlanIndex
	}
	stage("plan", "%s, for %s by %s on %q: %s", plan, wanted, s.settings.Metric, s.column, s.reason(temporary))
	switch r := s.settings.rule; {
	case temporary:
		stage("build", "a temporary index, calibrated for recall %v; then route, scan and refine on it", s.settings.Recall)
	case s.probing:
		members := s.scope.members
		stage("route", "rank the %d partitions, skipping those without members", len(s.index.Centroids))
		if members.Filtered() {
			stage("scan", "the nearest until they hold as many members as %d hold rows, then further ones that look promising", r.Probes)
		} else {
			stage("scan", "the nearest %d, then up to %d in all that look promising", r.Probes, r.MaxProbes)
		}
		if r.Refine > 0 {
			stage("refine", "score %d candidates a query exactly, reading each vector once", r.candidates(s.index, s.k))
		}
		if newer := s.snap.RowsFrom(s.index.EndID); newer > 0 {
			stage("merge", "scan the members among the %d rows that are newer than the index", newer)
		}
	default:
		stage("scan", "score every member exactly")
	}
	if s.options.inRange() && plan == PlanIndex {
		stage("widen", "search again for ten times as many, and at last exactly, while a query may have more rows in range")
	}
	if s.post != nil {
		stage("post", "keep the hits that are among the %d rows that pass the filter", s.post.Rows)
	}
	stage("take", "fetch the selected columns of the hits")
	return text.String()
}

// reason says why the plan was chosen.
func (s *Searcher) reason(temporary bool) string {
	switch {
	case temporary:
		return "with these options and this many left rows, building an index pays"
	case s.options.Settings != nil:
		return "earlier settings are replayed"
	case s.options.Exact:
		return "an exact search was asked for"
	case s.domain.Rows == 0:
		return "the domain is empty"
	case s.options.MinDistance != nil:
		return "a least distance needs an exact scan"
	case s.index == nil && s.snap.Stored():
		return "no index serves this column and metric"
	case s.index == nil:
		return "plain files have no index, and building one would not pay"
	}
	r, met := s.options.ruleFor(s.index, s.k, s.settings.Recall)
	probe, scan := s.scope.costs(s.index, r, s.k)
	switch {
	case s.scope.members == nil:
		return "so few members are cheaper to scan than to probe for"
	case !met:
		return fmt.Sprintf("the index is not known to reach recall %v", s.settings.Recall)
	case s.domain.Whole():
		return "the index serves this column and metric"
	}
	return fmt.Sprintf("probing would cost about %.0f µs a query, and scanning the members %.0f µs", probe/1000, scan/1000)
}
