package ivf

import (
	"cmp"
	"slices"

	"github.com/adjoindb/adjoin/internal/index"
)

// walkTilts is the ladder of a walk's Tilt.
var walkTilts = []float32{0, 0.05, 0.1, 0.2, 0.4}

// walkJudge turns a survey's trails into points. A walk has a recall only if its examples as a whole have it, and no
// band of them evidently has many more misses: classes are drawn for probing, and walks may fail elsewhere.
type walkJudge struct {
	*walkSurvey
	// margin is by how many standard errors the recall must exceed a target.
	margin float64
	// pivot is the median of the k-th scores.
	pivot float32
	// bands lists examples that are next to each other in some trait, or in their k-th scores.
	bands [][]int
	// hits has each example's under the walk being judged.
	hits []float64
}

// newWalkJudge takes a survey that has run once.
func newWalkJudge(v *walkSurvey, margin float64) *walkJudge {
	j := &walkJudge{walkSurvey: v, margin: margin, hits: make([]float64, len(v.examples))}
	j.pivot = slices.Sorted(slices.Values(v.kths))[len(v.kths)/2]
	j.addBands(func(example int) float32 { return v.kths[example] })
	for trait := range traitCount {
		j.addBands(func(example int) float32 { return v.traits[example][trait] })
	}
	return j
}

// addBands cuts the examples, in the order of a value, into fifths and into twentieths.
func (j *walkJudge) addBands(value func(example int) float32) {
	ordered := make([]int, len(j.examples))
	for i := range ordered {
		ordered[i] = i
	}
	slices.SortStableFunc(ordered, func(a, b int) int { return cmp.Compare(value(a), value(b)) })
	for _, count := range []int{5, 20} {
		if len(ordered) < count*fewestInClass {
			return
		}
		for band := range count {
			j.bands = append(j.bands, ordered[band*len(ordered)/count:(band+1)*len(ordered)/count])
		}
	}
}

// addPoints appends one for each tilt and reach, from the trails of so many probes.
func (j *walkJudge) addPoints(points []walkPoint, probes int) []walkPoint {
	raised := make([]int, len(j.examples))
	for _, tilt := range walkTilts {
		walk := index.Walk{Tilt: tilt, Pivot: j.pivot}
		for i, kth := range j.kths {
			raised[i] = int(walk.ExtraReach(kth) / reachStep)
		}
		best := -infinity
		for rung := range reachRungs - slices.Max(raised) {
			p := walkPoint{probes: probes, reach: reachAt(rung), tilt: tilt, steps: j.mostSteps}
			p.recall = j.recallAt(rung, raised, best)
			if gains(p.recall, best) {
				p.cost = j.costAt(rung, raised, probes)
				points = append(points, p)
				best = p.recall
			}
		}
		if j.index.router.innerProduct { // scores may be negative, so a walk has no tilt
			break
		}
	}
	return points
}

// recallAt returns the recall where each example goes to a rung, and so many rungs beyond it. It stops looking at
// bands once the recall is too low to be a gain over another.
func (j *walkJudge) recallAt(rung int, raised []int, other float32) float32 {
	var all moments
	for i := range j.trails {
		j.hits[i] = float64(j.trails[i].hits[rung+raised[i]])
		all.add(j.hits[i])
	}
	k := float64(j.k)
	recall := float32((all.mean() - j.margin*all.standardError() - assumedMisses/all.count) / k)
	for _, band := range j.bands {
		if !gains(recall, other) {
			break
		}
		recall = min(recall, float32(1-j.bandMisses(band)/k))
	}
	return recall
}

// costAt is recallAt for the nanoseconds, from so many probes.
func (j *walkJudge) costAt(rung int, raised []int, probes int) float32 {
	var steps, rows moments
	for i := range j.trails {
		t, at := &j.trails[i], rung+raised[i]
		rows.add(float64(t.entryRows))
		if j.paced(i) {
			steps.add(float64(t.measured[at] + t.scanned[at]))
		}
	}
	return float32(j.index.scanningCost(float64(probes), rows.mean()) + steps.mean()*j.index.stepCost())
}

// bandMisses returns the least misses that a target must allow for a band to be within its bounds.
func (j *walkJudge) bandMisses(band []int) float64 {
	const (
		mostTimes = 1.4 // the misses of the target that a band may have: 0.93 for 0.95
		evident   = 2   // standard margin, since there are many bands
	)
	var m moments
	for _, i := range band {
		m.add(j.hits[i])
	}
	return (float64(j.k) - m.mean() - evident*m.standardError()) / mostTimes
}
