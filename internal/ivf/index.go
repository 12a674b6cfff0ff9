package ivf

import (
	"context"
	"runtime"
	"slices"
	"sort"
	"sync"

	"github.com/google/uuid"

	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/quant"
	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/store"
	"github.com/adjoindb/adjoin/internal/vector"
	"github.com/adjoindb/adjoin/internal/work"
)

// Index is an open index, safe for concurrent use. A position numbers its rows, segment by segment, in
// partition order. Views that it returns are valid while it is reachable.
type Index struct {
	*Model
	// ID tells open indexes apart in cache keys.
	ID string
	// Rows is how many it holds, of the row ids below EndID.
	Rows  int
	EndID uint64
	// Sizes has the rows of each partition.
	Sizes []int32
	// All has every row as a member.
	All *Members
	ids struct {
		sync.Mutex
		byPosition []uint32
	}
	segments []*segment
}

// ReadModel loads a stored model.
func ReadModel(ctx context.Context, objects store.Objects, file File) (*Model, error) {
	data := make([]byte, file.Size)
	if err := objects.ReadAt(ctx, file.info(), data, 0); err != nil {
		return nil, err
	}
	m, err := unmarshalModel(data)
	if err != nil {
		return nil, damaged(objects.URI(file.Name), err)
	}
	return m, m.finish()
}

// Open opens the segments of a model, which are in order of row id.
func Open(ctx context.Context, objects store.Objects, m *Model, infos []SegmentInfo) (*Index, error) {
	x := &Index{Model: m, ID: uuid.NewString(), Sizes: make([]int32, len(m.Centroids))}
	for _, info := range infos {
		if int64(x.Rows)+int64(info.Rows) >= quant.NoPosition {
			return nil, fault.New(fault.ErrInput, "an index holds at most %d rows", uint32(quant.NoPosition-1))
		}
		s, err := openSegment(ctx, objects, info, uint32(x.Rows))
		if err != nil {
			return nil, err
		}
		for p := range x.Sizes {
			x.Sizes[p] += int32(s.size(p))
		}
		x.segments, x.Rows, x.EndID = append(x.segments, s), x.Rows+info.Rows, info.EndID
	}
	x.All = x.newMembers(x.Sizes, nil)
	return x, nil
}

// Bytes estimates the heap that the index holds.
func (x *Index) Bytes() int64 {
	bytes := len(x.Centroids)*(8*x.Dim+16*len(x.segments)) + 12*len(x.words) + x.Rows/8
	if x.Lean {
		bytes += 4 * x.Rows
	}
	return int64(bytes)
}

// VectorBytes is the stored size of one exact vector.
func (x *Index) VectorBytes() int { return records{x.Dim, x.Half}.size() }

// Reader reads an index through buffers that it reuses. It serves one goroutine.
type Reader struct {
	ranges []store.Range
	views  [][]byte
	values []float32
	rows   []vector.Row
	kept   []float32
	// exact reads a flat index's rows while views holds its partitions.
	exact     *Reader
	positions []uint32
}

func (r *Reader) read(ctx context.Context, s *segment) error {
	r.views = work.Resize(r.views, len(r.ranges))
	return s.object.Read(ctx, r.ranges, r.views)
}

// Piece is one segment's share of a partition.
type Piece struct {
	quant.Partition
	Segment, Number int
	firstID         uint64
	ids             []uint32
}

// RowID returns the id of the row at a position within the piece.
func (p Piece) RowID(position uint32) uint64 { return p.firstID + uint64(p.ids[position-p.First]) }

