package ivf

import (
	"context"
	"slices"
	"sort"
	"sync/atomic"

	"github.com/google/uuid"

	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/quant"
	"github.com/adjoindb/adjoin/internal/store"
)

// partitioned is an open index. Views of its files are valid while it is reachable.
type partitioned struct {
	*model
	info     index.Info
	segments []*segment
	// remote says that reading it takes round trips.
	remote bool
	// sizes has the rows of each partition.
	sizes []int32
	whole *scope
	ids   rowIDs
	// lastRules is the memory of rulesFor.
	lastRules atomic.Pointer[classRules]
}

func (family) Open(
	ctx context.Context, objects store.Objects, readModel func() (index.Model, error), segments []index.Segment,
) (index.Index, error) {
	x := &partitioned{remote: objects.Remote(""), segments: make([]*segment, len(segments))}
	reads := []func() error{func() error {
		read, err := readModel()
		x.model, _ = read.(*model)
		return err
	}}
	for i, stored := range segments {
		if int64(x.info.Rows)+int64(stored.Rows) >= quant.NoPosition {
			return nil, fault.New(fault.ErrInput, "an index holds at most %d rows", uint32(quant.NoPosition-1))
		}
		first := uint32(x.info.Rows)
		reads = append(reads, func() (err error) {
			x.segments[i], err = openSegment(ctx, objects, stored, first)
			return err
		})
		x.info.Rows += stored.Rows
		x.info.EndID = stored.EndID
	}
	if err := store.Together(ctx, x.remote, reads...); err != nil {
		return nil, err
	}

	x.sizes = make([]int32, x.Partitions())
	for _, s := range x.segments {
		for p := range x.sizes {
			x.sizes[p] += int32(s.size(p))
		}
	}
	x.whole = x.wholeScope()
	x.describe()
	if x.Kind == kindGraph {
		return &linked{partitioned: x, opening: make(chan struct{}, 1)}, nil
	}
	return x, nil
}

// describe completes info, which has its Rows and EndID.
func (x *partitioned) describe() {
	x.info.Spec = x.Spec
	x.info.ID = uuid.NewString()
	x.info.Dim = x.Dim
	x.info.VectorBytes = x.records().Size()
	x.info.EndAddress = uint64(x.info.Rows)
	if x.Lean {
		x.info.EndAddress = x.info.EndID
	}

	centroids := x.Partitions() * 6 * x.codeDim() // as floats, and packed for routing
	directories := x.Partitions() * 16 * len(x.segments)
	codebooks := 12 * len(x.codebook)
	ids := x.listBytes(x.info.Rows) + x.info.Rows/4
	checked := x.info.Rows / 4 // a bit for each block of vectors, and for each row that walks read
	x.info.HeapBytes = int64(centroids + directories + codebooks + ids + checked)
}

func (x *partitioned) Info() *index.Info { return &x.info }

// parts appends the pieces of ascending partitions, segment by segment.
func (x *partitioned) parts(parts []store.Part, partitions []int32) []store.Part {
	for _, s := range x.segments {
		for _, p := range partitions {
			if s.size(int(p)) > 0 {
				parts = append(parts, store.Part{Of: s.partitions, Number: int(p)})
			}
		}
	}
	return parts
}

// atHand reports whether reading some partitions takes no round trip.
func (x *partitioned) atHand(partitions []int32) bool {
	if !x.remote {
		return true
	}
	return !slices.ContainsFunc(x.parts(nil, partitions), func(part store.Part) bool { return !part.Ready() })
}

func (x *partitioned) Prewarm(ctx context.Context) (bytes int64, err error) {
	for _, s := range x.segments {
		scanned := s.partitions
		bytes += s.Directory.Offset + s.Map.Length
		if x.Kind == kindFlat {
			scanned = s.vectors
			bytes += s.Vectors.Length
		}
		err := store.Together(ctx, x.remote,
			func() error { return s.positions.ReadAll(ctx) },
			func() error { return scanned.ReadAll(ctx) },
		)
		if err != nil {
			return 0, err
		}
		if err := s.partitions.ReadAll(ctx); err != nil { // those of a flat index still have its row ids
			return 0, err
		}
	}
	return bytes, nil
}

func (x *partitioned) segmentNumber(position uint32) int {
	return sort.Search(len(x.segments), func(i int) bool { return x.segments[i].end() > position })
}

func (x *partitioned) segmentAt(position uint32) *segment {
	return x.segments[x.segmentNumber(position)]
}

// partitionAt bisects without a branch, which would be mispredicted half of the time.
func (x *partitioned) partitionAt(position uint32) int32 {
	starts := x.segmentAt(position).starts
	last := 0 // of those known to start at or before the position
	for left := len(starts); left > 1; left -= left / 2 {
		allIfBeyond := (int64(position) - int64(starts[last+left/2])) >> 63
		last += left / 2 &^ int(allIfBeyond)
	}
	return int32(last)
}
