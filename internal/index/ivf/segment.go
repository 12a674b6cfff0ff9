package ivf

import (
	"cmp"
	"context"
	"math"

	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/store"
	"github.com/adjoindb/adjoin/internal/vector"
)

const (
	// alignment is the cache line on which partitions and their codes start.
	alignment = 64
	// vectorBlockBytes is about how many bytes of exact vectors are read and cached together.
	vectorBlockBytes = 8 << 10
)

// idBytes is the length of the row ids that precede a partition's codes.
func idBytes(rows int) int { return simd.RoundUp(4*rows, alignment) }

// segment is an open segment.
type segment struct {
	index.Segment
	uri string
	// first is the position of its first row.
	first uint32
	// starts has each partition's first position, and then the end.
	starts []uint32

	// partitions has a piece for each partition.
	partitions *store.Pieces
	// positions has one piece: the map from row id to position, both less their first.
	positions *store.Pieces
	// vectors has a piece for each blockRows records.
	vectors   *store.Pieces
	blockRows uint32
}

func openSegment(ctx context.Context, objects store.Objects, stored index.Segment, first uint32) (*segment, error) {
	object, err := store.MapObject(ctx, objects, stored.Info())
	if err != nil {
		return nil, err
	}
	uri := objects.URI(stored.Name)
	checked := func(layout store.Layout, run int64) *store.Pieces {
		layout.Check = index.CheckRuns(uri, run)
		return object.Pieces(layout)
	}
	onePiece := func(kind string, r store.Range) *store.Pieces {
		return checked(store.Blocks(kind, r, r.Length), r.Length)
	}

	directory, err := readWords(ctx, onePiece("directory", stored.Directory))
	if err != nil {
		return nil, err
	}
	starts := []uint32{first}
	offsets := []int64{0}
	for p := range len(directory) / 2 {
		starts = append(starts, starts[p]+directory[2*p])
		offsets = append(offsets, offsets[p]+int64(directory[2*p+1]))
	}
	partitions := store.Layout{
		Kind:  "partition",
		Count: len(directory) / 2,
		Range: func(p int) store.Range { return store.Range{Offset: offsets[p], Length: offsets[p+1] - offsets[p]} },
	}
	recordBytes := max(stored.Vectors.Length/int64(max(stored.Rows, 1)), 1)
	blockRows := max(vectorBlockBytes/recordBytes, 1)
	return &segment{
		Segment:    stored,
		uri:        uri,
		first:      first,
		starts:     starts,
		positions:  onePiece("map", stored.Map),
		partitions: checked(partitions, math.MaxInt64),
		vectors:    checked(store.Blocks("vectors", stored.Vectors, blockRows*recordBytes), recordBytes),
		blockRows:  uint32(blockRows),
	}, nil
}

// readWords reads the only piece, less its checksum.
func readWords(ctx context.Context, pieces *store.Pieces) ([]uint32, error) {
	data, err := pieces.Read(ctx, 0)
	if err != nil {
		return nil, err
	}
	return vector.View[uint32](data[:len(data)-index.ChecksumBytes]), nil
}

// size counts the segment's rows in a partition.
func (s *segment) size(partition int) int { return int(s.starts[partition+1] - s.starts[partition]) }

// end is the position after its last row.
func (s *segment) end() uint32 { return s.first + uint32(s.Rows) }

func (family) VerifySegment(ctx context.Context, objects store.Objects, stored index.Segment) error {
	s, err := openSegment(ctx, objects, stored, 0)
	if err != nil {
		return err
	}
	return cmp.Or(s.positions.ReadAll(ctx), s.partitions.ReadAll(ctx), s.vectors.ReadAll(ctx))
}
