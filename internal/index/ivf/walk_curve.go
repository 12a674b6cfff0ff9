package ivf

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/vector"
)

// walkCurve lists, for one k, the walks that no cheaper one matches, cheapest first. It is stored in the model.
type walkCurve struct {
	K     int     `json:"k"`
	Pivot float32 `json:"pivot"`
	// Points has walkPointFloats float32 for each.
	Points []byte `json:"points"`
}

// walkPoint is a walk, with the fields of index.Walk, and what it achieved on some examples.
type walkPoint struct {
	probes int
	reach  float32
	tilt   float32
	steps  int
	// recall is a lower confidence bound, and cost is in nanoseconds.
	recall float32
	cost   float32
}

const walkPointFloats = 6

// newWalkCurve keeps the points that are the cheapest way to their recall.
func newWalkCurve(k int, pivot float32, points []walkPoint) walkCurve {
	slices.SortStableFunc(points, func(a, b walkPoint) int { return cmp.Compare(a.cost, b.cost) })
	var floats []float32
	best := float32(math.Inf(-1))
	for _, p := range points {
		if gains(p.recall, best) {
			floats = append(floats, float32(p.probes), p.reach, p.tilt, float32(p.steps), p.recall, p.cost)
			best = p.recall
		}
	}
	return walkCurve{K: k, Pivot: pivot, Points: vector.Bytes(floats)}
}

func (c *walkCurve) point(i int) walkPoint {
	f := vector.View[float32](c.Points)[i*walkPointFloats:]
	return walkPoint{probes: int(f[0]), reach: f[1], tilt: f[2], steps: int(f[3]), recall: f[4], cost: f[5]}
}

// cheapest returns the first walk that reached a recall, and its nanoseconds, which are +Inf if none did.
func (c *walkCurve) cheapest(recall float64) (index.Walk, float64) {
	points := len(c.Points) / (4 * walkPointFloats)
	i := sort.Search(points, func(i int) bool { return float64(c.point(i).recall) >= recall })
	if i == points {
		return index.Walk{}, math.Inf(1)
	}
	p := c.point(i)
	walk := index.Walk{K: c.K, Probes: p.probes, Reach: p.reach, Tilt: p.tilt, Pivot: c.Pivot, Steps: p.steps}
	return walk, float64(p.cost)
}

// cheapestWalk is cheapest on the first of some curves that is for at least k neighbours.
func cheapestWalk(curves []walkCurve, k int, recall float64) (index.Walk, float64) {
	for i := range curves {
		if curves[i].K >= k {
			return curves[i].cheapest(recall)
		}
	}
	return index.Walk{}, math.Inf(1)
}
