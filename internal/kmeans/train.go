package kmeans

import (
	"context"
	"math"

	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/work"
)

const (
	// RowsPerCentroid is how large a training sample is worth its time.
	RowsPerCentroid = 128
	localPasses     = 6
	globalPasses    = 5
)

// Clusters is centroids, and the mean squared distance of each one's rows from it.
type Clusters struct {
	Centroids [][]float32
	Spreads   []float32
}

// Loose reports whether nearly all clusters are so wide that a rough product's error is lost in their spread.
func (c Clusters) Loose() bool {
	const leastRatio, tightShare = 100, 20
	tight := 0
	for i, centroid := range c.Centroids {
		if !(c.Spreads[i] > leastRatio*simd.RoughError(centroid)) {
			tight++
		}
	}
	return tight*tightShare <= len(c.Centroids)
}

// Train returns at most k centroids for rows, which must be in random order. It clusters coarsely, then within
// each coarse cluster, and only then makes a few passes with all the centroids. Each is nearest to some row.
func Train(ctx context.Context, env work.Env, rows Rows, k int) (Clusters, error) {
	progress := env.Stage("train", int64(globalPasses*rows.Len))
	head := rows
	coarseCount := int(math.Ceil(math.Sqrt(float64(k))))
	head.Len = min(rows.Len, 4*RowsPerCentroid*coarseCount)
	coarse, err := improve(ctx, env, head, firstRows(head, coarseCount), localPasses, ignore)
	if err != nil {
		return Clusters{}, err
	}
	members, err := Assign(ctx, env, rows, coarse.Centroids, coarse.Loose(), ignore)
	if err != nil {
		return Clusters{}, err
	}
	shares, fine := apportion(members, k), make([]Clusters, len(members))
	err = env.For(ctx, len(members), func(_, c int) (err error) {
		cluster := rows.Subset(members[c])
		fine[c], err = improve(ctx, work.Env{Threads: 1}, cluster, firstRows(cluster, shares[c]), localPasses, ignore)
		return err
	})
	if err != nil {
		return Clusters{}, err
	}
	var all Clusters
	for _, part := range fine {
		all = Clusters{append(all.Centroids, part.Centroids...), append(all.Spreads, part.Spreads...)}
	}
	return improve(ctx, env, rows, all, globalPasses, progress)
}

func ignore(int) {}

func firstRows(rows Rows, k int) Clusters {
	centroids := NewVectors(min(k, rows.Len), rows.Dim)
	for i, centroid := range centroids {
		rows.Load(centroid, i)
	}
	return Clusters{centroids, make([]float32, len(centroids))}
}

// apportion shares k centroids among clusters by their sizes.
func apportion(members [][]int, k int) []int {
	shares := make([]int, len(members))
	for range k {
		neediest, most := 0, 0.0
		for c, rows := range members {
			if need := float64(len(rows)) / (float64(shares[c]) + 1e-9); need > most {
				neediest, most = c, need
			}
		}
		shares[neediest]++
	}
	return shares
}

// improve runs Lloyd's algorithm, and drops the clusters that end up empty.
func improve(ctx context.Context, env work.Env, rows Rows, all Clusters, passes int, progress func(int)) (Clusters, error) {
	centroids := all.Centroids
	if len(centroids) == 0 {
		return Clusters{}, nil
	}
	for pass := 1; ; pass++ {
		members, err := Assign(ctx, env, rows, centroids, all.Loose(), progress)
		if err != nil {
			return Clusters{}, err
		}
		err = env.For(ctx, len(centroids), func(_, c int) error {
			all.Spreads[c] = Mean(centroids[c], rows.Subset(members[c]))
			return nil
		})
		if err != nil || pass == passes {
			return all.used(members), err
		}
		all.rebalance(rows, members)
	}
}

func (c Clusters) used(members [][]int) (used Clusters) {
	for i, centroid := range c.Centroids {
		if len(members[i]) > 0 {
			used = Clusters{append(used.Centroids, centroid), append(used.Spreads, c.Spreads[i])}
		}
	}
	return used
}
