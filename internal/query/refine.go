package query

import (
	"context"
	"slices"

	"github.com/adjoindb/adjoin/internal/ivf"
	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/topk"
	"github.com/adjoindb/adjoin/internal/vector"
	"github.com/adjoindb/adjoin/internal/work"
)

// refineBytes is the most exact vectors that all workers together hold at once.
const refineBytes = 32 << 20

// candidates is what the scan kept for a batch: up to each rows a query.
type candidates struct {
	each int
	// A ref has a position in its high half. Its low half is its query or, with estimates, its place in them.
	refs      []uint64
	estimates []float32
	// absent is the position of the places that no row fills. It sorts last.
	absent uint32
}

func newCandidates(queries, each, rows int, estimated bool) *candidates {
	c := &candidates{each: each, refs: make([]uint64, queries*each), absent: uint32(rows)}
	if estimated {
		c.estimates = make([]float32, len(c.refs))
	}
	return c
}

func (c *candidates) set(query int, keys []topk.Key) {
	first := query * c.each
	for i, key := range keys {
		owner := query
		if c.estimates != nil {
			owner, c.estimates[first+i] = first+i, key.Score()
		}
		c.refs[first+i] = uint64(key.Position())<<32 | uint64(owner)
	}
	for i := len(keys); i < c.each; i++ {
		c.refs[first+i] = uint64(c.absent) << 32
	}
}

// sorted returns the refs in storage order.
func (c *candidates) sorted() []uint64 {
	refs := topk.SortByHigh(c.refs, c.absent)
	for len(refs) > 0 && position(refs[len(refs)-1]) == c.absent {
		refs = refs[:len(refs)-1]
	}
	return refs
}

func position(ref uint64) uint32 { return uint32(ref >> 32) }

// refine turns candidates into hits. Each distinct row is read once, in storage order, and offered only to the
// queries whose candidate it is.
func (s *Searcher) refine(ctx context.Context, queries []*query, found *candidates) error {
	const fewestRefs = 2048
	refs, workers := found.sorted(), s.env.Workers()
	s.counters.candidates.Add(int64(len(refs)))
	if found.estimates != nil {
		return s.keepEstimates(ctx, queries, found, refs)
	}
	mostRows := max(1, int(min(refineBytes, work.Memory()/8))/workers/s.index.VectorBytes())
	chunks := splitRefs(refs, mostRows, max(fewestRefs, len(refs)/(16*workers)))
	type buffers struct {
		reader    ivf.Reader
		positions []uint32
	}
	all, metric := make([]buffers, min(workers, len(chunks))), s.settings.Metric
	return s.env.For(ctx, len(chunks), func(worker, i int) error {
		b, refs := &all[worker], chunks[i]
		b.positions = b.positions[:0]
		for j, ref := range refs {
			if j == 0 || position(ref) != position(refs[j-1]) {
				b.positions = append(b.positions, position(ref))
			}
		}
		defer s.counters.read(len(b.positions), s.index.VectorBytes())()
		return b.reader.Vectors(ctx, s.index, b.positions, func(row vector.Row) {
			for at := position(refs[0]); len(refs) > 0 && position(refs[0]) == at; refs = refs[1:] {
				if len(refs) > 2 {
					simd.Prefetch(vector.Bytes(queries[uint32(refs[2])].Values[:min(s.dim, 512)]))
				}
				queries[uint32(refs[0])].offer(metric, &row)
			}
		})
	})
}

// splitRefs cuts sorted refs, between rows, into chunks of at most mostRows rows and about mostRefs refs.
func splitRefs(refs []uint64, mostRows, mostRefs int) (chunks [][]uint64) {
	for len(refs) > 0 {
		end := min(len(refs), mostRefs)
		if int(position(refs[end-1])-position(refs[0])) >= mostRows {
			rows := 1
			for end = 1; end < min(len(refs), mostRefs) && rows < mostRows; end++ {
				rows += int(min(position(refs[end])-position(refs[end-1]), 1))
			}
		}
		for end < len(refs) && position(refs[end]) == position(refs[end-1]) {
			end++
		}
		chunks, refs = append(chunks, refs[:end]), refs[end:]
	}
	return chunks
}

// keepEstimates makes hits of the candidates as they are. It reads only their partitions' row ids.
func (s *Searcher) keepEstimates(ctx context.Context, queries []*query, found *candidates, refs []uint64) error {
	estimators := make([]func(float32) float32, len(queries))
	for i, q := range queries {
		estimators[i] = s.index.Estimator(q.Row)
	}
	partitions := make([]int32, len(refs))
	for i, ref := range refs {
		partitions[i] = s.index.PartitionAt(position(ref))
	}
	slices.Sort(partitions)
	return s.env.For(ctx, 1, func(int, int) error {
		return new(ivf.Reader).Partitions(ctx, s.index, slices.Compact(partitions), func(piece ivf.Piece) error {
			for ; len(refs) > 0 && position(refs[0]) < piece.First+uint32(piece.Rows); refs = refs[1:] {
				place := int(uint32(refs[0]))
				owner := place / found.each
				queries[owner].best.Push(topk.Hit{RowID: piece.RowID(position(refs[0])), Distance: estimators[owner](found.estimates[place])})
			}
			return nil
		})
	})
}
