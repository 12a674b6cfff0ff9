package query

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/adjoindb/adjoin/internal/columns"
	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/table"
	"github.com/adjoindb/adjoin/internal/topk"
	"github.com/adjoindb/adjoin/internal/work"
)

// JoinOptions is what a join asks beyond its Options. The root package documents the fields.
type JoinOptions struct {
	LeftColumn         string
	Select, LeftSelect []string
	KeepUnmatched      bool
	ExcludeSelf        bool
	// AsSearch gives the result a search's columns, and never builds an index.
	AsSearch bool
}

// joiner is a join under way.
type joiner struct {
	*Searcher
	JoinOptions
	left       *leftReader
	leftColumn string
	layout     *layout
	schema     *arrow.Schema
	emit       func(arrow.RecordBatch) error
	// done is how many left rows were joined.
	done int64
}

// Join passes the result to emit in batches: at least one, so that an empty result still has its schema.
func (s *Searcher) Join(ctx context.Context, left Left, options JoinOptions, emit func(arrow.RecordBatch) error) (err error) {
	if options.ExcludeSelf && (left.Snapshot == nil || left.Snapshot.CommitID != s.snap.CommitID) {
		return fault.New(fault.ErrOption, "--exclude-self needs the same table or files on both sides")
	}
	j := &joiner{Searcher: s, JoinOptions: options, emit: emit}
	if j.left, err = openLeft(left); err != nil {
		return err
	}
	defer func() { j.left.stop() }()
	if err := j.resolve(); err != nil {
		return err
	}
	j.left.project(s.counting(ctx), s.env, left.Snapshot, append(j.layout.names(fromLeft), j.leftColumn))
	if err := j.considerIndexing(ctx); err != nil {
		return err
	}
	progress := s.env.Stage("join", j.left.rows)
	for {
		batches, count, err := j.left.take(s.batchSize())
		if err != nil {
			return err
		}
		if count == 0 {
			break
		}
		if err := j.joinBatch(ctx, batches, count); err != nil {
			return err
		}
		j.done += int64(count)
		progress(count)
	}
	if s.stats.Rows == 0 {
		return j.write(ctx, nil, pairs{})
	}
	return nil
}

func (j *joiner) resolve() (err error) {
	name := j.LeftColumn
	if name == "" && len(j.left.vectors) > 1 && j.left.dimensions[j.column] > 0 {
		name = j.column
	}
	if j.leftColumn, err = j.left.vectorColumn(name); err != nil {
		return err
	}
	if dim := j.left.dimensions[j.leftColumn]; dim > 0 && j.dim > 0 && dim != j.dim {
		return fault.New(fault.ErrInput, "the vectors of %s (column %q) have %d values from their first row on, but those of %s (column %q) have %d",
			j.left.name, j.leftColumn, dim, j.snap.Name, j.column, j.dim)
	}
	if j.AsSearch {
		j.layout, err = j.searchLayout(j.Select)
	} else {
		j.layout, err = j.joinLayout(j.left.side, j.LeftSelect, j.Select)
	}
	if err == nil {
		j.schema = j.layout.schema(j.env.Notice)
	}
	return err
}

// considerIndexing builds a temporary index over plain files if the join then finishes sooner.
func (j *joiner) considerIndexing(ctx context.Context) (err error) {
	if j.snap.Stored() || j.AsSearch || j.options.Exact || j.options.Recall == 1 || j.dim == 0 {
		return nil
	}
	const largestShare = 50 // probing gains little once k is more than this part of the rows
	worthwhile := j.options.byHand()
	if queries := temporaryIndexQueries(j.snap.Rows(), j.dim); !worthwhile && queries > 0 && int64(j.k) < j.snap.Rows()/largestShare {
		if worthwhile = j.left.rows >= int64(queries); j.left.rows == 0 {
			worthwhile, err = j.left.has(queries)
		}
	}
	if !worthwhile || err != nil {
		return err
	}
	return j.buildTemporary(ctx)
}

func (j *joiner) joinBatch(ctx context.Context, batches []arrow.RecordBatch, count int) error {
	values, refs := make([][]float32, 0, count), make([]columns.Ref, 0, count)
	for b, batch := range batches {
		vectors := columns.Of(batch, j.leftColumn)
		if j.dim > 0 {
			if err := columns.CheckLengths(j.leftColumn, vectors, j.dim, j.done+int64(len(refs))); err != nil {
				return fmt.Errorf("%s: %w", j.left.name, err)
			}
		}
		values = append(values, columns.Floats(vectors)...)
		for row := range int32(batch.NumRows()) {
			refs = append(refs, columns.Ref{Array: int32(b), Row: row})
		}
	}
	queries, err := j.newQueries(ctx, count, j.k, func(i int) []float32 { return values[i] })
	if err != nil {
		return err
	}
	if j.ExcludeSelf {
		for _, q := range queries {
			q.self = uint64(j.done) + q.ID
		}
	}
	results, err := j.searchBatch(ctx, count, queries)
	if err != nil {
		return err
	}
	var p pairs
	most := j.outputRows(batches, count)
	for i, hits := range results {
		if len(hits) == 0 && j.KeepUnmatched {
			hits = []topk.Hit{{RowID: table.NoRow}}
		}
		for rank, hit := range hits {
			if p.add(refs[i], j.done+int64(i), rank+1, hit); len(p.ids) == most {
				if err := j.write(ctx, batches, p); err != nil {
					return err
				}
				p = pairs{}
			}
		}
	}
	if len(p.ids) == 0 {
		return nil
	}
	return j.write(ctx, batches, p)
}

// outputRows returns how many rows of the result fit in their share of the budget.
func (j *joiner) outputRows(batches []arrow.RecordBatch, count int) int {
	const mostBytes, rightColumnBytes = 128 << 20, 128
	rowBytes := int64(64)
	for _, name := range j.layout.names(fromLeft) {
		for _, batch := range batches {
			rowBytes += columns.Bytes(columns.Of(batch, name)) / int64(count)
		}
	}
	for _, name := range j.layout.names(fromRight) {
		rowBytes += rightColumnBytes + 8*int64(max(j.snap.Dimensions[name], 0))
	}
	return int(max(1, min(mostBytes, work.Memory()/16)/rowBytes))
}

func (j *joiner) write(ctx context.Context, left []arrow.RecordBatch, p pairs) error {
	batch, err := j.assemble(ctx, j.layout, j.schema, left, p)
	if err != nil {
		return err
	}
	defer timed(&j.stats.Seconds.Write)()
	j.stats.Rows += batch.NumRows()
	return j.emit(batch)
}
