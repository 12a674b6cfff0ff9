package large

import (
	"fmt"
	"slices"
	"testing"

	"github.com/adjoindb/adjoin"
	. "github.com/adjoindb/adjoin/internal/enginetest"
)

// filters are for rows whose cluster is id % 20, and queries that are all from cluster 0.
var filters = map[string]func(id int) bool{
	"id % 7 < 4":   func(id int) bool { return id%7 < 4 },
	"id % 7 = 0":   func(id int) bool { return id%7 == 0 },
	"id % 101 = 0": func(id int) bool { return id%101 == 0 },
	"id = 77":      func(id int) bool { return id == 77 },
	"id % 20 <> 0": func(id int) bool { return id%20 != 0 },
	"id % 20 > 9":  func(id int) bool { return id%20 > 9 },
	"id > 8900":    func(id int) bool { return id > 8900 },
}

func TestFiltersKeepRecallAndOneAnswer(t *testing.T) {
	t.Parallel()
	EachMetric(t, func(t *testing.T, metric adjoin.Metric) {
		const rows, clusters, queryCount = 9000, 20, 500
		data := Clustered(Seeded(20), rows+clusters*queryCount, 64, clusters, 0.7)
		var queries [][]float32
		for i := rows; i < len(data); i += clusters {
			queries = append(queries, data[i])
		}
		f := NewFixture(t, data[:8800]).Index(adjoin.IndexOptions{Metric: metric}).Append(data[8800:rows])
		oracle := f.Oracle(metric, queries)
		oracleOfFew := f.Oracle(metric, queries[:10])

		probed := 0
		for where, allowed := range filters {
			if oracle.Among(allowed).WantRecall(adjoin.SearchOptions{Where: where}).Stats.Plan == "index" {
				probed++
			}
			oracleOfFew.Among(allowed).WantExact(adjoin.SearchOptions{Where: where, Exact: true})
			f.WantOneAnswer(queries[:10], adjoin.SearchOptions{Where: where})
		}
		if probed < 1 || probed > 4 {
			t.Errorf("%d filters used the index; want the broad ones to, and the narrow ones to be scanned", probed)
		}
	})
}

// The rows lie in 16 distant groups. The query is in the first, and the filter passes only the last.
func TestOneProbeFindsAFarGroup(t *testing.T) {
	t.Parallel()
	for groupRows, plan := range map[int]string{4: "exact", 2500: "index"} {
		data := Generate(16*groupRows, 128, func(row, d int) float64 {
			return float64(row/groupRows*1000 + row%groupRows*d%5)
		})
		lastGroup := 15 * groupRows
		f := NewFixture(t, data).Index(adjoin.IndexOptions{Partitions: 16})
		options := adjoin.SearchOptions{K: 4, NProbes: 1, Refine: new(2), Where: fmt.Sprint("id >= ", lastGroup)}
		result := f.Search(data[:1], options)
		f.Oracle(adjoin.L2, data[:1]).Among(func(id int) bool { return id >= lastGroup }).Recall(result, options.K)
		wantPlan(t, result, plan)
		if result.Stats.PartitionsLoaded > 4 {
			t.Errorf("groups of %d rows have %+v", groupRows, result.Stats)
		}
	}
}

func TestRangeSearchFindsThePairs(t *testing.T) {
	t.Parallel()
	rows, queries := split(Clustered(Seeded(25), 6000+sampleQueries, 24, 10, 1))
	f := NewFixture(t, rows).Index(adjoin.IndexOptions{})
	oracle := f.Oracle(adjoin.L2, queries)
	for _, bound := range []float32{4.2, 5.2, 6.5, 9} {
		options := adjoin.SearchOptions{MaxDistance: &bound, Select: []string{}}
		if recall := oracle.RecallWithin(f.Search(queries, options), bound); !recall.Meets(DefaultRecall) {
			t.Errorf("within %v, recall is %v", bound, recall)
		}
		f.WantOneAnswer(queries[:12], options)
	}
}

// Estimates cannot rank near-copies, which are few rows but most of the pairs.
func TestRangeSearchFindsThePairsOfAClump(t *testing.T) {
	t.Parallel()
	rng := Seeded(26)
	data := Clustered(rng, 8000, 64, 1, 0)
	clump := data[:300]
	for _, vector := range clump[1:] {
		for d := range vector {
			vector[d] = clump[0][d] + float32(0.02*rng.NormFloat64())
		}
	}
	const bound = 0.19
	f := NewFixture(t, data).Index(adjoin.IndexOptions{})
	result := f.Search(clump, adjoin.SearchOptions{MaxDistance: new(float32(bound))})
	recall := f.Oracle(adjoin.L2, clump).RecallWithin(result, bound)
	if result.Stats.Rows < 1000 || !recall.Meets(DefaultRecall) {
		t.Errorf("found %d pairs, a recall of %v", result.Stats.Rows, recall)
	}
}

// A recommender blocks what a user has seen, which is just the rows that would be found.
func TestBlockingTheNearestRowsKeepsRecall(t *testing.T) {
	t.Parallel()
	const rows = 12_000
	// The rows span few of their dimensions, so that a query's neighbours are scattered, and yet probing pays.
	const spanned = 16
	points := Clustered(Seeded(22), rows+60, spanned, 1, 0)
	data := Generate(len(points), 8*spanned, func(row, d int) float64 { return float64(points[row][d%spanned]) })
	queries := data[rows:]
	for _, kind := range []string{"rq", "graph"} {
		f := NewFixture(t, data[:rows]).Index(adjoin.IndexOptions{Kind: kind})
		var seen []uint64
		for _, neighbors := range f.Search(queries, adjoin.SearchOptions{K: 40, Exact: true}).Neighbors {
			seen = append(seen, RowIDs(neighbors)...)
		}
		slices.Sort(seen)
		unseen := func(id int) bool {
			_, found := slices.BinarySearch(seen, uint64(id))
			return !found
		}
		options := adjoin.SearchOptions{BlockRows: adjoin.NewRowSet(seen...)}
		if plan := f.Oracle(adjoin.L2, queries).Among(unseen).WantRecall(options).Stats.Plan; plan != "index" {
			t.Errorf("the plan is %s", plan)
		}
		f.WantOneAnswer(queries[:10], options)
	}
}
