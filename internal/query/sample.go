package query

import (
	"cmp"
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/adjoindb/adjoin/internal/columns"
	"github.com/adjoindb/adjoin/internal/vector"
	"github.com/adjoindb/adjoin/internal/work"
)

// sampleLeft returns, in random order, up to so many of the left rows that can match anything, and whether they
// are all that there are. A stream that cannot be read again offers only its start.
func (j *joiner) sampleLeft(ctx context.Context, size int) (sample vectorBatch, whole bool, err error) {
	const seed, streamRows = 0x73616d706c65, 1 << 15
	random, r := vector.Random(seed), j.left
	if r.source.Snapshot == nil {
		more, err := r.has(streamRows)
		if err != nil {
			return sample, false, err
		}
		if more && r.source.Again != nil {
			return j.sampleStream(ctx, &random, size)
		}
		if more {
			j.env.Notice("recall is tuned and measured on the first %d rows of %s, as it is text or a stream", r.aheadRows, r.name)
		}
		sample, err = j.answerable(leftBatch{records: r.ahead})
		return sample.pick(random.Sample(len(sample.vectors), size)), !more && len(sample.vectors) <= size, err
	}
	most := max(size, int(work.Memory()/8)/(8*j.dim))
	for drawn := size; ; drawn = min(most, drawn*(2*size/(len(sample.vectors)+1)+1)) {
		rows, err := j.takeLeft(ctx, random.Sample(int(r.rows), drawn))
		if err == nil {
			sample, err = j.answerable(rows)
		}
		if all := int64(drawn) >= r.rows; err != nil || all || len(sample.vectors) >= size || drawn == most {
			return sample.pick(random.Sample(len(sample.vectors), size)), all && len(sample.vectors) <= size, err
		}
	}
}

// sampleStream is sampleLeft by a pass of its own, in which each row replaces a sampled one with a fair chance.
func (j *joiner) sampleStream(ctx context.Context, random *vector.Random, size int) (sample vectorBatch, whole bool, err error) {
	stream, err := j.left.source.Again(ctx)
	if err != nil {
		return sample, false, err
	}
	if sample.vectors = make([][]float32, size); j.keys != nil {
		sample.keys = make([]int32, size)
	}
	seen, first := 0, int64(0)
	for batch, err := range stream.Batches {
		var rows vectorBatch
		if err = cmp.Or(err, ctx.Err()); err == nil {
			rows, err = j.answerable(leftBatch{records: []arrow.RecordBatch{batch}, first: first})
		}
		if err != nil {
			return sample, false, err
		}
		for i, values := range rows.vectors {
			place := seen
			if seen++; place >= size {
				place = random.Below(seen)
			}
			if place < size {
				if sample.vectors[place] = append(sample.vectors[place][:0], values...); j.keys != nil {
					sample.keys[place] = rows.keys[i]
				}
			}
		}
		first += batch.NumRows()
	}
	return sample.pick(random.Sample(min(seen, size), size)), seen <= size, nil
}

// answerable returns the queries of the rows that are usable and, in a join on keys, have a known one.
func (j *joiner) answerable(rows leftBatch) (vectorBatch, error) {
	all, err := j.vectorsOf(rows)
	var places []int
	for i, values := range all.vectors {
		if _, usable := j.settings.Metric.Row(0, values); usable && err == nil && (all.keys == nil || all.keys[i] != noKey) {
			places = append(places, i)
		}
	}
	return all.pick(places), err
}

// takeLeft reads the vectors and keys at some places of a snapshot's rows.
func (j *joiner) takeLeft(ctx context.Context, places []int) (leftBatch, error) {
	rows, snap := leftBatch{rows: len(places), ids: j.left.source.Rows().Pick(places)}, j.left.source.Snapshot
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
