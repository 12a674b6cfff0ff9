package kmeans

import (
	"cmp"
	"slices"

	"github.com/adjoindb/adjoin/internal/simd"
)

// diffuseRatio is how many times the typical spread marks a cluster that straddles separate groups of rows.
const diffuseRatio = 6

// rebalance makes the moves that Lloyd's algorithm cannot. An empty cluster's centroid restarts in the cluster
// with the most squared error. A diffuse cluster, whose codes would be useless, also takes a centroid that is
// hardly missed where it was.
func (c Clusters) rebalance(rows Rows, members [][]int) {
	errors, spreads := make([]float64, len(members)), []float32{}
	for i, spread := range c.Spreads {
		if errors[i] = float64(spread) * float64(len(members[i])); spread > 0 {
			spreads = append(spreads, spread)
		}
	}
	if len(spreads) == 0 {
		return
	}
	splits := make([]int, len(members))
	split := func(donor, target int) {
		rows.Load(c.Centroids[donor], members[target][splits[target]%len(members[target])])
		splits[target]++
		errors[target] /= 2
	}
	for i := range members {
		if len(members[i]) == 0 {
			split(i, slices.Index(errors, slices.Max(errors)))
		}
	}

	slices.Sort(spreads)
	typical := spreads[len(spreads)/4]
	var diffuse, compact []int
	for i, spread := range c.Spreads {
		if spread > diffuseRatio*typical {
			diffuse = append(diffuse, i)
		} else if len(members[i]) > 0 {
			compact = append(compact, i)
		}
	}
	if len(diffuse) == 0 {
		return
	}
	slices.SortStableFunc(diffuse, func(a, b int) int { return cmp.Compare(errors[b], errors[a]) })
	needed := make([]bool, len(members)) // moved already, or taking over the rows of one that was
	for _, d := range c.donors(compact, members) {
		// Donors must be far cheaper than the error that they cure, or dense regions would lose their partitions.
		if len(diffuse) == 0 || d.cost > errors[diffuse[0]]/(4*diffuseRatio) {
			return
		}
		if !needed[d.cluster] && !needed[d.heir] {
			split(d.cluster, diffuse[0])
			needed[d.cluster], needed[d.heir], diffuse = true, true, diffuse[1:]
		}
	}
}

// donor is a cluster whose rows could go to its heir, adding cost to the squared error.
type donor struct {
	cluster, heir int
	cost          float64
}

// donors ranks the given clusters, cheapest first.
func (c Clusters) donors(clusters []int, members [][]int) (donors []donor) {
	for _, i := range clusters {
		best := donor{cluster: i, heir: -1}
		for _, j := range clusters {
			cost := float64(len(members[i])) * float64(simd.SquaredDistance(c.Centroids[i], c.Centroids[j], 1))
			if j != i && (best.heir < 0 || cost < best.cost) {
				best.heir, best.cost = j, cost
			}
		}
		if best.heir >= 0 {
			donors = append(donors, best)
		}
	}
	slices.SortStableFunc(donors, func(a, b donor) int { return cmp.Compare(a.cost, b.cost) })
	return donors
}
