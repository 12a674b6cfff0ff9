package ivf

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/quant"
	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/vector"
	"github.com/adjoindb/adjoin/internal/work"
)

// The rows are float16, from subnormals to 1,000, with gaps in their ids that leave one segment empty.
func TestSegmentsKeepEveryRow(t *testing.T) {
	const dim, segmentIDs, halfThousand = 5, 300, 0x63d0
	rng := rand.New(rand.NewPCG(1, 2))
	var rows []vector.Row
	for id := uint64(0); id < 1000; id += 2 {
		halves, values := make([]uint16, dim), make([]float32, dim)
		for d := range halves {
			halves[d] = uint16(rng.IntN(halfThousand) | rng.IntN(2)<<15)
		}
		simd.HalfToFloat(values, halves)
		if row, _ := vector.L2.Row(id, values); id/segmentIDs != 1 {
			rows = append(rows, row)
		}
	}
	x := build(t, index.Spec{Partitions: 9}, rows, true, segmentIDs)
	locate, err := x.locator(t.Context())
	check(t, err)
	if len(x.segments) != 4 || x.info.Rows != len(rows) || locate.position(1) != quant.NoPosition {
		t.Fatalf("%d segments hold %d rows", len(x.segments), x.info.Rows)
	}
	for _, want := range rows {
		at := locate.position(want.ID)
		var got vector.Row
		check(t, x.Vectors().Each(t.Context(), []uint32{at}, 1, func(row vector.Row) {
			got = vector.Row{ID: row.ID, Values: slices.Clone(row.Values)}
		}))
		var listed uint64
		check(t, new(partitionReader).each(t.Context(), x, []int32{x.partitionAt(at)}, false, func(p piece) error {
			if at >= p.codes.First && at < p.end() {
				listed = p.rowID(at)
			}
			return nil
		}))
		if got.ID != want.ID || listed != want.ID || !slices.Equal(got.Values, want.Values) {
			t.Fatalf("row %d came back as %v, listed as %d", want.ID, got, listed)
		}
	}
}

func TestLazyMasksFindWhatEagerOnesDo(t *testing.T) {
	rows := randomRows(1, 3*mostEager, 4)
	x := build(t, index.Spec{Partitions: 20, Lean: true}, rows, false, 5000)
	var ids []uint64
	bitmap := make([]uint64, len(rows)/64+1)
	for _, row := range rows {
		if row.Values[0] > 0 {
			ids = append(ids, row.ID)
			bitmap[row.ID/64] |= 1 << (row.ID % 64)
		}
	}
	scopes, err := x.Scopes(t.Context(), work.Env{}, []index.Selection{
		{IDs: slices.Values(ids)},
		{IDs: slices.Values(ids), Bitmap: bitmap, Count: len(ids)},
	})
	check(t, err)
	if scopes[0].(*scope).masks.lazy != nil || scopes[1].(*scope).masks.lazy == nil {
		t.Fatal("the scopes are not one eager and one lazy")
	}
	pass := index.Pass{K: 5, Rule: index.Rule{Probes: 2, MaxProbes: 8, Gap: 0.5, Refine: 4}}
	eager := find(t, x, scopes[0], rows[:50], pass)
	if lazy := find(t, x, scopes[1], rows[:50], pass); !reflect.DeepEqual(eager, lazy) {
		t.Error("the two find different candidates")
	}
	for _, found := range eager {
		outside := func(id uint32) bool { return rows[id].Values[0] <= 0 } // a lean index's addresses are row ids
		if len(found.Addresses) < pass.K || slices.ContainsFunc(found.Addresses, outside) {
			t.Fatalf("the candidates %v are too few, or outside the scope", found.Addresses)
		}
	}
}

func TestEstimatesNameTheirRows(t *testing.T) {
	rows := randomRows(2, 600, 8)
	x := build(t, index.Spec{Kind: kindFlat, Partitions: 6}, rows, false, 250)
	queries := randomRows(3, 20, 8)
	pass := index.Pass{K: 4, Rule: index.Rule{Probes: 6, MaxProbes: 6}}
	for i, found := range find(t, x, x.Whole(), queries, pass) {
		squares := map[uint64]float64{}
		for _, hit := range found.Hits {
			squares[hit.RowID] = float64(hit.Distance * hit.Distance)
		}
		for _, want := range nearest(queries[i], rows, pass.K) {
			if math.Abs(squares[want.RowID]-float64(want.Distance)) > 1e-4 {
				t.Fatalf("query %d found %v, and not %v", i, found.Hits, want)
			}
		}
	}
}

// A survey runs no rule, so each point of its curve is a prediction. It must never promise more than the rule does.
func TestRulesReachTheRecallThatTheirSurveyPredicted(t *testing.T) {
	const k, dim = 10, 16
	rows, queries := randomRows(4, 2000, dim), randomRows(5, 150, dim)
	x := build(t, index.Spec{Partitions: 32, Lean: true}, rows, false, 0)
	examples := make([]index.Example, len(queries))
	for i, row := range queries {
		query := index.Query{Row: row, Self: index.NoSelf, Scope: x.Whole()}
		examples[i] = index.Example{Query: query, Neighbors: nearest(row, rows, k)}
	}
	check(t, x.Calibrate(t.Context(), work.Env{}, examples, []int{k}))

	for _, target := range []float64{0.5, 0.8, 0.95, 0.99} {
		rule, reached := x.Rule(k, target, index.Knobs{})
		hits := 0
		for i, found := range find(t, x, x.Whole(), queries, index.Pass{K: k, Rule: rule}) {
			for _, want := range examples[i].Neighbors {
				if slices.Contains(found.Addresses, uint32(want.RowID)) {
					hits++
				}
			}
		}
		// Far above its target, a rule would be dearer than it need be.
		recall := float64(hits) / float64(k*len(queries))
		if !reached || recall < target || recall > target+0.1 {
			t.Errorf("for %v, %+v reaches %.3f", target, rule, recall)
		}
	}
}

// These are the figures of docs/architecture.md, "An example".
func TestTheWorkedExample(t *testing.T) {
	m := &model{Spec: index.Spec{Metric: vector.L2}, Variance: 1, Error: 0.4, spreads: []float32{0.4}}
	r := route{origin: 0.48, contrast: 0.8, widening: widening{gapFactor: 1}}
	const kth, gap, margin = 0.25, 0.5, 0.3
	limit := gapLimit(r.origin, gap, r.reach(m, kth))
	dropped := kth + r.margin(margin)*m.noise(0, kth)
	if math.Abs(float64(limit)-0.68) > 0.005 || math.Abs(float64(dropped)-0.345) > 0.005 {
		t.Fatalf("it probes up to %v, and drops beyond %v", limit, dropped)
	}
}
