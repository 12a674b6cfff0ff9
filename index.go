package adjoin

import (
	"cmp"
	"context"

	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/indexing"
	"github.com/adjoindb/adjoin/internal/join"
	"github.com/adjoindb/adjoin/internal/source"
	"github.com/adjoindb/adjoin/internal/table"
	"github.com/adjoindb/adjoin/internal/vector"
)

// IndexOptions configures [Table.Index]. The zero value suits most tables.
type IndexOptions struct {
	// On is the vector column. It may be empty where there is only one.
	On string
	// Metric is L2 by default.
	Metric Metric
	// Kind is "rq" (the default), "flat", "sq", "pq", "hnsw" or "graph"; docs/indexes.md compares them.
	Kind string
	// Bits is 1 to 8 for rq, and 4 or 8 for pq. The default is the least.
	Bits int
	// Lean leaves the exact vectors out of the index, and refines from the table's own files.
	Lean bool
	// Partitions is chosen from the row count by default.
	Partitions int
	// Queries, unless nil, is a sample of those that the index is for. It is calibrated on them as well as on its rows,
	// and keeps some for [Table.Optimize].
	Queries Source
	// LeftOn is their vector column. It may be empty where there is only one, or one has the table's name.
	LeftOn string
}

// Index builds and calibrates an index of the latest version's rows, in place of any on the same column and
// metric, and returns the new version. Rows that are added later are still found, by scanning them.
func (t *Table) Index(ctx context.Context, options IndexOptions) (*Snapshot, error) {
	latest, err := t.Latest(ctx)
	if err != nil {
		return nil, err
	}
	spec := index.Spec{
		Metric:     vector.Metric(options.Metric),
		Kind:       options.Kind,
		Bits:       options.Bits,
		Lean:       options.Lean,
		Partitions: options.Partitions,
	}
	return pinned(t.env, func() (*table.Snapshot, error) {
		defer t.env.Operation()()
		queries, err := latest.sampleQueries(ctx, options)
		if err != nil {
			return nil, err
		}
		return table.Write(ctx, t.store, func() (*table.Snapshot, error) {
			return indexing.Create(ctx, t.env, latest.snap, options.On, spec, queries)
		})
	})
}

// sampleQueries returns those to calibrate an index on, or nil where the options have none.
func (s *Snapshot) sampleQueries(ctx context.Context, options IndexOptions) ([][]float32, error) {
	if options.Queries == nil {
		if options.LeftOn != "" {
			return nil, fault.New(ErrOption, "%s names a column of the queries, and there are none", fault.Option("left_on"))
		}
		return nil, nil
	}
	searcher, err := s.open(ctx, SearchOptions{On: options.On, Metric: cmp.Or(options.Metric, L2), Exact: true})
	if err != nil {
		return nil, err
	}
	if searcher.Dim == 0 {
		return nil, fault.New(ErrInput, "%s has no vectors yet for the queries to find", s.snap.Name)
	}
	queries, err := source.Open(ctx, s.env, unwrapSource(options.Queries))
	if err != nil {
		return nil, err
	}
	how := join.Options{LeftColumn: options.LeftOn, AsSearch: true, Select: []string{}}
	return join.SampleVectors(ctx, searcher, queries, how, indexing.DrawnQueries)
}
