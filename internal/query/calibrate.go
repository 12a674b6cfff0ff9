package query

import (
	"cmp"
	"context"
	"slices"

	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/ivf"
	"github.com/adjoindb/adjoin/internal/store"
	"github.com/adjoindb/adjoin/internal/table"
	"github.com/adjoindb/adjoin/internal/vector"
	"github.com/adjoindb/adjoin/internal/work"
)

// calibratedKs are the neighbour counts that a stored index is calibrated for.
var calibratedKs = []int{1, 3, 10, 30, 100}

// CreateIndex builds, calibrates and commits an index.
func CreateIndex(ctx context.Context, env work.Env, snap *table.Snapshot, column string, spec ivf.Spec) (*table.Snapshot, error) {
	column, err := snap.VectorColumn(column)
	if err != nil {
		return nil, err
	}
	if spec, err = completeSpec(spec); err != nil {
		return nil, err
	}
	return snap.AddIndex(ctx, env, column, spec, func(built *table.Built) error {
		if unusable := snap.Rows() - int64(built.Rows); unusable > 0 {
			env.Notice("%s an unusable vector and will never match", plural(unusable, "row has", "rows have"))
		}
		return calibrate(ctx, env, built, calibratedKs)
	})
}

func completeSpec(spec ivf.Spec) (ivf.Spec, error) {
	spec.Metric, spec.Kind, spec.Bits = cmp.Or(spec.Metric, vector.L2), cmp.Or(spec.Kind, "rq"), cmp.Or(spec.Bits, 1)
	if spec.Partitions < 0 {
		return spec, fault.New(fault.ErrOption, "partitions cannot be negative")
	}
	if spec.Kind != "rq" || spec.Bits != 1 {
		return spec, fault.New(fault.ErrOption, "the only kind of index is rq, with 1 bit")
	}
	return spec, CheckMetric(spec.Metric)
}

// buildTemporary plans to probe an index that lasts as long as the searcher.
func (s *Searcher) buildTemporary(ctx context.Context) error {
	defer timed(&s.stats.Seconds.Build)()
	spec, err := completeSpec(ivf.Spec{Metric: s.settings.Metric})
	if err != nil {
		return err
	}
	built, err := s.snap.BuildIndex(s.counting(ctx), s.env, &store.Scratch{}, s.column, spec)
	if err != nil {
		return err
	}
	if err := calibrate(ctx, s.env, built, []int{min(s.k, slices.Max(calibratedKs))}); err != nil {
		return err
	}
	s.use(built.Index)
	s.settings.TemporaryIndex = s.index != nil
	return nil
}

// calibrate searches for the sample rows, leaving out their matches with themselves, and stores the curves.
func calibrate(ctx context.Context, env work.Env, built *table.Built, ks []int) (err error) {
	if built.Rows < 2 {
		return nil
	}
	ks = slices.Clone(ks)
	for i := range ks {
		ks[i] = min(ks[i], built.Rows-1)
	}
	ks = slices.Compact(ks)
	s := &Searcher{env: env, dim: built.Dim, index: built.Index, settings: Settings{Metric: built.Metric}}
	queries, err := s.newQueries(ctx, len(built.Sample), slices.Max(ks), func(i int) []float32 { return built.Sample[i].Values })
	if err != nil {
		return err
	}
	for _, q := range queries {
		q.self = built.Sample[q.ID].ID
	}
	if err := s.scanIndexed(ctx, queries, env.Stage("calibrate", int64(built.Rows))); err != nil {
		return err
	}
	built.Calibration, err = s.survey(ctx, queries, ks)
	return err
}

// scanIndexed offers the queries every exact vector of the index.
func (s *Searcher) scanIndexed(ctx context.Context, queries []*query, progress func(int)) error {
	var reader ivf.Reader
	scan, window := newExactScan(s.env, s.settings.Metric, s.dim, queries), max(1, 8<<20/(4*s.dim))
	values, rows, positions := make([]float32, min(window, s.index.Rows)*s.dim), []vector.Row{}, []uint32{}
	for first := 0; first < s.index.Rows; first += window {
		rows, positions = rows[:0], positions[:0]
		for i := first; i < min(first+window, s.index.Rows); i++ {
			positions = append(positions, uint32(i))
		}
		err := reader.Vectors(ctx, s.index, positions, func(row vector.Row) {
			row.Values = append(values[len(rows)*s.dim:][:0], row.Values...)
			rows = append(rows, row)
		})
		if err == nil {
			err = scan.offer(ctx, rows)
		}
		if err != nil {
			return err
		}
		progress(len(rows))
	}
	return nil
}
