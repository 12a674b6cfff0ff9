package ivf

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/adjoindb/adjoin/internal/work"
)

const (
	// Classes are looked for at this target and this k, or else the nearest that is surveyed. They serve all others too.
	splitRecall = 0.95
	splitK      = 10
	// mostSorts and mostGrades bound the two steps of a split, and so the size of the model.
	mostSorts  = 8
	mostGrades = 12
)

// split divides the survey's examples into sorts, where their traits leave a gap, and each sort into grades, where
// their recall evidently differs. It takes their curves as a whole, and returns the parts, largest first.
func (v *survey) split(ctx context.Context, env work.Env, whole []curve) (parts []part, err error) {
	if v.index.Kind == kindHNSW { // whose partitions are too large to tell queries apart
		return []part{v.whole().fenced()}, nil
	}
	j, _ := slices.BinarySearch(v.ks, splitK)
	g := grader{survey: v, j: min(j, len(v.ks)-1)}
	for _, sort := range v.whole().sorts() {
		shared := whole[g.j]
		if len(sort.members) < len(v.profiles) {
			shared, err = g.curve(ctx, env, sort)
			if err != nil {
				return nil, err
			}
		}
		grades, err := g.grades(ctx, env, g.examine(sort.fenced(), shared))
		if err != nil {
			return nil, err
		}
		parts = append(parts, grades...)
	}
	slices.SortStableFunc(parts, func(a, b part) int { return cmp.Compare(len(b.members), len(a.members)) })
	return parts, nil
}

// sorts cuts a part at every gap.
func (p part) sorts() (sorts []part) {
	const leastErrors = 1.5 // users' queries may all be of one sort, whose error no other then cancels
	for open := []part{p}; len(open) > 0; open = open[1:] {
		next := open[0]
		if at, found := next.widestGap(); found && len(sorts)+len(open) < mostSorts {
			open = append(open, next.cut(at)...)
			continue
		}
		next.errors = max(next.errors, leastErrors)
		sorts = append(sorts, next)
	}
	if len(sorts) == 0 {
		return []part{p}
	}
	return sorts
}

// grader divides sorts by what the survey found for its j-th k.
type grader struct {
	*survey
	j int
}

// graded is a part with its own curve.
type graded struct {
	part
	curve curve
	// On the two sides of sharpest, the recall under its rule differs the most evidently: by so many standard errors.
	sharpest boundary
	evidence float64
}

func (g grader) curve(ctx context.Context, env work.Env, p part) (curve, error) {
	points, err := g.points(ctx, env, p, g.j)
	return curve{K: g.ks[g.j], Points: frontier(points)}, err
}

// cost is that of a query under the part's rule, were it allowed so many times the misses of the target.
func (p graded) cost(misses float64) float64 {
	rule, _ := p.curve.reaching(allowing(splitRecall, misses))
	return rule.cost
}

// grades cuts a sort until the recall within each part, under that one's own rule, has no evident differences.
func (g grader) grades(ctx context.Context, env work.Env, sort graded) ([]part, error) {
	const leastEvidence = 3.5 // so much, because it is the sharpest of many boundaries
	grades := []graded{sort}
	for len(grades) < mostGrades {
		slices.SortStableFunc(grades, func(a, b graded) int { return cmp.Compare(b.evidence, a.evidence) })
		next := grades[0]
		if next.evidence < leastEvidence {
			break
		}
		grades = grades[1:]
		for _, side := range next.cut(next.sharpest) {
			var err error
			side.learnt, err = g.curve(ctx, env, side)
			if err != nil {
				return nil, err
			}
			grades = append(grades, g.examine(side, side.learnt))
		}
	}
	return g.shareMisses(sort, grades), nil
}

// shareMisses decides how many misses each of a sort's grades is allowed. Embeddings of text have a long tail of hard
// queries, and giving it the very recall of the rest can slow all by a fifth. So where equal recall costs more than a
// little, the dearer grades are allowed somewhat more misses, and the cheaper ones make up for those.
func (g grader) shareMisses(sort graded, grades []graded) []part {
	const (
		// Equal recall may add this share to the cost of a query, and whatever leaves it under so many nanoseconds.
		affordableShare, cheapQuery = 0.01, 10_000
		// A grade's misses go with a power of its cost. It rises by this step until the whole is affordable.
		powerStep, steps = 0.04, 15
		mostMisses       = 1.6
	)
	routing := g.index.routeCost()
	affordable := max((1+affordableShare)*(routing+sort.cost(1)), cheapQuery)
	var parts []part
	for step := range steps {
		tried, cost := tilt(sort, grades, powerStep*float64(step))
		if slices.ContainsFunc(tried, func(p part) bool { return p.misses > mostMisses }) {
			break
		}
		parts = tried
		if routing+cost <= affordable {
			break
		}
	}
	return parts
}

// tilt gives grades misses that go with a power of their costs and have a mean of 1. It returns the mean cost too.
func tilt(sort graded, grades []graded, power float64) (parts []part, cost float64) {
	const leastWeight = 0.3 // beside the dearest, as rules get dear again where they may miss next to nothing
	dearest := 0.0
	for _, grade := range grades {
		dearest = max(dearest, grade.cost(1))
	}
	var shares, misses float64
	for _, grade := range grades {
		p := grade.part
		p.misses = max(leastWeight, math.Pow(grade.cost(1)/dearest, power))
		parts = append(parts, p)
		shares += p.shareOf(sort.part)
		misses += p.shareOf(sort.part) * p.misses
	}
	for i := range parts {
		parts[i].misses /= misses / shares
		cost += parts[i].shareOf(sort.part) / shares * grades[i].cost(parts[i].misses)
	}
	return parts, cost
}

// outcome is an example's traits, and its recall under some rule.
type outcome struct {
	traits traits
	recall float64
}

// examine finds the sharpest boundary in a part, given its curve.
func (g grader) examine(some part, own curve) graded {
	p := graded{part: some, curve: own}
	k := g.ks[g.j]
	rule, _ := p.curve.reaching(splitRecall)
	outcomes := make([]outcome, len(p.members))
	var all moments
	for i, member := range p.members {
		outcomes[i] = outcome{traits: member.traits, recall: float64(g.hitsUnder(member, g.j, rule)) / float64(k)}
		all.add(outcomes[i].recall)
	}

	for trait := range traitCount {
		slices.SortStableFunc(outcomes, func(a, b outcome) int { return cmp.Compare(a.traits[trait], b.traits[trait]) })
		var below moments
		for i := range len(outcomes) - 1 {
			below.add(outcomes[i].recall)
			last, next := outcomes[i].traits[trait], outcomes[i+1].traits[trait]
			if last == next {
				continue
			}
			if errors := max(all.evidence(below, k), all.evidence(all.without(below), k)); errors > p.evidence {
				p.evidence = errors
				p.sharpest = between(trait, last, next)
			}
		}
	}
	return p
}
