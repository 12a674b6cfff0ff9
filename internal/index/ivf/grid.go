package ivf

import (
	"context"
	"math"
	"slices"

	"github.com/adjoindb/adjoin/internal/topk"
	"github.com/adjoindb/adjoin/internal/work"
)

// errorMargin is how many standard errors a rule's measured recall must exceed a target by. It also covers having
// picked the luckiest of many rules.
const errorMargin = 1.75

// An index of over largeRows rows has a wider one. An audit is mostly too dear there, so nothing else guards the
// target.
const (
	largeRows        = 1 << 20
	largeErrorMargin = 3
)

// assumedMisses is how many more a rule is taken to have than it had. A rule has about so many numbers, each of which
// may be just enough for one example, and that matters where those are few.
const assumedMisses = 3

// grid tries rules against a survey's tables for one k.
type grid struct {
	*survey
	// part has the examples to try them on, and kept is how many candidates each refine leaves those.
	part
	kept []float64
	// j is the place of k among the survey's.
	j int
	// usefulRefines is how many rungs of refines are of any use, and mostHits what the best rule finds in all.
	usefulRefines int
	mostHits      int

	// start is the rung of the Probes being tried.
	start  int
	trials []trial
	// sums is over the trials. From one rule to the next, few of those change.
	sums   trialSums
	points []point
}

// points tries rules on a part, for the j-th k.
func (v *survey) points(ctx context.Context, env work.Env, p part, j int) ([]point, error) {
	common := grid{survey: v, part: p, kept: v.meanKept(p.members, j), j: j}
	common.findSaturation()
	byStart := make([][]point, len(v.starts))
	err := env.For(ctx, len(v.starts), func(_, start int) error {
		g := common
		g.start = start
		g.tryGaps()
		byStart[start] = g.points
		return nil
	})
	return slices.Concat(byStart...), err
}

// findSaturation sets usefulRefines and mostHits.
func (g *grid) findSaturation() {
	last := len(g.cuts[g.j]) - 1
	highest := 0 // the highest rung of refines that finds more than the one below
	for _, p := range g.members {
		table := p.hits[g.j]
		for row := range slices.Chunk(table, len(g.refines)) {
			for highest < last && row[highest] < row[last] {
				highest++
			}
		}
		g.mostHits += int(table[(len(g.probes)-1)*len(g.refines)+last])
	}
	g.usefulRefines = highest + 1
}

// nextGap starts from a tiny gap, doubles it while it is small, and then raises it by small steps.
func nextGap(gap float32) float32 {
	const least, step, ratio = 1e-6, 0.002, 1.02
	return max(gap*ratio, gap+min(gap, step), least)
}

// tryGaps raises the gap until it reaches every partition or finds all that can be found.
func (g *grid) tryGaps() {
	const (
		mostGap = 1e4
		// A gap is tried only if it probes so many times as much as the last that was.
		leastGrowth = 1.05
		// MaxProbes is tried at these multiples of the mean, and without a limit.
		tightLimit, looseLimit = 2, 5
	)
	partitions := g.index.Partitions()
	lastMean := 0.0
	hits := -1 // so that one rule is tried, even where none finds anything
	g.startTrials()
	for gap := float32(0); gap < mostGap && lastMean < float64(partitions) && hits < g.mostHits; gap = nextGap(gap) {
		mean, farthest := g.widenGap(gap)
		if mean < leastGrowth*lastMean && mean < float64(partitions) {
			continue
		}
		lastMean = mean
		limits := []int{min(partitions, int(math.Ceil(tightLimit*mean))), min(partitions, int(looseLimit*mean)), partitions}
		for _, limit := range slices.Compact(limits) {
			hits = g.tryRefines(point{Probes: g.starts[g.start], MaxProbes: limit, Gap: gap, Beam: g.beam})
			if limit >= farthest {
				break
			}
		}
	}
}

// tryRefines adds a point for each useful refine of a rule that has the rest. It returns the hits of the greatest.
func (g *grid) tryRefines(rule point) int {
	g.limitProbes(rule.MaxProbes)
	n := float64(len(g.members))
	probes, rows, totals := float64(g.sums.probes), float64(g.sums.rows), g.sums.hits
	for r, total := range totals {
		sum, squares := uint32(total), total>>32
		if r > 0 && sum == uint32(totals[r-1]) {
			continue
		}
		mean := float64(sum) / n
		standardError := math.Sqrt(max(0, float64(squares)/n-mean*mean) / n)
		rule.Refine = g.refines[r]
		rule.Margin = g.cuts[g.j][r].ruleMargin()
		rule.Recall = float32((mean - g.errors*standardError - assumedMisses/n) / float64(g.ks[g.j]))
		rule.MeanProbes = float32(probes / n)
		rule.cost = g.index.probeCost(probes/n, rows/n, g.kept[r], g.beam)
		g.points = append(g.points, rule)
	}
	return int(uint32(totals[len(totals)-1]))
}

// withinGap counts the partitions that a rung of starts and a gap take in, for the j-th k. So many are known to be.
func (p *profile) withinGap(start, j int, gap float32, known int) int {
	at := &p.afterStart[start]
	limit := gapLimit(at.origin, gap, at.reach[j])
	n := max(known, at.probes)
	for n < len(p.priorities) && p.priorities[n] <= limit {
		n++
	}
	return n
}

// probed returns how many of those a rule's MaxProbes leaves.
func (p *profile) probed(start, withinGap, maxProbes int) int {
	return max(p.afterStart[start].probes, min(withinGap, p.maxProbes(maxProbes)))
}

// hitsUnder returns how many neighbours of an example one of the grid's rules finds, for the j-th k.
func (v *survey) hitsUnder(p *profile, j int, rule *point) int {
	start := slices.Index(v.starts, rule.Probes)
	probed := p.probed(start, p.withinGap(start, j, rule.Gap, 0), rule.MaxProbes)
	return int(p.hits[j][v.rungOf[probed]*len(v.refines)+slices.Index(v.refines, rule.Refine)])
}

// frontier returns the points that are the cheapest way to their recall, cheapest first.
func frontier(points []point) (kept []point) {
	var byCost topk.Sorter
	places := make([]topk.Key, len(points))
	for i := range points {
		places[i] = topk.NewKey(float32(points[i].cost), uint32(i))
	}
	for _, place := range byCost.SortKeys(places) {
		p := &points[place.Position()]
		if len(kept) == 0 || gains(p.Recall, kept[len(kept)-1].Recall) {
			kept = append(kept, *p)
		}
	}
	return kept
}

// gains reports whether a recall is enough above another to be worth a point of its own.
func gains(recall, over float32) bool {
	const leastGain = 0.02 // of the misses that are left
	return 1-recall < (1-over)*(1-leastGain)
}
