package ivf

import "math"

// A filter that passes nearly every row may still hide just those nearest to a query, such as the ones that a user has
// seen already. Its k nearest members are then like much later neighbours, which its rule was not calibrated for, and
// its home is no emptier than any. So the scan keeps the best of the rows that such a filter hides too.

// leastWatchedShare is the least of the index's rows that a scope has, for its hidden rows to be watched. Those of a
// sparser scope are not scored at all where its members are packed.
const leastWatchedShare = 0.75

// telltaleHidden returns how many hidden rows must be as near as a query's k-th member for it to be declined, or 0 if
// none are watched. That is more than chance would hide, and enough to matter.
func (x *partitioned) telltaleHidden(r *route, k int) int {
	const deviations, leastPerNeighbor = 3, 0.4
	share := float64(r.masks.rows) / float64(x.info.Rows)
	if !r.masks.filtered() || share < leastWatchedShare {
		return 0
	}
	byChance := float64(k) * (1 - share) / share
	return 2 + int(max(byChance+deviations*math.Sqrt(byChance/share), leastPerNeighbor*float64(k)))
}

// declineIfHidden gives up on a query whose filter hides many rows that are as near as its k-th, which has that score.
func (p *prober) declineIfHidden(query int, kth float32) {
	state := &p.states[query]
	if state.Watches && countAtMost(&state.Hidden, kth) >= p.orders[query].telltale {
		p.begin(query, order{declined: true})
	}
}
