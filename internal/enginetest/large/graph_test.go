package large

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/adjoindb/adjoin"
	. "github.com/adjoindb/adjoin/internal/enginetest"
	"github.com/adjoindb/adjoin/internal/index/ivf"
)

// These tables are small, so that probing would mostly be the cheaper way.
func init() { ivf.WalkWherePossible = true }

func walked(t *testing.T, result *adjoin.Result) {
	t.Helper()
	if settings := result.Stats.Settings; settings.Way != "graph" || settings.Walk.Probes == 0 {
		t.Errorf("it did not walk: %+v", settings)
	}
}

func TestAGraphKeepsRecallAndOneAnswer(t *testing.T) {
	t.Parallel()
	EachMetric(t, func(t *testing.T, metric adjoin.Metric) {
		const rows = 6000
		data := Clustered(Seeded(70), rows+300, 64, 24, 0.7)
		queries := data[rows:]
		f := NewFixture(t, data[:rows]).Index(adjoin.IndexOptions{Kind: "graph", Metric: metric})
		oracle := f.Oracle(metric, queries)
		for _, options := range []adjoin.SearchOptions{{}, {K: 1}, {K: 17}, {K: 100}, {Recall: 0.8}, {Recall: 0.99}} {
			result := oracle.WantRecall(options)
			if metric != adjoin.Dot || options.K > 1 { // under dot, no walk may be known for the hardest targets
				walked(t, result)
			}
			f.WantOneAnswer(queries[:8], options)
		}
		for _, options := range []adjoin.SearchOptions{{K: 101}, {NProbes: 99, Refine: new(30)}} {
			if way := oracle.WantRecall(options).Stats.Settings.Way; way != "" {
				t.Errorf("%+v took the way %q", options, way)
			}
		}

		for where, allowed := range map[string]func(id int) bool{
			"id % 5 > 0":   func(id int) bool { return id%5 > 0 },
			"id % 12 < 10": func(id int) bool { return id%12 < 10 }, // which leaves out whole clusters
		} {
			walked(t, oracle.Among(allowed).WantRecall(adjoin.SearchOptions{Where: where}))
			f.WantOneAnswer(queries[:12], adjoin.SearchOptions{Where: where})
		}

		bound := f.Search(queries[:1], adjoin.SearchOptions{K: 30}).Neighbors[0][29].Distance
		inRange := f.Search(queries, adjoin.SearchOptions{MaxDistance: &bound})
		walked(t, inRange)
		if recall := oracle.RecallWithin(inRange, bound); !recall.Meets(DefaultRecall) {
			t.Errorf("a range search has a recall of %v", recall)
		}
	})
}

func TestAGraphFollowsItsTable(t *testing.T) {
	t.Parallel()
	data := Clustered(Seeded(71), 4500, 96, 24, 0.7)
	f := NewFixture(t, data[:4000]).Index(adjoin.IndexOptions{Kind: "graph"})
	live := func(int) bool { return true }
	want := func(segments int) {
		t.Helper()
		if got := f.Latest().Info().Indexes[0].Segments; got != segments {
			t.Fatalf("there are %d segments, want %d", got, segments)
		}
		walked(t, f.Oracle(adjoin.L2, data[4200:]).Among(live).WantRecall(adjoin.SearchOptions{}))
		f.Oracle(adjoin.L2, f.Vectors[4000:]).Among(live).WantRecall(adjoin.SearchOptions{K: 3})
	}
	f.Append(data[4000:4200])
	want(1)
	f.Optimize()
	want(2)
	f.Delete("id % 7 = 0")
	live = func(id int) bool { return id%7 != 0 }
	want(2)
	f.Optimize()
	want(1)
}

func TestAGraphIsAuditedAndReplayed(t *testing.T) {
	t.Parallel()
	f, like, unlike := strangers(t, adjoin.IndexOptions{Kind: "graph"})
	for _, queries := range [][][]float32{like, unlike} {
		audited := f.Oracle(adjoin.L2, queries).WantRecall(adjoin.SearchOptions{Audit: adjoin.AuditOn})
		replayed := f.Search(queries[:7], adjoin.SearchOptions{Settings: &audited.Stats.Settings})
		if !SameAnswers(replayed.Neighbors, audited.Neighbors[:7]) {
			t.Error("the replayed search differs")
		}
	}

	selfJoin := Join(t, f.Latest(), f.Latest(), adjoin.JoinOptions{ExcludeSelf: true})
	walked(t, selfJoin)
	for query, neighbors := range selfJoin.Neighbors {
		if len(neighbors) != DefaultK || slices.Contains(RowIDs(neighbors), uint64(query)) {
			t.Fatalf("row %d found %v", query, neighbors)
		}
	}

	settings := f.Search(like[:1], adjoin.SearchOptions{}).Stats.Settings
	lost := settings
	lost.Class = 0
	lost.Walk.Steps = 1
	f.Oracle(adjoin.L2, unlike).WantRecall(adjoin.SearchOptions{Settings: &lost})
	lost.Way = "Graph"
	_, err := f.Latest().Search(t.Context(), like, adjoin.SearchOptions{Settings: &lost})
	if !errors.Is(err, adjoin.ErrOption) {
		t.Errorf("an unknown way gave %v", err)
	}

	f.Index(adjoin.IndexOptions{})
	_, err = f.Latest().Search(t.Context(), like[:1], adjoin.SearchOptions{Settings: &settings})
	if err == nil || !strings.Contains(err.Error(), "another kind of index") {
		t.Errorf("a walk without links gave %v", err)
	}
}

func TestAGraphIsCalibratedOnTheQueriesThatItIsFor(t *testing.T) {
	t.Parallel()
	data := Clustered(Seeded(72), 4000, 24, 12, 1)
	unlike := Clustered(Seeded(73), 700, 24, 100, 1)
	f := NewFixture(t, data).Index(adjoin.IndexOptions{Kind: "graph", Queries: Records(0, unlike[:400])})
	walked(t, f.Oracle(adjoin.L2, unlike[400:]).WantRecall(adjoin.SearchOptions{}))
}
