package join

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/adjoindb/adjoin/internal/columns"
	"github.com/adjoindb/adjoin/internal/search"
	"github.com/adjoindb/adjoin/internal/table"
	"github.com/adjoindb/adjoin/internal/topk"
	"github.com/adjoindb/adjoin/internal/work"
)

// Recorder makes the results of one snapshot's searches. Its zero value is ready, and it is safe for concurrent use.
type Recorder struct {
	// last spares a search that selects what the one before it did from laying out its result again.
	last atomic.Pointer[selection]
}

// selection is some columns as they were asked for, and their layout.
type selection struct {
	names  []string
	layout *layout
}

func (r *Recorder) layout(snap *table.Snapshot, selected []string) (*layout, error) {
	last := r.last.Load()
	if last != nil && (last.names == nil) == (selected == nil) && slices.Equal(last.names, selected) {
		return last.layout, nil
	}
	l, err := searchLayout(sideOf(snap, fromRight), selected)
	if err != nil {
		return nil, err
	}
	r.last.Store(&selection{names: slices.Clone(selected), layout: l})
	return l, nil
}

// Record returns the hits of a search as rows: _query, the selected columns, _rowid and _distance.
func (r *Recorder) Record(
	ctx context.Context, right *search.Searcher, selected []string, results [][]topk.Hit,
) (arrow.RecordBatch, error) {
	l, err := r.layout(right.Snapshot, selected)
	if err != nil {
		return nil, err
	}
	total := 0
	for _, hits := range results {
		total += len(hits)
	}
	if len(l.names(fromRight)) == 0 {
		const rowBytes = 20
		work.Need(rowBytes * int64(total))
		right.Stats.Rows += int64(total)
		bare := &bareRows{layout: l, results: results}
		bare.Set(l.schema(right.Env), int64(total), bare)
		return &bare.LazyBatch, nil
	}
	rows := outlineOf(results, total)
	w := newWriter(right, l)
	defer w.close()
	found, err := w.find(right.Counting(ctx), &rows)
	if err != nil {
		return nil, err
	}
	batch, err := w.gather(found, 0, total)
	if err != nil {
		return nil, err
	}
	work.Need(recordBytes(batch))
	return batch, nil
}

// outlineOf takes each query's hits, of which there are so many in all.
func outlineOf(results [][]topk.Hit, total int) outline {
	rows := outline{
		runs:      make([]run, 0, len(results)),
		ids:       make([]uint64, 0, total),
		distances: make([]float32, 0, total),
	}
	for query, hits := range results {
		rows.add(run{left: columns.Null, query: int64(query), rank: 1}, hits)
	}
	return rows
}

// bareRows is a result without any of the table's columns. Its caller often wants only the hits, and making Arrow
// arrays would take a tenth of a single query's time.
type bareRows struct {
	columns.LazyBatch
	layout  *layout
	results [][]topk.Hit
}

func (b *bareRows) Batch() arrow.RecordBatch {
	rows := outlineOf(b.results, int(b.NumRows()))
	arrays := make([]arrow.Array, len(b.layout.columns))
	for i, column := range b.layout.columns {
		arrays[i] = rows.generate(column, nil)
	}
	return array.NewRecordBatch(b.Schema(), arrays, b.NumRows())
}
