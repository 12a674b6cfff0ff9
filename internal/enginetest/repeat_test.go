package enginetest

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/adjoindb/adjoin"
)

// A snapshot keeps its last plan, which must serve no search with other options.
func TestSearchesInTurnEqualFirstOnes(t *testing.T) {
	t.Parallel()
	data := Clustered(Seeded(90), 1000, 8, 5, 1)
	f := NewFixture(t, data).Index(adjoin.IndexOptions{})
	snap := f.Latest()
	for _, options := range []adjoin.SearchOptions{
		{K: 3},
		{Recall: 0.5},
		{Exact: true},
		{Metric: adjoin.Dot},
		{Where: "id > 500"},
		{BlockRows: adjoin.NewRowSet(0)},
		{MaxDistance: new(float32(1))},
		{NProbes: 1},
		{Audit: adjoin.AuditOn},
	} {
		for _, options := range []adjoin.SearchOptions{{}, options, options, {}} {
			want := f.Search(data[:20], options)
			wantNotices := f.Notices()
			got := Must(snap.Search(t.Context(), data[:20], options))
			same := SameAnswers(got.Neighbors, want.Neighbors) && got.Stats.Settings == want.Stats.Settings
			if !same || f.Notices() != wantNotices {
				t.Errorf("a later search differs under %+v", options)
			}
		}
	}
}

func TestAResultWithoutColumnsHasTheGeneratedOnes(t *testing.T) {
	t.Parallel()
	f := NewFixture(t, Line(50))
	queries := [][]float32{{3}, nil, {40}}
	want := f.Search(queries, adjoin.SearchOptions{Select: []string{"id"}}).Rows
	bare := f.Search(queries, adjoin.SearchOptions{Select: []string{}})
	clear(bare.Neighbors[0])
	if bare.Rows.NumCols() != 3 || bare.Rows.NumRows() != 20 || bare.Stats.Rows != 20 {
		t.Fatalf("got %v", bare.Rows)
	}
	for i, column := range []int{0, 2, 3} {
		if bare.Rows.ColumnName(i) != want.ColumnName(column) || !array.Equal(bare.Rows.Column(i), want.Column(column)) {
			t.Errorf("got %v, want %v", bare.Rows, want)
		}
	}
}
