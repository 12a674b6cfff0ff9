package ivf

import (
	"math"

	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/topk"
)

// A partition is plausible for a query if it could well hold a row nearer than the k-th, even were its rows spread
// evenly in all directions. Real embeddings are far from that, and their gaps reach much further. Where rows are so,
// the gap may not: under a filter that empties the query's home, which calibration never saw, and under dot, whose
// priorities ignore spreads.

// needsPlausible reports whether a query probes the plausible partitions, beside those of its rule.
func (p *prober) needsPlausible(query int) bool {
	const emptied = 0.5
	if p.queries[query].Pass.Rule.Class == 0 { // such a rule is followed to the letter
		return false
	}
	return p.index.router.innerProduct || p.routes[query].emptiness > emptied
}

// plausibleDeviations returns by how many standard deviations a row may be nearer than the typical one of its
// partition.
// It is 3.5 for a recall of 0.95, at which one row in 4,000 is. That share follows the misses that are allowed.
func plausibleDeviations(rule *index.Rule) float64 {
	const sharePerMiss = 0.005
	return math.Sqrt2 * math.Erfcinv(2*sharePerMiss*(1-rule.Target))
}

// enqueuePlausible has a query visit those that are left, given the score of its k-th best row.
func (p *prober) enqueuePlausible(query int, kth float32) {
	x, r := p.index, &p.routes[query]
	// A row's score deviates by this times the root of its partition's spread.
	deviation := 1 / math.Sqrt(float64(x.codeDim()))
	if !x.router.innerProduct {
		deviation *= 2 * math.Sqrt(float64(max(kth, 0)+x.spreads[r.home]/2))
	}
	reach := float32(deviation * plausibleDeviations(&p.queries[query].Pass.Rule))
	kth -= r.offset
	for b, least := range r.blockLeast() {
		if !(least-reach*x.router.widest <= kth) {
			continue
		}
		for i, priority := range r.block(b) {
			partition := b*simd.BlockRows + i
			if priority < infinity && x.router.plausible(partition, priority, reach) <= kth && r.masks.size(partition) > 0 {
				r.remove(partition)
				r.probes++
				p.enqueue(query, topk.NewKey(priority, uint32(partition)))
			}
		}
	}
}

// plausible returns the score of a row that is nearer than a partition's typical one by reach times its width.
func (r *router) plausible(partition int, priority, reach float32) float32 {
	typical := priority + r.bonus[partition] + r.spread(partition)
	return typical - reach*r.widths[partition]
}
