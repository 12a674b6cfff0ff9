package query

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/adjoindb/adjoin/internal/columns"
	"github.com/adjoindb/adjoin/internal/table"
	"github.com/adjoindb/adjoin/internal/vector"
)

// sampleLeft returns up to so many left rows in random order, and whether they are all that there are.
// A stream offers only its start.
func (j *joiner) sampleLeft(ctx context.Context, size int) (sample vectorBatch, whole bool, err error) {
	const seed, streamRows = 0x73616d706c65, 1 << 15
	random, r := vector.Random(seed), j.left
	var rows leftBatch
	if r.source.Snapshot == nil {
		more, err := r.has(streamRows)
		if err != nil {
			return sample, false, err
		}
		if rows.records, rows.rows = r.ahead, r.aheadRows; more {
			j.env.Notice("recall is tuned and measured on the first %d rows of %s, as it is a stream", rows.rows, r.name)
		}
		whole = !more && rows.rows <= size
	} else {
		if rows, err = j.takeLeft(ctx, random.Sample(int(r.rows), size)); err != nil {
			return sample, false, err
		}
		whole = int64(rows.rows) == r.rows
	}
	all, err := j.vectorsOf(rows)
	if err != nil {
		return sample, false, err
	}
	return all.pick(random.Sample(len(all.vectors), size)), whole, nil
}

// takeLeft reads the vectors and keys at some places of a snapshot's rows.
func (j *joiner) takeLeft(ctx context.Context, places []int) (leftBatch, error) {
	slices.Sort(places)
	rows, snap, place := leftBatch{rows: len(places)}, j.left.source.Snapshot, 0
	for id := range j.left.source.Rows().Between(0, table.NoRow) {
		if len(rows.ids) < len(places) && places[len(rows.ids)] == place {
			rows.ids = append(rows.ids, id)
		}
		place++
	}
	names := []string{j.leftColumn}
	if j.keys != nil {
		names = append(names, j.keys.left...)
	}
	arrays, err := snap.Sample(ctx, j.env, names, rows.ids)
	if err != nil {
		return rows, err
	}
	for i, id := range rows.ids { // so that a wrong length is reported with its own row
		if err := columns.CheckLengths(j.leftColumn, array.NewSlice(arrays[0], int64(i), int64(i+1)), j.dim, int64(id)); err != nil {
			return rows, fmt.Errorf("%s: %w", j.left.name, err)
		}
	}
	rows.records = []arrow.RecordBatch{array.NewRecordBatch(snap.Project(names), arrays, -1)}
	return rows, nil
}

// pick returns the queries at some places.
func (b vectorBatch) pick(places []int) vectorBatch {
	return vectorBatch{pick(b.vectors, places), pick(b.keys, places), pick(b.selves, places)}
}

func pick[T any](values []T, places []int) (picked []T) {
	for i := 0; i < len(places) && values != nil; i++ {
		picked = append(picked, values[places[i]])
	}
	return picked
}

// part returns the queries from start up to end.
func (b vectorBatch) part(start, end int) vectorBatch {
	var places []int
	for i := start; i < end; i++ {
		places = append(places, i)
	}
	return b.pick(places)
}
