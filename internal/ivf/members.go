package ivf

import (
	"math"
	"slices"

	"github.com/adjoindb/adjoin/internal/simd"
)

// Members is the rows of an index that a query may find, arranged for probing. It is immutable.
type Members struct {
	Rows int
	// Sizes has the members of each partition.
	Sizes []int32
	// Bonus is the model's, but −Inf for a partition without members, which is then never probed.
	Bonus []float32
	// Partitions counts those with members.
	Partitions int
	// masks has, for each segment and partition, a bit for each row. It is nil if all are members.
	masks [][]uint32
}

// Mask returns a bit for each member among a piece's rows. It is nil if all are, and empty if none is.
func (m *Members) Mask(piece Piece) []uint32 {
	if m.masks == nil {
		return nil
	}
	return m.masks[piece.Segment*len(m.Sizes)+piece.Number]
}

// Filtered reports whether some of the index's rows may be left out.
func (m *Members) Filtered() bool { return m.masks != nil }

// Members arranges the rows at ascending positions.
func (x *Index) Members(positions []uint32) *Members {
	sizes, masks := make([]int32, len(x.Centroids)), make([][]uint32, 0, len(x.segments)*len(x.Centroids))
	for _, s := range x.segments {
		for p := range sizes {
			n, _ := slices.BinarySearch(positions, s.starts[p+1])
			mask := make([]uint32, min(n, 1)*simd.RoundUp(s.size(p), simd.BlockRows)/simd.BlockRows)
			for _, position := range positions[:n] {
				row := position - s.starts[p]
				mask[row/simd.BlockRows] |= 1 << (row % simd.BlockRows)
			}
			masks, positions = append(masks, mask), positions[n:]
			sizes[p] += int32(n)
		}
	}
	return x.newMembers(sizes, masks)
}

func (x *Index) newMembers(sizes []int32, masks [][]uint32) *Members {
	m := &Members{Sizes: sizes, Bonus: slices.Clone(x.Bonus), masks: masks}
	for p, size := range sizes {
		if size == 0 {
			m.Bonus[p] = float32(math.Inf(-1))
			continue
		}
		m.Rows, m.Partitions = m.Rows+int(size), m.Partitions+1
	}
	return m
}
