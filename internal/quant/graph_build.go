package quant

import (
	"math/bits"
	"slices"

	"github.com/adjoindb/adjoin/internal/kmeans"
	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/topk"
	"github.com/adjoindb/adjoin/internal/vector"
)

// buildBeam is the width of the search for a new row's neighbours.
const buildBeam = 80

type graphBuilder struct {
	graph
	walk
	vectors [][]float32
	keys    []topk.Key
}

// Encode implements Codec. Rows are linked by Euclidean distance under every metric.
func (c Graph) Encode(rows kmeans.Rows, centroid []float32) []byte {
	links := slices.Repeat([]uint32{noRow}, graphWords(rows.Len, levels(rows.Len)))
	b := graphBuilder{graph: graph{rows.Len, links}, vectors: kmeans.NewVectors(rows.Len, rows.Dim)}
	for row, x := range b.vectors {
		rows.Load(x, row)
	}
	// Rows often arrive sorted by topic, and a graph that grows in that order is hard to navigate.
	random := vector.Random(rows.Len)
	for _, row := range random.Sample(rows.Len, rows.Len) {
		if row > 0 {
			b.insert(uint32(row))
		}
	}
	return append(c.Scalar.Encode(rows, centroid), vector.Bytes(links)...)
}

func (b *graphBuilder) distance(x, y uint32) float32 {
	return simd.SquaredDistance(b.vectors[x], b.vectors[y], 1)
}

func (b *graphBuilder) insert(row uint32) {
	t := target{
		absent:   row,
		score:    func(other uint32) float32 { return b.distance(row, other) },
		prefetch: func(other uint32) { simd.Prefetch(vector.Bytes(b.vectors[other][:min(128, len(b.vectors[other]))])) },
	}
	top := bits.TrailingZeros32(row) / levelShift
	entry := b.descend(b.graph, top, t)
	for level := top; level >= 0; level-- {
		b.explore(b.graph, level, entry, buildBeam, t)
		entry, b.keys = b.beam[0].key, b.keys[:0]
		for _, found := range b.beam {
			b.keys = append(b.keys, found.key)
		}
		for _, neighbour := range b.choose(b.neighbours(level, row)[:degree/2]) {
			b.link(level, neighbour, row)
		}
	}
}

// choose fills a list from b.keys, which are in order, leaving out each row that one already chosen is nearer to.
func (b *graphBuilder) choose(list []uint32) []uint32 {
	chosen := list[:0]
	for _, key := range b.keys {
		shadowed := func(other uint32) bool { return b.distance(key.Position(), other) < key.Score() }
		if len(chosen) < len(list) && !slices.ContainsFunc(chosen, shadowed) {
			chosen = append(chosen, key.Position())
		}
	}
	for i := len(chosen); i < len(list); i++ {
		list[i] = noRow
	}
	return chosen
}

func (b *graphBuilder) link(level int, from, to uint32) {
	list := b.neighbours(level, from)
	if free := slices.Index(list, noRow); free >= 0 {
		list[free] = to
		return
	}
	b.keys = append(b.keys[:0], topk.NewKey(b.distance(from, to), to))
	for _, other := range list {
		b.keys = append(b.keys, topk.NewKey(b.distance(from, other), other))
	}
	slices.Sort(b.keys)
	b.choose(list)
}
