package adjoin

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/adjoindb/adjoin/internal/columns"
	"github.com/adjoindb/adjoin/internal/query"
	"github.com/adjoindb/adjoin/internal/vector"
)

// SearchOptions says which rows to find. The zero value finds the ten nearest, with a mean recall of 0.95.
type SearchOptions struct {
	// K is how many rows each query finds.
	K int
	// On is the vector column. It may be empty where there is only one.
	On string
	// Metric is by default that of the column's index, or else L2.
	Metric Metric
	// Select lists the columns to return. Nil means all but the vectors; an empty slice means none.
	Select []string

	// Where is an SQL predicate that every row found passes; docs/predicates.md has the language.
	Where  string
	Params Params
	// PostFilter applies Where to the K nearest rows instead, so that fewer may be left.
	PostFilter bool
	// AllowRows, unless nil, has the only rows that may be found, and BlockRows those that may not.
	AllowRows, BlockRows *RowSet
	// MinDistance and MaxDistance are inclusive bounds. With MaxDistance and no K, every row in range is found.
	MinDistance, MaxDistance *float32
	// MinSimilarity S means Cosine with a MaxDistance of 1 − S.
	MinSimilarity *float64

	// Recall is the mean share of the true nearest rows to find.
	Recall float64
	// Exact scans every row, and uses no index.
	Exact bool
	// NProbes is how many partitions to scan, in place of what Recall needs. With MaxNProbes, each query
	// goes on towards that many while further partitions look promising.
	NProbes, MaxNProbes int
	// Refine times K candidates are scored exactly. With 0, distances are estimates; nil leaves it to Recall.
	Refine *int
}

func (s *Snapshot) plan(ctx context.Context, o SearchOptions, replayed *Settings) (*query.Searcher, error) {
	metric, maxDistance, err := o.bounds()
	if err != nil {
		return nil, err
	}
	return query.Plan(ctx, s.env, s.snap, query.Options{K: o.K, Column: o.On, Metric: vector.Metric(metric),
		Where: o.Where, Params: o.Params, PostFilter: o.PostFilter, Allow: o.AllowRows.unwrap(), Block: o.BlockRows.unwrap(),
		MinDistance: o.MinDistance, MaxDistance: maxDistance,
		Recall: o.Recall, Exact: o.Exact, Probes: o.NProbes, MaxProbes: o.MaxNProbes, Refine: o.Refine, Settings: replayed})
}

// Stats describes a search or join. docs/cli.md defines each field.
type Stats = query.Stats

// Settings is everything that was chosen for a search. With the table's version, it decides the answer.
type Settings = query.Settings

// Neighbor is a row that a query found.
type Neighbor struct {
	RowID    uint64
	Distance float32
	// Row is its place in [Result.Rows].
	Row int
}

// Result is the answer to [Snapshot.Search].
type Result struct {
	// Neighbors has each query's rows, by distance and then row id.
	Neighbors [][]Neighbor
	// Rows has the same rows with the columns _query, those selected, _rowid and _distance.
	Rows  arrow.RecordBatch
	Stats Stats
}

// Values returns a neighbour's columns as plain Go values: nil, bool, int64, uint64, float64, string, []byte,
// time.Time, []any or map[string]any. Other types, such as decimals, come as strings.
func (r *Result) Values(n Neighbor) map[string]any {
	values := make(map[string]any, r.Rows.NumCols())
	for i, column := range r.Rows.Columns() {
		values[r.Rows.ColumnName(i)] = columns.Value(column, n.Row)
	}
	return values
}

// Search finds the nearest rows for each query. A batch is faster than its queries one by one, and gives the
// same answers. A query that is nil, is not finite, or is zero under Cosine finds nothing.
func (s *Snapshot) Search(ctx context.Context, queries [][]float32, options SearchOptions) (*Result, error) {
	return guarded(func() (*Result, error) {
		searcher, err := s.plan(ctx, options, nil)
		if err != nil {
			return nil, err
		}
		hits, err := searcher.Search(ctx, queries)
		if err != nil {
			return nil, err
		}
		rows, err := searcher.Record(ctx, options.Select, hits)
		if err != nil {
			return nil, err
		}
		all, neighbors := make([]Neighbor, 0, rows.NumRows()), make([][]Neighbor, len(hits))
		for i := range hits {
			for _, hit := range hits[i] {
				all = append(all, Neighbor{hit.RowID, hit.Distance, len(all)})
			}
			neighbors[i] = all[len(all)-len(hits[i]) : len(all) : len(all)]
		}
		return &Result{neighbors, rows, searcher.Finish()}, nil
	})
}
