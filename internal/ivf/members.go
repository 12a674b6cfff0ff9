package ivf

import (
	"context"
	"math"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/adjoindb/adjoin/internal/simd"
)

// Members is the rows of an index that a query may find, arranged for probing. It is safe for concurrent use.
type Members struct {
	Rows int
	// Bonus is the model's, but may be −Inf for a partition without members, which spares routes from trying it.
	Bonus []float32
	// sizes has each partition's members plus one, or 0 until its masks are made.
	sizes []atomic.Int32
	// masks has, for each segment and partition, a bit for each row. It is nil if all are members.
	masks [][]uint32

	// Where members are many, a partition's masks are made only once a query comes near it, from these.
	mu     sync.Mutex
	index  *Index
	rowIDs []uint32
	domain []uint64
}

// Size counts a partition's members.
func (m *Members) Size(partition int) int {
	if size := m.sizes[partition].Load(); size > 0 {
		return int(size - 1)
	}
	return m.arrange(partition)
}

// Mask returns a bit for each member among the rows of a piece whose Size was asked. It is nil if all are, and
// empty if none is.
func (m *Members) Mask(piece *Piece) []uint32 {
	if m.masks == nil {
		return nil
	}
	return m.masks[piece.Segment*len(m.sizes)+piece.Number]
}

// Filtered reports whether some of the index's rows may be left out.
func (m *Members) Filtered() bool { return m.masks != nil }

func maskWords(rows int) int { return (rows + simd.BlockRows - 1) / simd.BlockRows }

// Members arranges the rows at ascending positions.
func (x *Index) Members(positions []uint32) *Members {
	sizes, masks := make([]int32, len(x.Centroids)), make([][]uint32, 0, len(x.segments)*len(x.Centroids))
	room := make([]uint32, 0, min(maskWords(x.Rows)+cap(masks), 8*len(positions)))
	for _, s := range x.segments {
		for p := range sizes {
			n := 0
			for n < len(positions) && positions[n] < s.starts[p+1] {
				n++
			}
			words := min(n, 1) * maskWords(s.size(p))
			if words > cap(room) {
				room = make([]uint32, 0, max(words, 1024))
			}
			mask := room[:words:words]
			for _, position := range positions[:n] {
				row := position - s.starts[p]
				mask[row/simd.BlockRows] |= 1 << (row % simd.BlockRows)
			}
			masks, positions, room = append(masks, mask), positions[n:], room[words:words]
			sizes[p] += int32(n)
		}
	}
	return x.newMembers(sizes, masks)
}

func (x *Index) newMembers(sizes []int32, masks [][]uint32) *Members {
	m := &Members{sizes: make([]atomic.Int32, len(sizes)), Bonus: slices.Clone(x.Bonus), masks: masks}
	for p, size := range sizes {
		if m.sizes[p].Store(size + 1); size == 0 {
			m.Bonus[p] = float32(math.Inf(-1))
		}
		m.Rows += int(size)
	}
	return m
}

// ManyMembers is Members for a bitmap of row ids, which must be below 2^32. It does next to nothing in advance.
func (x *Index) ManyMembers(ctx context.Context, domain []uint64) (*Members, error) {
	rowIDs, err := x.RowIDs(ctx)
	if err != nil {
		return nil, err
	}
	m := &Members{Bonus: x.All.Bonus, sizes: make([]atomic.Int32, len(x.Centroids)), masks: make([][]uint32, len(x.segments)*len(x.Centroids)),
		index: x, rowIDs: rowIDs, domain: domain}
	for w, word := range x.ids.present {
		m.Rows += bits.OnesCount64(word & domain[w])
	}
	return m, nil
}

func (m *Members) arrange(partition int) (size int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if known := m.sizes[partition].Load(); known > 0 {
		return int(known - 1)
	}
	for i, s := range m.index.segments {
		ids := m.rowIDs[s.starts[partition]:s.starts[partition+1]]
		mask, found := make([]uint32, maskWords(len(ids))), 0
		for w := range mask {
			var word uint32
			for _, id := range slices.Backward(ids[w*simd.BlockRows : min(len(ids), (w+1)*simd.BlockRows)]) {
				word = 2*word + uint32(m.domain[id/64]>>(id%64)&1)
			}
			mask[w], found = word, found+bits.OnesCount32(word)
		}
		m.masks[i*len(m.sizes)+partition], size = mask[:min(found, 1)*len(mask)], size+found
	}
	m.sizes[partition].Store(int32(size + 1))
	return size
}

// Positions lists those of ManyMembers, in order.
func (m *Members) Positions() []uint32 {
	positions := make([]uint32, 0, m.Rows)
	for at, id := range m.rowIDs {
		if m.domain[id/64]>>(id%64)&1 != 0 {
			positions = append(positions, uint32(at))
		}
	}
	return positions
}
