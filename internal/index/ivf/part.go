package ivf

import (
	"math"
	"slices"

	"github.com/adjoindb/adjoin/internal/quant"
)

// part is a box and a survey's examples in it, which may become a class.
type part struct {
	box
	members []*profile
	// errors is by how many standard errors the measured recall of its rules must exceed a target.
	errors float64
	// These are as in class.
	misses   float64
	farthest []float32
	// learnt, unless its K is 0, is the part's curve for the k by which it was graded.
	learnt curve
}

// fewestInClass is the least number of examples that rules are calibrated on. The queries of a smaller part count as
// unlike.
const fewestInClass = 10

// errorMargin returns by how many standard errors the recall of all the examples must exceed a target.
func (x *partitioned) errorMargin() float64 {
	if x.info.Rows > largeRows {
		return largeErrorMargin
	}
	return errorMargin
}

func (v *survey) whole() part {
	all := part{box: everyQuery(), errors: v.index.errorMargin(), misses: 1}
	for i := range v.profiles {
		all.members = append(all.members, &v.profiles[i])
	}
	return all
}

// boundary divides queries into those whose trait is at most a value, and the rest.
type boundary struct {
	trait int
	value float32
}

// between returns the boundary between two different values of a trait.
func between(trait int, low, high float32) boundary {
	middle := float32(math.Sqrt(float64(low) * float64(high)))
	return boundary{trait: trait, value: min(middle, math.Nextafter32(high, 0))}
}

// cut returns those of the two sides of a boundary that are large enough for a class. Their sampling errors partly
// cancel, so each needs to allow for fewer.
func (p part) cut(at boundary) []part {
	below := part{box: p.box, misses: p.misses, farthest: p.farthest}
	above := below
	below.Most[at.trait] = min(p.Most[at.trait], at.value)
	above.Least[at.trait] = max(p.Least[at.trait], math.Nextafter32(at.value, infinity))
	for _, member := range p.members {
		if member.traits[at.trait] <= at.value {
			below.members = append(below.members, member)
		} else {
			above.members = append(above.members, member)
		}
	}
	var sides []part
	for _, side := range []part{below, above} {
		if len(side.members) >= fewestInClass {
			side.errors = p.errors * math.Sqrt(side.shareOf(p))
			sides = append(sides, side)
		}
	}
	return sides
}

func (p part) shareOf(whole part) float64 {
	return float64(len(p.members)) / float64(len(whole.members))
}

// sorted returns the members' values of a trait.
func (p part) sorted(trait int) []float32 {
	values := make([]float32, len(p.members))
	for i, member := range p.members {
		values[i] = member.traits[trait]
	}
	slices.Sort(values)
	return values
}

// traitScales says, for each trait, what counts as a difference. They were chosen on the tables of the recall tests, so
// that under 1% of the queries of each data set of the benchmark are unlike.
var traitScales = [traitCount]struct {
	// gap is the ratio between neighbouring values from which the examples on its sides are of different sorts.
	gap float32
	// A query's value may always be so many times below or above the examples'. One that is infinite marks a direction
	// in which queries only get easier. A few partitions may have given all the spreads and sizes, so those get more.
	below, above float64
}{
	spreadTrait:   {gap: 2, below: 1.5, above: 1.5},
	sizeTrait:     {gap: infinity, below: 2, above: 2},
	distanceTrait: {gap: infinity, below: math.Inf(1), above: 1.1},
	contrastTrait: {gap: 1.5, below: 1.1, above: math.Inf(1)},
	rivalsTrait:   {gap: 1.5, below: math.Inf(1), above: 1.3},
	placeTrait:    {gap: infinity, below: math.Inf(1), above: math.Inf(1)},
}

// widestGap finds the boundary that lies in the widest gap between the members, and returns false if there is none.
func (p part) widestGap() (at boundary, found bool) {
	widest := float32(1)
	for trait, scale := range traitScales {
		values := p.sorted(trait)
		for i := 1; i < len(values); i++ {
			if width := values[i] / values[i-1] / scale.gap; width > widest {
				widest = width
				at = between(trait, values[i-1], values[i])
				found = true
			}
		}
	}
	return at, found
}

// fenced returns the part, less where no member comes near: beyond the end of a tail by some times that one's length.
func (p part) fenced() part {
	const lengths = 1.5
	for trait, scale := range traitScales {
		values := p.sorted(trait)
		start, end := tail(values)
		p.Most[trait] = min(p.Most[trait], float32(end*max(math.Pow(end/start, lengths), scale.above)))
		slices.Reverse(values)
		start, end = tail(values)
		p.Least[trait] = max(p.Least[trait], float32(end*min(math.Pow(end/start, lengths), 1/scale.below)))
	}

	const leastSlack = 0.15 // a rule's k-th row may be a little further than the survey's
	kths := make([]float32, len(p.members))
	p.farthest = make([]float32, len(p.members[0].kths))
	for j := range p.farthest {
		for i, member := range p.members {
			kths[i] = member.kths[j]
		}
		slices.Sort(kths)
		start, end := tail(kths)
		p.farthest[j] = quant.FiniteScore(end + max(lengths*(end-start), leastSlack*math.Abs(end)))
	}
	return p
}

// tail returns where the last of some sorted values start, and where nearly all have ended. Outliers do not move these,
// as they would the last value.
func tail(sorted []float32) (start, end float64) {
	const startShare, endShare = 0.9, 0.99
	n := float64(len(sorted))
	return float64(sorted[int(startShare*n)]), float64(sorted[int(endShare*n)])
}
