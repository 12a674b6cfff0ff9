package query

import (
	"math"

	"github.com/adjoindb/adjoin/internal/ivf"
)

// mostRefineFactor bounds widening.refine.
const mostRefineFactor = 5

// widening is how much further than its rule one query goes under a filter. Calibration sees no filters, and
// two things make neighbours harder to find under one: members are sparser than rows, and the filter may have
// emptied the query's own neighbourhood, which leaves many rows about equally far. The constants hold the recall
// target on every point of the filter benchmark.
type widening struct {
	// budget is how many members the first round must see for each of the rule's Probes.
	budget float64
	// anchor is how many members the partitions must hold before gaps start to count.
	anchor int
	// These multiply the rule's Gap, MaxProbes and Refine.
	gap, maxProbes, refine float64
}

// widen depends only on the members, and on the partition that is nearest to the query.
func widen(index *ivf.Index, members *ivf.Members, home int) widening {
	if !members.Filtered() {
		return widening{gap: 1, maxProbes: 1, refine: 1}
	}
	size, share := float64(index.Rows)/float64(len(index.Centroids)), float64(members.Rows)/float64(index.Rows)
	// Emptiness is 0 where the home partition has its share of members, or could have by chance, and 1 where it has none.
	expected := share * float64(index.Sizes[home])
	emptiness := max(0, 1-float64(members.Sizes[home])/max(expected-math.Sqrt(expected*(1-share)), 0.5))
	sparseness := -math.Log2(share)
	return widening{
		budget:    size,
		anchor:    int(size * emptiness),
		gap:       1 + 0.03*sparseness,
		maxProbes: (1 + 8*emptiness) / math.Sqrt(share),
		refine:    1 + (mostRefineFactor-1)*emptiness,
	}
}

func (w widening) mostProbes(maxProbes int) int {
	return int(min(float64(maxProbes)*w.maxProbes, math.MaxInt32))
}
