// Package indexing builds indexes of a snapshot's rows, of any kind, and decides when to extend, merge or retrain them.
//
// A build has four steps: [Job.Train], [Job.WriteSegments], [Job.Calibrate] and [Job.Commit]. What passes between them
// can be stored, so different processes may run them, and several may each write the segments of some row ids.
// [Create], [Optimize] and [Temporary] run them in one.
package indexing

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/manifest"
	"github.com/adjoindb/adjoin/internal/store"
	"github.com/adjoindb/adjoin/internal/table"
	"github.com/adjoindb/adjoin/internal/vector"
	"github.com/adjoindb/adjoin/internal/work"
)

// Job is the index to build. It holds no state of the build.
type Job struct {
	Env      work.Env
	Snapshot *table.Snapshot
	Column   string
	Spec     index.Spec
	Kind     index.Kind
	// Queries is a sample of those that the index is for, if the user has any.
	Queries [][]float32
	// Objects is where its files go.
	Objects store.Objects
}

// NewJob is for an index that the snapshot's table will store. The spec is complete.
func NewJob(env work.Env, snap *table.Snapshot, column string, spec index.Spec) (*Job, error) {
	objects, err := snap.IndexStore()
	if err != nil {
		return nil, err
	}
	kind, err := index.KindOf(spec)
	if err != nil {
		return nil, err
	}
	return &Job{Env: env, Snapshot: snap, Column: column, Spec: spec, Kind: kind, Objects: objects}, nil
}

// Stage reads the usable rows from firstID up to endID, for Train and WriteSegments.
func (j *Job) Stage(ctx context.Context, firstID, endID uint64) (*index.Staged, error) {
	snap := j.Snapshot
	if j.Spec.Lean {
		if err := snap.CheckLean(ctx, j.Column); err != nil {
			return nil, err
		}
	}
	dim := snap.Dimensions[j.Column]
	if dim <= 0 {
		endID = 0 // there is no vector yet, so the index covers nothing
	}
	list := snap.Project([]string{j.Column}).Field(0).Type.(arrow.ListLikeType)
	return index.Stage(index.Input{
		Records: index.Records{Dim: max(dim, 1), Half: list.Elem().ID() == arrow.FLOAT16},
		FirstID: firstID,
		EndID:   endID,
		Rows: func(yield func([]vector.Row, error) bool) {
			if err := j.eachChunk(ctx, firstID, endID, func(rows []vector.Row) bool { return yield(rows, nil) }); err != nil {
				yield(nil, err)
			}
		},
	})
}

// eachChunk passes the usable rows from firstID up to endID to use, until that returns false.
func (j *Job) eachChunk(ctx context.Context, firstID, endID uint64, use func([]vector.Row) bool) error {
	live := j.Snapshot.All()
	reader := j.Snapshot.Column(j.Column, live)
	progress := j.Env.Stage("read", live.Count(firstID, endID))
	for chunk, err := range j.Snapshot.Chunks(ctx, firstID) {
		if err != nil || chunk.RowID(0) >= endID {
			return err
		}
		if !live.Touches(chunk) {
			continue
		}
		rows, err := reader.Vectors(ctx, chunk, j.Spec.Metric)
		if err != nil {
			return err
		}
		rows = slices.DeleteFunc(rows, func(row vector.Row) bool {
			return row.ID < firstID || row.ID >= endID || !live.Has(row.ID)
		})
		if !use(rows) {
			break
		}
		progress(len(rows))
	}
	return nil
}

// Train fits a model to staged rows. It also returns rows to calibrate with.
func (j *Job) Train(ctx context.Context, rows *index.Staged) (index.Model, []vector.Row, error) {
	return j.Kind.Train(ctx, j.Env, j.Spec, rows)
}

// WriteSegments stores staged rows. On failure it leaves nothing stored.
func (j *Job) WriteSegments(ctx context.Context, model index.Model, rows *index.Staged) ([]index.Segment, error) {
	segments, err := model.WriteSegments(ctx, j.Env, j.Objects, rows)
	if err != nil {
		j.Discard(ctx, &Draft{Written: segments})
		return nil, err
	}
	return segments, nil
}

// Discard removes the new files of a draft that will not be committed.
func (j *Job) Discard(ctx context.Context, draft *Draft) {
	for _, name := range draft.newFiles() {
		_ = j.Objects.Delete(context.WithoutCancel(ctx), name) // what stays is only garbage, for vacuum
	}
}

// Draft is an index that no manifest refers to yet, and whose model is not stored.
type Draft struct {
	Model index.Model
	// Sample is rows to calibrate with.
	Sample []vector.Row
	// Updated, unless nil, is the stored index that it succeeds, and Kept the segments that it takes from that.
	Updated *manifest.Index
	Kept    []index.Segment
	// Written is its new segments, which follow those in order of row id.
	Written []index.Segment
	// Links is set by Calibrate, in a kind that has any.
	Links *index.Links
	// Calibrated is the draft as an open index, once it is ready to commit.
	Calibrated index.Index
}

// newFiles names what was stored for the draft.
func (d *Draft) newFiles() (names []string) {
	for _, segment := range d.Written {
		names = append(names, segment.Name)
	}
	if d.Links != nil {
		names = append(names, d.Links.Name)
	}
	return names
}

func (d *Draft) segments() []index.Segment { return slices.Concat(d.Kept, d.Written) }

// Commit stores a calibrated draft's model, and commits the index in place of any with the same column and metric.
// On failure it removes the draft's new files.
func (j *Job) Commit(ctx context.Context, draft *Draft) (*table.Snapshot, error) {
	model, err := j.writeModel(ctx, draft.Model)
	if err != nil {
		j.Discard(ctx, draft)
		return nil, err
	}
	stored := manifest.Index{
		Column:         j.Column,
		Spec:           j.Spec,
		PartitionCount: draft.Model.Partitions(),
		Model:          model,
		Segments:       draft.segments(),
		Links:          draft.Links,
	}
	return j.Snapshot.CommitIndex(ctx, stored, append(draft.newFiles(), model.Name), draft.Updated)
}

func (j *Job) writeModel(ctx context.Context, model index.Model) (index.File, error) {
	data, err := model.Marshal()
	if err != nil {
		return index.File{}, err
	}
	file := index.File{Name: index.NewFileName(".model"), Size: int64(len(data))}
	err = store.Put(ctx, j.Objects, file.Name, data)
	if err != nil {
		_ = j.Objects.Delete(context.WithoutCancel(ctx), file.Name) // it may be stored all the same
	}
	return file, err
}
