package ivf

import (
	"context"
	"maps"
	"slices"

	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/vector"
	"github.com/adjoindb/adjoin/internal/work"
)

// Calibrate gives the queries among the examples the first classes, so that those decide wherever they overlap the
// rows'.
func (x *partitioned) Calibrate(ctx context.Context, env work.Env, examples []index.Example, ks []int) error {
	x.Calibration = nil
	x.Classes = nil
	x.KeptQueries = nil
	var rows, queries []index.Example
	for _, example := range examples {
		if example.Self != index.NoSelf {
			rows = append(rows, example)
			continue
		}
		queries = append(queries, example)
		x.KeptQueries = append(x.KeptQueries, vector.Bytes(example.Values)...)
	}

	var curves []curve
	var classes []class
	for _, some := range [][]index.Example{queries, rows} {
		if len(some) == 0 || some[0].Scope.(*scope).masks == nil {
			continue
		}
		whole, more, err := x.learn(ctx, env, some, ks)
		if err != nil {
			return err
		}
		if curves == nil {
			curves = whole
		} else {
			more = asLater(more, whole)
		}
		classes = append(classes, more...)
	}
	x.Calibration = curves
	x.Classes = classes
	x.lastRules.Store(nil)
	return nil
}

// asLater returns classes, whose examples have the given curves as a whole, as they follow those of other examples.
func asLater(classes []class, whole []curve) []class {
	for i := range classes {
		classes[i].Share = 0
		if classes[i].Curves == nil {
			classes[i].Curves = whole
		}
	}
	return classes
}

// learn returns the curves of some examples as a whole, and their classes.
func (x *partitioned) learn(
	ctx context.Context, env work.Env, examples []index.Example, ks []int,
) (whole []curve, classes []class, err error) {
	v, release, err := x.newSurvey(ctx, examples, ks)
	if err != nil {
		return nil, nil, err
	}
	defer release()
	whole, err = v.curves(ctx, env)
	if err != nil {
		return nil, nil, err
	}
	parts, err := v.split(ctx, env, whole)
	if err != nil {
		return nil, nil, err
	}
	classes = make([]class, len(parts))
	for i, p := range parts {
		classes[i] = class{box: p.box, Share: float32(p.shareOf(v.whole())), Misses: p.misses, Farthest: p.farthest}
		if len(p.members) == len(examples) {
			break
		}
		classes[i].Curves = make([]curve, len(ks))
		if err := v.extend(ctx, env, classes[i].Curves, p); err != nil {
			return nil, nil, err
		}
	}
	return whole, classes, nil
}

func (x *partitioned) Tune(
	ctx context.Context, env work.Env, examples []index.Example, pass index.Pass, recall float64,
) (index.Rule, error) {
	class, examples, err := x.tunedExamples(ctx, env, examples, pass)
	if err != nil {
		return index.Rule{}, err
	}
	rule, _, err := x.tune(ctx, env, examples, class, pass, recall)
	return rule, err
}

// tune is Tune for the examples of one class, or of all. It also returns the rule's probingCost.
func (x *partitioned) tune(
	ctx context.Context, env work.Env, examples []index.Example, class int, pass index.Pass, recall float64,
) (rule index.Rule, cost float64, err error) {
	v, release, err := x.newSurvey(ctx, examples, []int{pass.K})
	if err != nil {
		return rule, 0, err
	}
	defer release()
	curves, err := v.curves(ctx, env)
	if err != nil || len(curves[0].Points) == 0 {
		return rule, 0, err
	}
	rule, reached := curves[0].cheapest(recall)
	if !reached {
		return index.Rule{}, 0, nil
	}
	cost = x.probingCost(rule, pass.K)
	rule.MeanProbes = pass.Rule.MeanProbes // so that the same scopes are probed as were surveyed
	rule.Class = class
	rule.Target = pass.Rule.Target
	return rule, cost, nil
}

// tunedExamples returns the class that has the most of the examples, and those, or all if the pass has no class.
func (x *partitioned) tunedExamples(
	ctx context.Context, env work.Env, examples []index.Example, pass index.Pass,
) (commonest int, members []index.Example, err error) {
	if pass.Rule.Class == 0 {
		return 0, examples, nil
	}
	byClass, err := x.byClass(ctx, env, examples)
	for _, class := range slices.Sorted(maps.Keys(byClass)) {
		if len(byClass[class]) > len(byClass[commonest]) {
			commonest = class
		}
	}
	return commonest, byClass[commonest], err
}

// byClass divides examples among their classes.
func (x *partitioned) byClass(
	ctx context.Context, env work.Env, examples []index.Example,
) (map[int][]index.Example, error) {
	classes := make([]int, len(examples))
	_, err := x.eachGroup(ctx, env, queriesOf(examples, &index.Pass{K: 1}), func(p *prober, first int) error {
		for i := range p.queries {
			classes[first+i] = x.classOf(&p.routes[i].traits)
		}
		return nil
	})
	byClass := map[int][]index.Example{}
	for i, class := range classes {
		byClass[class] = append(byClass[class], examples[i])
	}
	return byClass, err
}

// hnswBeams are the widths at which an hnsw index is surveyed. Its search finds other rows at each, so each needs a
// scan of its own.
var hnswBeams = []int{10, 14, 20, 28, 40, 64, 100, 160, 300, 640}

// curves runs the survey, and returns the curve of all its examples for each k.
func (v *survey) curves(ctx context.Context, env work.Env) ([]curve, error) {
	beams := []int{0}
	if v.index.Kind == kindHNSW {
		beams = hnswBeams
	}
	curves := make([]curve, len(v.ks))
	for _, beam := range beams {
		if err := v.run(ctx, env, beam); err != nil {
			return nil, err
		}
		if err := v.extend(ctx, env, curves, v.whole()); err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(curves, curve.needsWiderBeam) {
			break
		}
	}
	return curves, nil
}

// extend adds to each k's curve what the last run learnt of a part.
func (v *survey) extend(ctx context.Context, env work.Env, curves []curve, p part) error {
	return env.For(ctx, len(v.ks), func(_, j int) error {
		if p.learnt.K == v.ks[j] {
			curves[j] = p.learnt
			return nil
		}
		curves[j].K = v.ks[j]
		if v.beam > 0 && v.beam < v.ks[j] {
			return nil
		}
		points, err := v.points(ctx, env, p, j)
		curves[j].Points = frontier(append(curves[j].Points, points...))
		return err
	})
}

func (c curve) needsWiderBeam() bool {
	const enough = 0.995
	return len(c.Points) == 0 || c.Points[len(c.Points)-1].Recall < enough
}
