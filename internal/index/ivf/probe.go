package ivf

import (
	"context"
	"slices"

	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/vector"
	"github.com/adjoindb/adjoin/internal/work"
)

func (x *partitioned) Candidates(
	ctx context.Context, env work.Env, queries []*index.Query, deliver func(first int, found []index.Found),
) (index.Work, error) {
	var addresses []uint32 // they may need reading, and estimates have no use for them
	if slices.ContainsFunc(queries, func(q *index.Query) bool { return q.Pass.Rule.Refine > 0 }) {
		var err error
		addresses, err = x.addressesByPosition(ctx)
		if err != nil {
			return index.Work{}, err
		}
	}
	return x.eachGroup(ctx, env, queries, func(p *prober, first int) error {
		if err := p.followRules(ctx); err != nil {
			return err
		}
		found, err := p.findings.collect(ctx, p, addresses)
		if err != nil {
			return err
		}
		deliver(first, found)
		return nil
	})
}

// followRules runs three rounds: each query's home, the rest of its rule's Probes, and the partitions within its Gap.
// A deep pass has doublings in place of the third. It leaves each query's candidates in its state.
func (p *prober) followRules(ctx context.Context) error {
	for query := range p.queries {
		if !p.orders[query].declined {
			p.enqueueHome(query)
		}
	}
	// The home goes alone, as it does most to tighten the limits, unless that would cost a round trip.
	if p.index.atHand(p.touched) {
		if err := p.scan(ctx); err != nil {
			return err
		}
	}
	if err := p.round(ctx, p.enqueueProbes); err != nil {
		return err
	}
	if err := p.round(ctx, p.enqueueGap); err != nil {
		return err
	}
	for query := range p.queries {
		if p.states[query].Top.Len() > 0 && !p.orders[query].walks() {
			kth := p.applyMargin(query)
			p.declineIfHidden(query, kth)
			p.declineIfFar(query, kth)
		}
	}
	return p.deepen(ctx)
}

func (p *prober) enqueueProbes(query int) {
	if p.orders[query].declined {
		return
	}
	p.enqueueNearest(query, p.orders[query].rule.Probes, p.queries[query].Pass.K)
	if p.routes[query].probes > 1 && p.states[query].Top.Len() > 0 && !p.orders[query].walks() {
		p.applyMargin(query)
	}
}

func (p *prober) enqueueGap(query int) {
	if p.states[query].Top.Len() == 0 || p.queries[query].Pass.Deep || p.orders[query].walks() {
		return
	}
	r := &p.routes[query]
	rule := &p.orders[query].rule
	kth := p.applyMargin(query)
	limit := gapLimit(r.origin, rule.Gap, r.reach(p.index.model, kth))
	room := r.maxProbes(rule.MaxProbes) - r.probes
	if beyond := r.outgrown(&p.index.router, kth); beyond > -infinity {
		limit = max(limit, beyond)
		room = len(r.priorities)
	}
	if p.needsPlausible(query) {
		p.enqueuePlausible(query, kth)
	}
	p.enqueueWithin(query, limit, room)
}

// marginOf returns 0 for a range search, which needs the rows beyond its k-th to tell whether it is crowded.
func (p *prober) marginOf(query int) float32 {
	if p.queries[query].Pass.Bound != nil {
		return 0
	}
	return p.orders[query].rule.Margin
}

// applyMargin drops a query's candidates that are beyond its margin, and returns the score of its k-th best row so far.
// That score can only fall, so what is kept in the end does not depend on the earlier calls.
func (p *prober) applyMargin(query int) (kth float32) {
	r := &p.routes[query]
	pass := p.queries[query].Pass
	top := &p.states[query].Top
	kth = top.Nth(pass.K)

	margin := p.marginOf(query)
	rank := max(pass.K, p.orders[query].rule.MarginRank)
	if margin > 0 && top.Len() >= rank {
		from := kth
		if rank > pass.K {
			from = top.Nth(rank)
		}
		top.Drop(from + r.margin(margin)*p.index.noise(r.home, from))
	}
	return kth
}

// crowded reports whether a query had to drop rows whose estimates are within a distance. Where its best estimate
// is a negative squared distance, that shows how far off they are, and counts as a margin.
func (p *prober) crowded(query int, distance float32) bool {
	state := &p.states[query]
	kept := state.Top.Keys()
	if len(kept) == 0 {
		return false
	}
	scoring := p.index.scoring(state.Exact)
	bound := scoring.Of(distance)
	if p.index.Metric != vector.Dot {
		bound -= min(0, slices.Min(kept).Score())
	}
	return state.Top.Limit() <= bound
}
