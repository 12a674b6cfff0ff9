package columns

import (
	"fmt"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
)

// Batcher makes a record batch.
type Batcher interface {
	Batch() arrow.RecordBatch
}

// LazyBatch is a record batch that is made only once its columns are asked for. It is safe for concurrent use, and the
// collector frees it, so counting references to it does nothing.
type LazyBatch struct {
	schema *arrow.Schema
	rows   int64
	source Batcher

	once  sync.Once
	batch arrow.RecordBatch
}

var _ arrow.RecordBatchWithMetadata = (*LazyBatch)(nil)

// Set says what the batch will be.
func (l *LazyBatch) Set(schema *arrow.Schema, rows int64, source Batcher) {
	l.schema = schema
	l.rows = rows
	l.source = source
}

func (l *LazyBatch) made() arrow.RecordBatch {
	l.once.Do(func() { l.batch = l.source.Batch() })
	return l.batch
}

// Retain does nothing.
func (l *LazyBatch) Retain() {}

// Release does nothing.
func (l *LazyBatch) Release() {}

// Schema implements arrow.RecordBatch.
func (l *LazyBatch) Schema() *arrow.Schema { return l.schema }

// Metadata is empty.
func (l *LazyBatch) Metadata() arrow.Metadata { return arrow.Metadata{} }

// NumRows implements arrow.RecordBatch.
func (l *LazyBatch) NumRows() int64 { return l.rows }

// NumCols implements arrow.RecordBatch.
func (l *LazyBatch) NumCols() int64 { return int64(l.schema.NumFields()) }

// ColumnName implements arrow.RecordBatch.
func (l *LazyBatch) ColumnName(i int) string { return l.schema.Field(i).Name }

// Columns implements arrow.RecordBatch.
func (l *LazyBatch) Columns() []arrow.Array { return l.made().Columns() }

// Column implements arrow.RecordBatch.
func (l *LazyBatch) Column(i int) arrow.Array { return l.made().Column(i) }

// SetColumn implements arrow.RecordBatch.
func (l *LazyBatch) SetColumn(i int, column arrow.Array) (arrow.RecordBatch, error) {
	return l.made().SetColumn(i, column)
}

// NewSlice implements arrow.RecordBatch.
func (l *LazyBatch) NewSlice(i, j int64) arrow.RecordBatch { return l.made().NewSlice(i, j) }

// MarshalJSON implements arrow.RecordBatch.
func (l *LazyBatch) MarshalJSON() ([]byte, error) { return l.made().MarshalJSON() }

// String prints what the batch itself does.
func (l *LazyBatch) String() string { return fmt.Sprint(l.made()) }
