package query

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/adjoindb/adjoin/internal/ivf"
)

// errorMargin is how many standard errors a rule's measured recall must exceed a target by. It also covers
// having picked the luckiest of many rules.
const errorMargin = 1.5

type costedPoint struct {
	ivf.Point
	cost float64
}

// points tries a grid of rules for the j-th k.
func (v *survey) points(j int) (points []costedPoint) {
	partitions, reached := len(v.index.Centroids), make([]int, len(v.samples))
	for start, probes := range v.starts {
		lastMean := 0.0
		for gap := float32(0); gap < 1e4 && lastMean < float64(partitions); gap = max(gap*1.02, gap+min(gap, 0.002), 1e-6) {
			total := 0
			for i := range v.samples {
				s := &v.samples[i]
				limit := gapLimit(s.nearest[start], gap, s.reach[start][j])
				reached[i] = max(s.probed[start], sort.Search(len(s.scores), func(p int) bool { return s.scores[p] > limit }))
				total += reached[i]
			}
			mean := float64(total) / float64(len(v.samples))
			if mean < 1.05*lastMean && mean < float64(partitions) {
				continue
			}
			lastMean = mean
			for _, most := range slices.Compact([]int{min(partitions, int(math.Ceil(2*mean))), min(partitions, int(5*mean)), partitions}) {
				points = v.try(points, j, start, ivf.Probing{Probes: probes, MaxProbes: most, Gap: gap, Beam: v.beam}, reached)
			}
		}
	}
	return points
}

// frontier returns the points that are the cheapest way to their recall, cheapest first.
func frontier(points []costedPoint) (frontier []costedPoint) {
	slices.SortStableFunc(points, func(a, b costedPoint) int { return cmp.Compare(a.cost, b.cost) })
	for _, point := range points {
		const leastGain = 0.02 // of the misses that are left
		if n := len(frontier); n == 0 || 1-point.Recall < (1-frontier[n-1].Recall)*(1-leastGain) {
			frontier = append(frontier, point)
		}
	}
	return frontier
}

// try appends a rule's point for each rung of refines, given how many partitions each sample's gap reaches.
func (v *survey) try(points []costedPoint, j, start int, rule ivf.Probing, reached []int) []costedPoint {
	k, n := v.ks[j], float64(len(v.samples))
	rungs, _ := slices.BinarySearch(v.refines, (v.candidates+k-1)/k)
	sums, squares := make([]int, rungs+1), make([]int, rungs+1)
	var probes, rows float64
	for i := range v.samples {
		s := &v.samples[i]
		probed := max(s.probed[start], min(reached[i], s.mostProbes(rule.MaxProbes)))
		probes, rows = probes+float64(probed), rows+float64(s.rows[probed-1])
		for r, hits := range s.hits[j][v.rung[probed]*len(v.refines):][:len(sums)] {
			sums[r] += int(hits)
			squares[r] += int(hits) * int(hits)
		}
	}
	for r, sum := range sums {
		if r > 0 && sum == sums[r-1] {
			continue
		}
		mean := float64(sum) / n
		standardError := math.Sqrt(max(0, float64(squares[r])/n-mean*mean) / n)
		rule.Refine = v.refines[r]
		// One more miss is assumed, since a sample without any does not prove that there are none.
		point := ivf.Point{Probing: rule, Recall: float32((mean - errorMargin*standardError - 1/n) / float64(k)), MeanProbes: float32(probes / n)}
		points = append(points, costedPoint{point, probeCost(v.index.Model, probes/n, rows/n, float64(rule.Refine*k), v.beam)})
	}
	return points
}
