package ivf

import (
	"cmp"
	"context"
	"runtime"
	"sync/atomic"

	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/store"
	"github.com/adjoindb/adjoin/internal/vector"
)

// alignment is the cache line on which partitions and their codes start.
const alignment = 64

// idBytes is the length of the row ids that precede a partition's codes.
func idBytes(rows int) int { return simd.RoundUp(4*rows, alignment) }

// File is one of an index's objects.
type File struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
}

func (f File) info() store.Info { return store.Info{Name: f.Name, Size: f.Size} }

// SegmentInfo is what a manifest records of a segment.
type SegmentInfo struct {
	File
	// The segment holds the Rows rows with ids from FirstID up to EndID that were usable when it was built.
	FirstID   uint64      `json:"first_row_id"`
	EndID     uint64      `json:"end_row_id"`
	Rows      int         `json:"rows"`
	Directory store.Range `json:"directory"`
	Map       store.Range `json:"map"`
	Vectors   store.Range `json:"vectors"`
}

// Full reports whether the segment covers as many ids as one can.
func (s SegmentInfo) Full() bool { return s.EndID-s.FirstID >= segmentIDs }

// segment is an open segment. Positions number its rows in partition order, from first.
type segment struct {
	SegmentInfo
	uri    string
	object store.Object
	first  uint32
	// starts and offsets have each partition's first position and byte, and then the end.
	starts  []uint32
	offsets []int64
	// A range's checksum is verified the first time that it is read.
	checkedPartitions, checkedVectors, checkedMap checked
}

type checked []atomic.Uint32

func newChecked(n int) checked { return make(checked, n/32+1) }

// intact verifies the i-th range unless that was done before.
func (c checked) intact(i int, data []byte) bool {
	word, bit := &c[i/32], uint32(1)<<(i%32)
	if word.Load()&bit != 0 {
		return true
	}
	if !sealed(data) {
		return false
	}
	word.Or(bit)
	return true
}

func damaged(uri string, cause error) error {
	return fault.New(fault.ErrDamaged, "%s is damaged (%w): build the index again", uri, cause)
}

func openSegment(ctx context.Context, objects store.Objects, info SegmentInfo, first uint32) (*segment, error) {
	object, err := objects.Open(ctx, info.info())
	if err != nil {
		return nil, err
	}
	s := &segment{SegmentInfo: info, uri: objects.URI(info.Name), object: object, first: first,
		starts: []uint32{first}, offsets: []int64{0}, checkedVectors: newChecked(info.Rows), checkedMap: newChecked(1)}
	directory, err := s.readWords(ctx, info.Directory, newChecked(1))
	for p := range len(directory) / 2 {
		s.starts = append(s.starts, s.starts[p]+directory[2*p])
		s.offsets = append(s.offsets, s.offsets[p]+int64(directory[2*p+1]))
	}
	s.checkedPartitions = newChecked(len(s.starts))
	return s, err
}

func (s *segment) readWords(ctx context.Context, r store.Range, c checked) ([]uint32, error) {
	view := [][]byte{nil}
	if err := s.object.Read(ctx, []store.Range{r}, view); err != nil {
		return nil, err
	}
	if !c.intact(0, view[0]) {
		return nil, damaged(s.uri, errChecksum)
	}
	return vector.View[uint32](view[0][:len(view[0])-4]), nil
}

func (s *segment) size(partition int) int { return int(s.starts[partition+1] - s.starts[partition]) }

func (s *segment) end() uint32 { return s.first + uint32(s.Rows) }

// VerifySegment checks every checksum of a segment.
func VerifySegment(ctx context.Context, objects store.Objects, info SegmentInfo) error {
	s, err := openSegment(ctx, objects, info, 0)
	if err != nil {
		return err
	}
	defer runtime.KeepAlive(s)
	check := func(offset, length int64) {
		if err = cmp.Or(err, ctx.Err()); err == nil && length > 0 {
			_, err = s.readWords(ctx, store.Range{Offset: offset, Length: length}, newChecked(1))
		}
	}
	check(info.Map.Offset, info.Map.Length)
	for p, end := range s.offsets[1:] {
		check(s.offsets[p], end-s.offsets[p])
	}
	for row := range int64(info.Rows) {
		size := info.Vectors.Length / int64(info.Rows)
		check(info.Vectors.Offset+row*size, size)
	}
	return err
}
