package table

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/ivf"
	"github.com/adjoindb/adjoin/internal/store"
	"github.com/adjoindb/adjoin/internal/vector"
	"github.com/adjoindb/adjoin/internal/work"
)

// Built is an index that no manifest refers to yet, and whose model is not stored.
type Built struct {
	*ivf.Index
	// Sample is rows to calibrate with.
	Sample   []vector.Row
	segments []ivf.SegmentInfo
}

// BuildIndex indexes a vector column into objects. On failure it leaves nothing there.
func (s *Snapshot) BuildIndex(ctx context.Context, env work.Env, objects store.Objects, column string, spec ivf.Spec) (*Built, error) {
	if spec.Lean {
		if err := s.checkLean(ctx, column); err != nil {
			return nil, err
		}
	}
	staged, err := ivf.Stage(s.indexInput(ctx, env, column, spec.Metric))
	if err != nil {
		return nil, err
	}
	model, sample, err := ivf.Train(ctx, env, spec, staged)
	if err != nil {
		return nil, err
	}
	built := &Built{Sample: sample}
	if built.segments, err = ivf.WriteSegments(ctx, env, objects, model, staged); err == nil {
		built.Index, err = ivf.Open(ctx, objects, model, built.segments)
	}
	if err != nil {
		discard(ctx, objects, built.names())
		return nil, err
	}
	return built, nil
}

func (b *Built) names() (names []string) {
	for _, segment := range b.segments {
		names = append(names, segment.Name)
	}
	return names
}

func (s *Snapshot) indexInput(ctx context.Context, env work.Env, column string, metric vector.Metric) ivf.Input {
	half := s.Project([]string{column}).Field(0).Type.(*arrow.ListType).Elem().ID() == arrow.FLOAT16
	input := ivf.Input{Dim: max(s.Dimensions[column], 1), Half: half}
	if s.Dimensions[column] > 0 { // else there is no vector yet, and the index covers nothing
		input.EndID = s.NextRowID
	}
	input.Rows = func(yield func([]vector.Row, error) bool) {
		reader, progress := s.Column(column), env.Stage("read", s.Rows())
		for chunk, err := range s.Chunks(ctx, 0) {
			var rows []vector.Row
			if err == nil {
				rows, err = reader.Vectors(ctx, chunk, metric)
			}
			if !yield(rows, err) || err != nil {
				return
			}
			progress(chunk.Rows())
		}
	}
	return input
}

// AddIndex builds an index, lets calibrate complete its model, and commits it in place of any with the same
// column and metric.
func (s *Snapshot) AddIndex(ctx context.Context, env work.Env, column string, spec ivf.Spec, calibrate func(*Built) error) (*Snapshot, error) {
	st, ok := s.objects.(store.Store)
	if !ok {
		return nil, fault.New(fault.ErrOption, "%s is not a table: import it first, with --in-place to avoid a copy", s.Name)
	}
	built, err := s.BuildIndex(ctx, env, st, column, spec)
	if err != nil {
		return nil, err
	}
	t := &transaction{st, built.names()}
	defer t.abort(ctx)
	if err := calibrate(built); err != nil {
		return nil, err
	}
	index := Index{Column: column, Spec: spec, PartitionCount: len(built.Centroids), Segments: built.segments}
	index.Model, err = ivf.WriteModel(ctx, st, built.Model)
	if t.written = append(t.written, index.Model.Name); err != nil {
		return nil, err
	}
	return t.commit(ctx, "index", func(next *Manifest) error {
		next.Indexes = slices.DeleteFunc(next.Indexes, func(old Index) bool { return old.Column == column && old.Metric == spec.Metric })
		next.Indexes = append(next.Indexes, index)
		return sameTable(s.Manifest, next)
	})
}
