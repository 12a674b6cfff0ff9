package ivf

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/store"
	"github.com/adjoindb/adjoin/internal/topk"
	"github.com/adjoindb/adjoin/internal/vector"
	"github.com/adjoindb/adjoin/internal/work"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// randomRows returns rows with the ids from 0, whose values are from the standard normal distribution.
func randomRows(seed uint64, n, dim int) []vector.Row {
	rng := rand.New(rand.NewPCG(seed, 1))
	rows := make([]vector.Row, n)
	for i := range rows {
		values := make([]float32, dim)
		for d := range values {
			values[d] = float32(rng.NormFloat64())
		}
		rows[i], _ = vector.L2.Row(uint64(i), values)
	}
	return rows
}

// build indexes the rows, whose ids rise, in segments of so many ids. The model goes through its file.
func build(t *testing.T, spec index.Spec, rows []vector.Row, half bool, segmentIDs uint64) *partitioned {
	t.Helper()
	ctx, objects := t.Context(), store.Local(t.TempDir())
	spec, err := index.Complete(spec)
	check(t, err)
	staged, err := index.Stage(index.Input{
		Records:    index.Records{Dim: len(rows[0].Values), Half: half},
		EndID:      rows[len(rows)-1].ID + 1,
		SegmentIDs: segmentIDs,
		Rows:       func(yield func([]vector.Row, error) bool) { yield(rows, nil) },
	})
	check(t, err)
	trained, _, err := family{}.Train(ctx, work.Env{}, spec, staged)
	check(t, err)
	segments, err := trained.WriteSegments(ctx, work.Env{}, objects, staged)
	check(t, err)
	data, err := trained.Marshal() // JSON would refuse a variance that is not finite
	check(t, err)
	opened, err := family{}.Open(ctx, objects, func() (index.Model, error) { return family{}.Unmarshal(data) }, segments)
	check(t, err)
	return opened.(*partitioned)
}

// find returns what the index finds for each vector, with the addresses in order.
func find(t *testing.T, x *partitioned, sc index.Scope, vectors []vector.Row, pass index.Pass) []index.Found {
	t.Helper()
	queries := make([]*index.Query, len(vectors))
	for i, row := range vectors {
		queries[i] = &index.Query{Row: row, Self: index.NoSelf, Scope: sc, Pass: &pass}
	}
	all := make([]index.Found, len(queries))
	_, err := x.Candidates(t.Context(), work.Env{}, queries, func(first int, group []index.Found) {
		for i, found := range group {
			found.Addresses = slices.Sorted(slices.Values(found.Addresses))
			found.Hits = slices.Clone(found.Hits)
			all[first+i] = found
		}
	})
	check(t, err)
	return all
}

// nearest returns the k nearest rows, by brute force in float64.
func nearest(query vector.Row, rows []vector.Row, k int) []topk.Hit {
	hits := make([]topk.Hit, len(rows))
	for i, row := range rows {
		var square float64
		for d, value := range row.Values {
			square += float64(value-query.Values[d]) * float64(value-query.Values[d])
		}
		hits[i] = topk.Hit{RowID: row.ID, Distance: float32(square)}
	}
	slices.SortFunc(hits, func(a, b topk.Hit) int { return cmp.Compare(a.Distance, b.Distance) })
	return hits[:k]
}