// Partitions visits the pieces of the given partitions, which are in ascending order. Each is one read.
func (r *Reader) Partitions(ctx context.Context, x *Index, numbers []int32, visit func(Piece) error) error {
	defer runtime.KeepAlive(x)
	for segmentNumber, s := range x.segments {
		r.ranges = r.ranges[:0]
		for _, p := range numbers {
			if s.size(int(p)) > 0 {
				r.ranges = append(r.ranges, store.Range{Offset: s.offsets[p], Length: s.offsets[p+1] - s.offsets[p]})
			}
		}
		if err := r.read(ctx, s); err != nil {
			return err
		}
		views := r.views
		for _, number := range numbers {
			p, rows := int(number), s.size(int(number))
			if rows == 0 {
				continue
			}
			data := views[0]
			if views = views[1:]; !s.checkedPartitions.intact(p, data) {
				return damaged(s.uri, errChecksum)
			}
			codes := quant.Partition{Codes: data[idBytes(rows):], Centroid: x.Centroids[p], First: s.starts[p], Rows: rows}
			if err := r.addExact(ctx, x, &codes); err != nil {
				return err
			}
			if err := visit(Piece{codes, segmentNumber, p, s.FirstID, vector.View[uint32](data)[:rows]}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Reader) addExact(ctx context.Context, x *Index, p *quant.Partition) (err error) {
	if x.Kind != Flat {
		return nil
	}
	if r.positions = r.positions[:0]; r.exact == nil {
		r.exact = new(Reader)
	}
	for i := range uint32(p.Rows) {
		r.positions = append(r.positions, p.First+i)
	}
	p.Exact, err = r.exact.Rows(ctx, x, r.positions)
	return err
}

// prefetchBytes is how much of the next vector is fetched while one is scored.
const prefetchBytes = 2048

// Vectors visits the exact rows at ascending positions. A row's values are valid during its visit.
func (r *Reader) Vectors(ctx context.Context, x *Index, positions []uint32, visit func(vector.Row)) error {
	defer runtime.KeepAlive(x)
	layout := records{x.Dim, x.Half}
	size := int64(layout.size())
	r.values = work.Resize(r.values, x.Dim)
	for len(positions) > 0 {
		s := x.segmentAt(positions[0])
		n, _ := slices.BinarySearch(positions, s.end())
		r.ranges = work.Resize(r.ranges, n)
		for i := range r.ranges {
			r.ranges[i] = store.Range{Offset: s.Vectors.Offset + int64(positions[i]-s.first)*size, Length: size}
		}
		if err := r.read(ctx, s); err != nil {
			return err
		}
		for i, record := range r.views {
			if i+1 < n {
				simd.Prefetch(r.views[i+1][max(0, size-prefetchBytes):])
			}
			if !s.checkedVectors.intact(int(positions[i]-s.first), record) {
				return damaged(s.uri, errChecksum)
			}
			visit(layout.decode(record, s.FirstID, r.values))
		}
		positions = positions[n:]
	}
	return nil
}

// Rows is Vectors for rows that are needed together. They are valid until the next call.
func (r *Reader) Rows(ctx context.Context, x *Index, positions []uint32) ([]vector.Row, error) {
	if r.rows = r.rows[:0]; x.Half {
		r.kept = work.Resize(r.kept, len(positions)*x.Dim)
	}
	err := r.Vectors(ctx, x, positions, func(row vector.Row) {
		if x.Half {
			row.Values = append(r.kept[len(r.rows)*x.Dim:][:0], row.Values...)
		}
		r.rows = append(r.rows, row)
	})
	return r.rows, err
}

func (x *Index) segmentAt(position uint32) *segment {
	return x.segments[sort.Search(len(x.segments), func(i int) bool { return x.segments[i].end() > position })]
}

// PartitionAt returns the partition of a position.
func (x *Index) PartitionAt(position uint32) int32 {
	after, _ := slices.BinarySearch(x.segmentAt(position).starts, position+1)
	return int32(after - 1)
}

// Locator returns the function from a row id to its position, or to quant.NoPosition where the index lacks
// the row. It reads no codes.
func (x *Index) Locator(ctx context.Context) (func(id uint64) uint32, error) {
	maps := make([][]uint32, len(x.segments))
	for i, s := range x.segments {
		var err error
		if maps[i], err = s.readWords(ctx, s.Map, s.checkedMap); err != nil {
			return nil, err
		}
	}
	return func(id uint64) uint32 {
		defer runtime.KeepAlive(x)
		for i, s := range x.segments {
			if id >= s.FirstID && id < s.EndID && maps[i][id-s.FirstID] != quant.NoPosition {
				return s.first + maps[i][id-s.FirstID]
			}
		}
		return quant.NoPosition
	}, nil
}

// RowIDs returns each position's row id. They must be below 2^32, as those of a lean index are.
func (x *Index) RowIDs(ctx context.Context) ([]uint32, error) {
	x.ids.Lock()
	defer x.ids.Unlock()
	if x.ids.byPosition == nil {
		locate, err := x.Locator(ctx)
		if err != nil {
			return nil, err
		}
		ids := make([]uint32, x.Rows)
		for id := range x.EndID {
			if at := locate(id); at != quant.NoPosition {
				ids[at] = uint32(id)
			}
		}
		x.ids.byPosition = ids
	}
	return x.ids.byPosition, nil
}
