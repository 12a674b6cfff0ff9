package query

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/adjoindb/adjoin/internal/columns"
	"github.com/adjoindb/adjoin/internal/table"
	"github.com/adjoindb/adjoin/internal/work"
)

// Left is the streaming side of a join: a snapshot or, where that is nil, a stream.
type Left struct {
	Snapshot *table.Snapshot
	Stream   columns.Stream
}

// leftReader hands out the left side in batches of any size.
type leftReader struct {
	side
	dimensions columns.Dimensions
	rows       int64 // in all, or 0 if unknown
	next       func() (arrow.RecordBatch, error, bool)
	stop       func()
	// ahead is what was read and not yet handed out.
	ahead     []arrow.RecordBatch
	aheadRows int
}

// openLeft learns the left side's columns. A stream's vectors are told by its first batch.
func openLeft(left Left) (*leftReader, error) {
	if snap := left.Snapshot; snap != nil {
		return &leftReader{side: side{fromLeft, snap.Name, snap.Schema, snap.Dimensions.Vectors()},
			dimensions: snap.Dimensions, rows: snap.Rows(), stop: func() {}}, nil
	}
	r := &leftReader{side: side{origin: fromLeft, name: left.Stream.Name, schema: left.Stream.Schema},
		dimensions: columns.NewDimensions(left.Stream.Schema), rows: left.Stream.Rows}
	r.next, r.stop = iter.Pull2(left.Stream.Batches)
	if _, err := r.has(1); err != nil {
		r.stop()
		return nil, err
	}
	for _, batch := range r.ahead {
		for _, name := range r.dimensions.Vectors() {
			r.dimensions.Learn(name, columns.Of(batch, name))
		}
	}
	r.vectors = r.dimensions.Vectors()
	return r, nil
}

// project starts reading a snapshot's named columns. A stream is being read already.
func (r *leftReader) project(ctx context.Context, env work.Env, snap *table.Snapshot, names []string) {
	if snap != nil {
		r.next, r.stop = iter.Pull2(snap.Scan(ctx, env, slices.Compact(slices.Sorted(slices.Values(names)))).Batches)
	}
}

func (r *leftReader) vectorColumn(name string) (string, error) {
	column, err := r.dimensions.Choose(r.schema, name, "--left-on")
	if err != nil {
		return "", fmt.Errorf("%s: %w", r.name, err)
	}
	return column, nil
}

// has reads ahead until so many rows are waiting, and reports whether they are. It stops early, with true,
// once they fill their share of the budget.
func (r *leftReader) has(rows int) (bool, error) {
	for bytes := int64(0); r.aheadRows < rows && bytes < work.Memory()/8; {
		batch, err, more := r.next()
		if err != nil || !more {
			return false, err
		}
		r.ahead, r.aheadRows = append(r.ahead, batch), r.aheadRows+int(batch.NumRows())
		for _, column := range batch.Columns() {
			bytes += columns.Bytes(column)
		}
	}
	return true, nil
}

// take hands out up to so many rows, and counts them. There are none only at the end.
func (r *leftReader) take(rows int) (batches []arrow.RecordBatch, count int, err error) {
	if _, err := r.has(rows); err != nil {
		return nil, 0, err
	}
	for len(r.ahead) > 0 && count < rows {
		batch := r.ahead[0]
		if room := int64(rows - count); batch.NumRows() > room {
			batch, r.ahead[0] = batch.NewSlice(0, room), batch.NewSlice(room, batch.NumRows())
		} else {
			r.ahead = slices.Delete(r.ahead, 0, 1)
		}
		batches, count = append(batches, batch), count+int(batch.NumRows())
	}
	r.aheadRows -= count
	return batches, count, nil
}
