package indexing

import (
	"context"
	"math"
	"slices"

	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/store"
	"github.com/adjoindb/adjoin/internal/table"
	"github.com/adjoindb/adjoin/internal/vector"
	"github.com/adjoindb/adjoin/internal/work"

	_ "github.com/adjoindb/adjoin/internal/index/ivf" // registers its kinds, the default among them
)

// Create builds, calibrates and commits an index of the named vector column or, where none is named, the only one.
// Queries, unless nil, is a random sample of those that it is for.
func Create(
	ctx context.Context, env work.Env, snap *table.Snapshot, named string, spec index.Spec, queries [][]float32,
) (*table.Snapshot, error) {
	column, err := snap.VectorColumn(named)
	if err != nil {
		return nil, err
	}
	table.NoteRagged(env, snap.Schema, snap.Dimensions, named, column)
	spec, err = index.Complete(spec)
	if err != nil {
		return nil, err
	}
	job, err := NewJob(env, snap, column, spec)
	if err != nil {
		return nil, err
	}
	if different := withoutCopies(queries); len(different) >= fewestQueries {
		job.Queries = different[:min(len(different), mostQueries)]
	} else if queries != nil {
		env.Notice("the queries have only %d different usable vectors, and calibrating takes %d, "+
			"so the index is calibrated on its rows alone", len(different), fewestQueries)
	}
	draft, err := job.draftAll(ctx)
	if err != nil {
		return nil, err
	}
	if unusable := snap.Rows() - int64(rowsOf(draft.Written)); unusable > 0 {
		env.Notice("%s an unusable vector and will never match", work.Counted(unusable, "row has", "rows have"))
	}
	committed, err := job.finish(ctx, draft)
	if err == nil {
		suggestGraph(env, draft.Calibrated)
	}
	return committed, err
}

// suggestGraph tells the user where a graph index would be much faster than the one that was built.
func suggestGraph(env work.Env, built index.Index) {
	const muchFaster = 2
	linkable, ok := built.(index.Linkable)
	if !ok {
		return
	}
	if times, bytes := linkable.LinksGain(); times >= muchFaster {
		env.Notice("with %s, single queries would be an estimated %.0f times as fast, and the index %d MiB larger",
			fault.Option("kind").Set("graph"), math.Floor(times), bytes>>20)
	}
}

// Temporary builds an index of the default kind in scratch files, which last while it is reachable. It is calibrated
// only for k or, with wide, also for the later passes of a range search.
func Temporary(
	ctx context.Context, env work.Env, snap *table.Snapshot, column string, metric vector.Metric, k int, wide bool,
) (index.Index, error) {
	spec, err := index.Complete(index.Spec{Metric: metric})
	if err != nil {
		return nil, err
	}
	job := &Job{Env: env, Snapshot: snap, Column: column, Spec: spec, Kind: index.Default(), Objects: &store.Scratch{}}
	draft, err := job.draftAll(ctx)
	if err != nil {
		return nil, err
	}
	mostK := slices.Max(StoredKs)
	ks := []int{min(k, mostK)}
	if wide {
		ks = append(ks, mostK)
	}
	return job.Calibrate(ctx, draft, ks)
}

// TemporaryCost estimates the nanoseconds that Temporary takes, on the scale of [index.ScanCost].
func TemporaryCost(rows int64, dim int) float64 { return index.Default().BuildCost(rows, dim) }

// draftAll trains a new model, and writes every row.
func (j *Job) draftAll(ctx context.Context) (*Draft, error) {
	rows, err := j.Stage(ctx, 0, j.Snapshot.NextRowID)
	if err != nil {
		return nil, err
	}
	model, sample, err := j.Train(ctx, rows)
	if err != nil {
		return nil, err
	}
	segments, err := j.WriteSegments(ctx, model, rows)
	if err != nil {
		return nil, err
	}
	return &Draft{Model: model, Sample: sample, Written: segments}, nil
}

// finish calibrates and commits a draft. On failure it removes the draft's new files.
func (j *Job) finish(ctx context.Context, draft *Draft) (*table.Snapshot, error) {
	err := fault.Guard(func() (err error) {
		draft.Calibrated, err = j.Calibrate(ctx, draft, StoredKs)
		return err
	})
	if err != nil {
		j.Discard(ctx, draft)
		return nil, err
	}
	return j.Commit(ctx, draft)
}

func rowsOf(segments []index.Segment) (rows int) {
	for _, segment := range segments {
		rows += segment.Rows
	}
	return rows
}
