package ivf

import (
	"math"

	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/kmeans"
	"github.com/adjoindb/adjoin/internal/simd"
)

// Costs are nanoseconds for one query of a large batch, on the scale of index.ScanCost. Most have a fixed part, and
// a part for each dimension.
const (
	prepareCost, prepareCostPerValue = 1000, 5  // projecting a query and making its lookup tables
	visitCost, visitCostPerValue     = 60, 0.1  // starting on a partition
	refineCost, refineCostPerValue   = 60, 0.15 // reading and scoring a candidate
	encodeCost, encodeCostPerValue   = 300, 15  // staging, encoding and writing a row
	// tabulateCost is for each query of a survey, beyond its scan.
	tabulateCost = 5e5
)

func (x *partitioned) Price(of index.Scope, rule index.Rule, k int) index.Price {
	// A scope with one row in n of the index's makes a query probe n to this power times as many partitions.
	const sparsenessPower = 0.6
	most := x.classCandidates(&rule, k)
	price := index.Price{
		Nanoseconds:        math.Inf(1),
		Candidates:         most,
		FilteredCandidates: most * mostCandidateFactor,
		Refined:            x.refined(rule, k),
	}
	sc := of.(*scope)
	if sc.masks == nil {
		return price
	}
	sparseness := math.Pow(float64(x.info.Rows)/float64(sc.rows), sparsenessPower)
	probes := min(sc.occupied, (1+sc.emptiness)*float64(rule.MeanProbes)*sparseness)
	rows := probes * (float64(sc.rows)/sc.occupied + simd.BlockRows/2) // a partition's last block is half padding
	refined := min(widening{emptiness: sc.emptiness}.candidates(price.Refined), sc.rows)
	price.Nanoseconds = x.routeCost() + x.probeCost(probes, rows, float64(refined), rule.Beam)
	return price
}

// refined returns how many candidates an unfiltered query typically scores exactly.
func (x *partitioned) refined(rule index.Rule, k int) int {
	candidates := x.candidates(rule, k)
	if rule.Margin == 0 {
		return candidates
	}
	return (min(max(k, rule.MarginRank), x.info.Rows) + candidates) / 2 // it leaves about half of those beyond the k-th
}

// Probing and walking are compared by the mean of a query's time alone, when it waits for memory, and in a batch.
// The constants below were fitted to glosses and terms on a Zen 5.

// probingCost is for an unfiltered query that follows a rule, after routing.
func (x *partitioned) probingCost(rule index.Rule, k int) float64 {
	probes := float64(rule.MeanProbes)
	rows := probes * (float64(x.info.Rows)/float64(x.Partitions()) + simd.BlockRows/2)
	return x.scanningCost(probes, rows) + float64(x.refined(rule, k))*x.stepCost()
}

// scanningCost is for partitions that hold so many rows in all.
func (m *model) scanningCost(partitions, rows float64) float64 {
	const timesInBatch = 1.7
	return timesInBatch * m.probeCost(partitions, rows, 0, 0)
}

// stepCost is for reading and scoring one exact vector, or one node.
func (m *model) stepCost() float64 {
	const fixed, perValue = 120, 0.3
	return fixed + perValue*float64(m.Dim)
}

// routeCost is for ranking the partitions and preparing to scan them.
func (m *model) routeCost() float64 {
	dim := m.codeDim()
	return index.ScanCost(float64(m.Partitions()), dim) + prepareCost + prepareCostPerValue*float64(dim)
}

// probeCost is for scanning partitions that hold so many rows in all, and refining candidates.
func (m *model) probeCost(partitions, rows, candidates float64, beam int) float64 {
	visit := visitCost + visitCostPerValue*float64(m.codeDim())
	refine := refineCost + refineCostPerValue*float64(m.Dim)
	return partitions*visit + m.codec.Cost(partitions, rows, beam) + candidates*refine
}

func (x *partitioned) TuneCost() float64 {
	if x.Kind == kindHNSW { // it is surveyed once for each beam
		return math.Inf(1)
	}
	return tabulateCost + x.probeCost(float64(x.Partitions()), float64(x.info.Rows), 0, 0)
}

func (family) BuildCost(rows int64, dim int) float64 {
	const (
		trainingPasses = 7   // k-means costs about so many assignments of its sample
		surveyScans    = 1.2 // an exact scan for the true neighbours, and one of the codes
	)
	n := float64(rows)
	partitions := float64(defaultPartitions(int(rows)))
	assigned := n + trainingPasses*kmeans.RowsPerCentroid*partitions
	build := index.ScanCost(assigned*partitions, dim) + n*(encodeCost+encodeCostPerValue*float64(dim))
	return build + index.SampleRows*(surveyScans*index.ScanCost(n, dim)+tabulateCost)
}
