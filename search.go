package adjoin

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/adjoindb/adjoin/internal/columns"
	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/search"
	"github.com/adjoindb/adjoin/internal/topk"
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
	// Audit, with AuditOn, has a search tune and measure its recall on its own queries, as a join does. Its answers then
	// depend on the batch, and it shares no work with other searches.
	Audit Audit
	// Settings, unless nil, replays those of an earlier search or join on the same version, with no retuning.
	Settings *Settings
}

// open plans a search.
func (s *Snapshot) open(ctx context.Context, o SearchOptions) (*search.Searcher, error) {
	options, err := o.unwrap()
	if err != nil {
		return nil, err
	}
	return search.Open(ctx, s.env, s.snap, options)
}

func (o SearchOptions) unwrap() (search.Options, error) {
	metric, maxDistance, err := o.bounds()
	return search.Options{
		K:           o.K,
		Column:      o.On,
		Metric:      vector.Metric(metric),
		Recall:      o.Recall,
		Exact:       o.Exact,
		Knobs:       index.Knobs{Probes: o.NProbes, MaxProbes: o.MaxNProbes, Refine: o.Refine},
		Replay:      o.Settings.unwrap(),
		Where:       o.Where,
		Params:      o.Params,
		PostFilter:  o.PostFilter,
		Allow:       o.AllowRows.unwrap(),
		Block:       o.BlockRows.unwrap(),
		MinDistance: o.MinDistance,
		MaxDistance: maxDistance,
	}, cmp.Or(err, o.Settings.check())
}

// bounds returns the metric and the greatest distance that the options ask for.
func (o SearchOptions) bounds() (Metric, *float32, error) {
	switch {
	case o.MinSimilarity == nil:
		return o.Metric, o.MaxDistance, nil
	case o.MaxDistance != nil || o.Metric != "" && o.Metric != Cosine:
		return "", nil, fault.New(ErrOption,
			"a least similarity means cosine, and takes no other metric or greatest distance")
	case !(*o.MinSimilarity >= -1 && *o.MinSimilarity <= 1):
		return "", nil, fault.New(ErrOption, "the least similarity is %v, but must be from -1 to 1", *o.MinSimilarity)
	}
	return Cosine, new(float32(1 - *o.MinSimilarity)), nil
}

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
		defer s.env.Operation()()
		unwrapped, err := options.unwrap()
		if err != nil {
			return nil, err
		}
		searcher, err := s.recent.Open(ctx, s.env, s.snap, unwrapped)
		if err != nil {
			return nil, err
		}
		ctx := searcher.Counting(ctx)
		hits, err := searcher.Search(ctx, queries, search.AuditMode(options.Audit))
		if err != nil {
			return nil, err
		}
		rows, err := s.recorder.Record(ctx, searcher, options.Select, hits)
		if err != nil {
			return nil, err
		}
		neighbors := neighborsOf(hits, int(rows.NumRows()))
		return &Result{Neighbors: neighbors, Rows: rows, Stats: wrapStats(searcher.Finish())}, nil
	})
}

// neighborsOf numbers each query's hits, of which there are so many in all.
func neighborsOf(hits [][]topk.Hit, total int) [][]Neighbor {
	all := make([]Neighbor, 0, total)
	neighbors := make([][]Neighbor, len(hits))
	for i := range hits {
		first := len(all)
		for _, hit := range hits[i] {
			all = append(all, Neighbor{RowID: hit.RowID, Distance: hit.Distance, Row: len(all)})
		}
		neighbors[i] = slices.Clip(all[first:])
	}
	return neighbors
}
