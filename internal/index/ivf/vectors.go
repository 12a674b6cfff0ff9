package ivf

import (
	"context"
	"runtime"
	"slices"
	"sync"

	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/store"
	"github.com/adjoindb/adjoin/internal/vector"
	"github.com/adjoindb/adjoin/internal/work"
)

// storedVectors implements index.Vectors for an index that is not lean. An address is a position.
type storedVectors struct{ index *partitioned }

func (x *partitioned) Vectors() index.Vectors {
	if x.Lean {
		return nil
	}
	return storedVectors{index: x}
}

func (v storedVectors) Each(ctx context.Context, addresses []uint32, readers int, visit func(vector.Row)) error {
	r := v.newReader(addresses, readers)
	defer r.release()
	return r.each(ctx, v.index, addresses, visit)
}

func (v storedVectors) Together(ctx context.Context, addresses []uint32, use func([]vector.Row) error) error {
	defer runtime.KeepAlive(v.index)
	r := v.newReader(addresses, 1)
	defer r.release()
	rows, err := r.collect(ctx, v.index, addresses)
	if err != nil {
		return err
	}
	defer clear(rows) // or the pool would keep their blocks in memory
	return use(rows)
}

var vectorReaders = sync.Pool{New: func() any { return new(vectorReader) }}

func (v storedVectors) newReader(positions []uint32, share int) *vectorReader {
	r := vectorReaders.Get().(*vectorReader)
	r.reader.Share = share
	r.expect(v.index, positions)
	return r
}

// vectorReader reads exact vectors through buffers that it reuses. It serves one goroutine.
type vectorReader struct {
	reader store.Reader
	// decoded has the values of one float16 row.
	decoded []float32
	// rows is what collect returns, and kept their values if those had to be decoded.
	rows []vector.Row
	kept []float32
}

func (r *vectorReader) release() {
	r.reader.Reset()
	vectorReaders.Put(r)
}

// block is the records from position first up to end, which are read together.
type block struct {
	segment *segment
	first   uint32
	end     uint32
	data    []byte
}

// moveTo makes b the block of a position that is not before it, and returns its number in its segment.
func (b *block) moveTo(x *partitioned, position uint32) int {
	if b.segment == nil || position >= b.segment.end() {
		b.segment = x.segmentAt(position)
	}
	s := b.segment
	number := (position - s.first) / s.blockRows
	b.first = s.first + number*s.blockRows
	b.end = min(b.first+s.blockRows, s.end())
	return int(number)
}

// expect lists the blocks of ascending positions, so that they load ahead.
func (r *vectorReader) expect(x *partitioned, positions []uint32) {
	var b block
	for _, position := range positions {
		if position >= b.end {
			number := b.moveTo(x, position)
			r.reader.Parts = append(r.reader.Parts, store.Part{Of: b.segment.vectors, Number: number})
		}
	}
}

// each visits the rows at positions that were expected. Each is fetched into the CPU's cache a few visits ahead. Its
// two ends are touched earlier still, which has their pages' addresses translated by then.
func (r *vectorReader) each(ctx context.Context, x *partitioned, positions []uint32, visit func(vector.Row)) error {
	const ahead, fetchedAhead, prefetchBytes = 8, 4, 4096
	defer runtime.KeepAlive(x)
	records := x.records()
	size := records.Size()
	r.decoded = work.Resize(r.decoded, x.Dim)
	var b block
	var coming [ahead]struct {
		record  []byte
		firstID uint64
	}
	for i := range len(positions) + ahead {
		slot := &coming[i%ahead]
		if i >= ahead {
			visit(records.Decode(slot.record, slot.firstID, r.decoded))
		}
		if due := i - ahead + fetchedAhead; due >= 0 && due < len(positions) {
			simd.Prefetch(coming[due%ahead].record[max(0, size-prefetchBytes):])
		}
		if i >= len(positions) {
			continue
		}
		if positions[i] >= b.end {
			b.moveTo(x, positions[i])
			data, err := r.reader.Next(ctx)
			if err != nil {
				return err
			}
			b.data = data
		}
		slot.record = b.data[int(positions[i]-b.first)*size:][:size]
		slot.firstID = b.segment.FirstID
		simd.Touch(slot.record)
	}
	return nil
}

// collect is each for rows that are needed together. They are valid until the next call.
func (r *vectorReader) collect(ctx context.Context, x *partitioned, positions []uint32) ([]vector.Row, error) {
	r.rows = slices.Grow(r.rows[:0], len(positions))
	if x.Half {
		r.kept = work.Resize(r.kept, len(positions)*x.Dim)
	}
	err := r.each(ctx, x, positions, func(row vector.Row) {
		if x.Half {
			kept := r.kept[len(r.rows)*x.Dim:][:x.Dim]
			copy(kept, row.Values)
			row.Values = kept
		}
		r.rows = append(r.rows, row)
	})
	return r.rows, err
}
