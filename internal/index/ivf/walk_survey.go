package ivf

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/index/graph"
	"github.com/adjoindb/adjoin/internal/quant"
	"github.com/adjoindb/adjoin/internal/topk"
	"github.com/adjoindb/adjoin/internal/work"
)

// The ladder of reaches has even steps, so that a tilt moves an example up by some rungs.
const (
	leastReach = -0.06
	reachStep  = 0.004
	reachRungs = 100
)

func reachAt(rung int) float32 { return leastReach + reachStep*float32(rung) }

// walkStarts is the ladder of a walk's Probes.
var walkStarts = []int{1, 2, 4, 8}

// walkSurvey learns what every walk for one k would achieve. Each example walks once from each of walkStarts, and
// pauses at each rung of reach.
type walkSurvey struct {
	index    *linked
	examples []index.Example
	k        int
	// asStrangers hides from each example its own row and the copies of that, as a real query has none.
	asStrangers bool
	// mostSteps is where a walk is given up.
	mostSteps int

	// These have an element for each example. kths has the score of its k-th neighbour.
	traits []traits
	kths   []float32
	trails []trail
}

// trail is one example's walk.
type trail struct {
	// entryRows is how many rows were scanned for its entries.
	entryRows int
	// hits has the true neighbours that it had found at each rung.
	hits [reachRungs]uint16
	// measured and scanned are as in graph.Walker at each rung, if it is paced.
	measured [reachRungs]int32
	scanned  [reachRungs]int32
}

// paced reports whether an example walks on after it has found all its neighbours, which tells what the greater reaches
// cost.
func (v *walkSurvey) paced(example int) bool {
	const fewest, mostApart = 12, 10
	return example%min(max(len(v.examples)/fewest, 1), mostApart) == 0
}

// neighborsOf returns those that count for an example, and its copies, which do not.
func (v *walkSurvey) neighborsOf(example *index.Example) (neighbors, copies []topk.Hit) {
	neighbors = example.Neighbors[example.Copies:]
	return neighbors[:min(len(neighbors), v.k)], example.Neighbors[:example.Copies]
}

// curve runs the survey. Recall must exceed a target by margin standard errors.
func (v *walkSurvey) curve(ctx context.Context, env work.Env, margin float64) (walkCurve, error) {
	v.traits = make([]traits, len(v.examples))
	v.kths = make([]float32, len(v.examples))
	v.trails = make([]trail, len(v.examples))
	var points []walkPoint
	var judge *walkJudge
	for _, probes := range walkStarts {
		if err := v.run(ctx, env, probes); err != nil {
			return walkCurve{}, err
		}
		if judge == nil {
			judge = newWalkJudge(v, margin)
		}
		points = judge.addPoints(points, probes)
	}
	return newWalkCurve(v.k, judge.pivot, points), nil
}

// run makes the trails from so many probes.
func (v *walkSurvey) run(ctx context.Context, env work.Env, probes int) error {
	x := v.index
	g, err := x.openGraph(ctx)
	if err != nil {
		return err
	}
	locate, err := x.locator(ctx)
	if err != nil {
		return err
	}
	walk := index.Walk{K: v.k, Probes: probes, Reach: reachAt(reachRungs - 1), Steps: v.mostSteps}
	pass := &index.Pass{K: v.k, Rule: index.Rule{Probes: probes, MaxProbes: probes, Refine: 1, Graph: true, Walk: walk}}
	_, err = x.eachGroup(ctx, env, queriesOf(v.examples, pass), func(p *prober, first int) error {
		defer p.walks.release()
		for i := range p.queries {
			p.orders[i].walk = walk // whatever its filter
			p.states[i].Top.Reset(entriesFor(&walk) + v.examples[first+i].Copies)
		}
		if err := p.followRules(ctx); err != nil {
			return err
		}
		for i := range p.queries {
			v.traits[first+i] = p.routes[i].traits
			v.trails[first+i].entryRows = p.routes[i].rows
			p.walks.start(p, g, i)
			if err := cmp.Or(v.trace(&p.walks.walker, locate, first+i), ctx.Err()); err != nil {
				return err
			}
		}
		return nil
	})
	return err
}

// trace takes an example, whose walk is started, up the ladder.
func (v *walkSurvey) trace(walker *graph.Walker, locate locator, number int) error {
	example, t := &v.examples[number], &v.trails[number]
	neighbors, copies := v.neighborsOf(example)
	if v.asStrangers {
		walker.Avoid(locate.position(example.Self))
		for _, hit := range copies {
			walker.Avoid(locate.position(hit.RowID))
		}
	}
	// Neighbours that do not exist, or are in no index, cannot be missed.
	wanted, farthest := 0, -infinity
	for _, hit := range neighbors {
		if locate.position(hit.RowID) != quant.NoPosition {
			wanted++
			farthest = hit.Distance
		}
	}
	scoring := v.index.scoring(example.Row)
	v.kths[number] = scoring.Of(farthest)

	found := 0
	for rung := range reachRungs {
		if found < wanted || v.paced(number) {
			if err := walker.RunTo(reachAt(rung)); err != nil {
				return err
			}
		}
		for found < min(wanted, len(walker.Hits)) && walker.Hits[found].Distance <= farthest {
			found++
		}
		t.hits[rung] = uint16(v.k - wanted + found)
		t.measured[rung] = int32(walker.Measured)
		t.scanned[rung] = int32(walker.Scanned)
	}
	return nil
}

// surveyWalks returns the curve of some examples' walks for k.
func (x *linked) surveyWalks(
	ctx context.Context, env work.Env, examples []index.Example, k int, margin float64, asStrangers bool,
) (walkCurve, error) {
	const fewestSteps, stepsPerNeighbor = 512, 16
	// Beyond so many, it would be cheaper to scan an eighth of the index.
	affordable := x.scanningCost(float64(x.Partitions())/8, float64(x.info.Rows)/8) / x.stepCost()
	v := &walkSurvey{index: x, examples: examples, k: k, asStrangers: asStrangers}
	v.mostSteps = max(fewestSteps, stepsPerNeighbor*k, int(math.Ceil(affordable)))
	return v.curve(ctx, env, margin)
}

// CalibrateWalks gives each class the curves of the examples that are in it.
func (x *linked) CalibrateWalks(ctx context.Context, env work.Env, examples []index.Example, ks []int) error {
	defer x.lastRules.Store(nil)
	if x.Classes == nil {
		return nil
	}
	byClass, err := x.byClass(ctx, env, examples)
	if err != nil {
		return err
	}
	progress := env.Stage("calibrate links", int64(len(x.Classes)*len(ks)))
	for i := range x.Classes {
		members := byClass[i+1]
		isRow := func(example index.Example) bool { return example.Self != index.NoSelf }
		if x.KeptQueries != nil && x.Classes[i].Share > 0 { // it is a class of the user's queries
			members = slices.DeleteFunc(members, isRow)
		}
		// The sampling errors of the classes partly cancel.
		margin := x.errorMargin() * math.Sqrt(float64(len(members))/float64(len(examples)))
		for _, k := range ks {
			if len(members) >= fewestInClass {
				curve, err := x.surveyWalks(ctx, env, members, k, margin, true)
				if err != nil {
					return err
				}
				x.Classes[i].Walks = append(x.Classes[i].Walks, curve)
			}
			progress(1)
		}
	}
	return nil
}
