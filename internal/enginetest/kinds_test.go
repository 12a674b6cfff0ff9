package enginetest

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/adjoindb/adjoin"
)

func TestEveryKindAgreesWithBruteForceAndGivesOneAnswer(t *testing.T) {
	t.Parallel()
	EachKind(t, func(t *testing.T, kind adjoin.IndexOptions) {
		EachMetric(t, func(t *testing.T, metric adjoin.Metric) {
			data := Clustered(Seeded(30), 200, 21, 11, 1)
			data[5] = nil
			data[6][0] = float32(math.NaN())
			queries := data[140:]
			options := kind
			options.Metric = metric
			f := NewFixture(t, data[:120]).Index(options).Append(data[120:140])
			oracle := f.Oracle(metric, queries)
			oracle.WantRecall(adjoin.SearchOptions{})

			blocked := adjoin.SearchOptions{BlockRows: adjoin.NewRowSet(1, 130), NProbes: 99, Refine: new(99)}
			oracle.Among(func(id int) bool { return id != 1 && id != 130 }).WantExact(blocked)

			few := slices.Concat(queries[:10], data[5:7])
			f.WantOneAnswer(few, adjoin.SearchOptions{})
			f.WantOneAnswer(few, adjoin.SearchOptions{Refine: new(0)})
			f.WantOneAnswer(few, adjoin.SearchOptions{Where: "id % 11 <> 3", NProbes: 1, MaxNProbes: 9})
		})
	})
}

func TestEveryKindOnDegenerateTables(t *testing.T) {
	t.Parallel()
	EachKind(t, func(t *testing.T, kind adjoin.IndexOptions) {
		oneDimension := Clustered(Seeded(31), 80, 1, 2, 1)
		for _, c := range []struct{ rows, queries [][]float32 }{
			{nil, Identical(1, 3)},
			{Identical(1, 3), Identical(1, 3)},
			{Identical(90, 3), Identical(1, 3)},
			{oneDimension[:40], oneDimension[40:]},
		} {
			oracle := NewFixture(t, c.rows).Index(kind).Oracle(adjoin.L2, c.queries)
			oracle.WantRecall(adjoin.SearchOptions{})
			oracle.WantExact(adjoin.SearchOptions{K: 1000, NProbes: 1})
		}
	})
}

// The last row is the nearest to both queries, but lies in the partition that only the first one probes.
func TestAQueryRanksOnlyItsOwnCandidates(t *testing.T) {
	t.Parallel()
	EachKind(t, func(t *testing.T, kind adjoin.IndexOptions) {
		const groupRows, lastRow = 50, 100
		var data [][]float32
		for _, x := range []float32{0, 100} {
			for i := range groupRows {
				offset := float32(i) / groupRows
				data = append(data, []float32{x + offset, offset})
			}
		}
		data = append(data, []float32{50, 0})
		kind.Partitions = 2
		f := NewFixture(t, data).Index(kind)
		result := f.Search([][]float32{{49, 0}, {53, 0}}, adjoin.SearchOptions{K: 1, NProbes: 1, Refine: new(300)})
		first, second := result.Neighbors[0][0], result.Neighbors[1][0]
		if first.RowID != lastRow || second.RowID == lastRow || result.Stats.VectorsRead != int64(len(data)) {
			t.Fatalf("found %v and %v with %+v", first, second, result.Stats)
		}
	})
}

func TestABatchReadsEachCandidateOnceWithinTheBudget(t *testing.T) {
	data := Generate(240, 256, func(row, d int) float64 { return float64(row % 7 * d % 5) }) // many ties
	queries := slices.Repeat(data[:1], 8)
	options := adjoin.SearchOptions{NProbes: 99, Refine: new(20)}
	for name, lean := range map[string]bool{"vectors in the index": false, "vectors in the table": true} {
		t.Run(name, func(t *testing.T) {
			f := NewFixture(t, data).Index(adjoin.IndexOptions{Lean: lean})
			batch := f.Search(queries, options)
			if stats := batch.Stats; stats.CandidateRefs != 8*200 || stats.VectorsRead != 200 {
				t.Errorf("a batch has %+v", stats)
			}

			SetMemoryBudget(t, 256<<10) // an eighth of which holds 31 vectors of 1,040 bytes
			chunked := f.Search(queries[:1], options)
			if stats := chunked.Stats; stats.ReadBatches != 7 || stats.PeakVectorBytes != 31*1040 {
				t.Errorf("a search in chunks has %+v", stats)
			}
			if !SameAnswers(batch.Neighbors[7:], chunked.Neighbors) {
				t.Error("the answers differ")
			}
		})
	}
}

func TestOneIndexForEachMetric(t *testing.T) {
	t.Parallel()
	data := Clustered(Seeded(34), 220, 8, 5, 1)
	f := NewFixture(t, data[:120]).Index(adjoin.IndexOptions{}).Index(adjoin.IndexOptions{Metric: adjoin.Dot})
	f.Index(adjoin.IndexOptions{Kind: "sq"}) // replaces the first
	if indexes := f.Latest().Info().Indexes; len(indexes) != 2 || indexes[1].Kind != "sq" {
		t.Fatalf("the indexes are %+v", indexes)
	}
	if _, err := f.Latest().Search(t.Context(), data[:1], adjoin.SearchOptions{}); !errors.Is(err, adjoin.ErrOption) {
		t.Errorf("a search without a metric gave %v", err)
	}
	for metric, want := range map[adjoin.Metric]string{adjoin.L2: "index", adjoin.Dot: "index", adjoin.Cosine: "exact"} {
		result := f.Oracle(metric, data[120:]).WantRecall(adjoin.SearchOptions{Metric: metric})
		if result.Stats.Plan != want {
			t.Errorf("%s ran as %s", metric, result.Stats.Plan)
		}
	}
}

func TestImpossibleIndexesAreRefused(t *testing.T) {
	t.Parallel()
	table := NewFixture(t, Identical(10, 8)).Open()
	for _, options := range []adjoin.IndexOptions{
		{Kind: "tree"},
		{Bits: 9},
		{Kind: "pq", Bits: 5},
		{Kind: "flat", Lean: true},
		{Kind: "graph", Lean: true},
		{Kind: "graph", Bits: 2},
		{Metric: "l1"},
	} {
		if _, err := table.Index(t.Context(), options); !errors.Is(err, adjoin.ErrOption) {
			t.Errorf("%+v gave %v", options, err)
		}
	}
}
