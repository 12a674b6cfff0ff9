package ivf

import (
	"github.com/adjoindb/adjoin/internal/index"
)

// order is what one query is to do.
type order struct {
	// rule is that of its class.
	rule index.Rule
	// walk, unless it is zero, follows that rule, which then only finds its entries.
	walk index.Walk
	// farthest is the score of its k-th best row beyond which it is unlike its class after all.
	farthest float32
	// telltale is from telltaleHidden.
	telltale int
	// These are as in index.Found.
	unlike      bool
	declined    bool
	extraMisses float32
}

func (o *order) walks() bool { return o.walk.Probes > 0 }

func (x *partitioned) orderFor(pass *index.Pass, r *route) order {
	o := x.probingOrder(pass, r)
	if pass.Rule.Graph {
		return x.walking(o, r, pass.K)
	}
	return o
}

func (x *partitioned) probingOrder(pass *index.Pass, r *route) order {
	switch {
	case pass.Deep:
		return order{rule: x.deepRule(pass), farthest: infinity}
	case pass.Rule.Class == 0:
		return order{rule: pass.Rule, farthest: infinity, unlike: x.Classes == nil && x.plainlyUnlike(&r.traits)}
	}
	number := x.classOf(&r.traits)
	o := order{farthest: infinity, unlike: number == index.UnlikeClass}
	rule := x.classRule(&pass.Rule, number, pass.K)
	if rule == nil {
		o.declined = true
		return o
	}
	o.rule = *rule
	o.telltale = x.telltaleHidden(r, pass.K)
	if !o.unlike {
		c := &x.Classes[number-1]
		o.farthest = x.farthest(c, r, pass.K)
		o.extraMisses = float32(c.Misses - 1)
	}
	return o
}

// farthest returns an order's. Among a share of the rows, the k-th is about as far as a later one among all. Where a
// filter has emptied the query's home, it may be anywhere.
func (x *partitioned) farthest(c *class, r *route, k int) float32 {
	rank := float64(k) * float64(x.info.Rows) / float64(r.masks.rows)
	for j, score := range c.Farthest {
		if float64(x.curvesOf(c)[j].K) >= rank && r.emptiness == 0 {
			return score
		}
	}
	return infinity
}

// begin readies a routed query for its order.
func (p *prober) begin(query int, o order) {
	r, state := &p.routes[query], &p.states[query]
	p.orders[query] = o
	state.Beam = o.rule.Beam
	state.Watches = o.telltale > 0
	if state.Watches {
		state.Hidden.Reset(o.telltale)
	}
	if o.declined {
		state.Top.Reset(0)
		return
	}
	if o.walks() {
		state.Top.Reset(entriesFor(&o.walk))
		return
	}
	candidates := p.index.candidates(o.rule, p.queries[query].Pass.K)
	if !p.queries[query].Pass.Deep {
		candidates = r.candidates(candidates)
	}
	state.Top.Reset(min(candidates, r.masks.rows))
}

// declineIfFar gives up on a query whose rule has found only rows that are further than any example's neighbours.
func (p *prober) declineIfFar(query int, kth float32) {
	if kth > p.orders[query].farthest {
		p.begin(query, order{unlike: true, declined: true})
	}
}
