package quant

import (
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/adjoindb/adjoin/internal/kmeans"
	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/topk"
	"github.com/adjoindb/adjoin/internal/vector"
	"github.com/adjoindb/adjoin/internal/work"
)

// buildBeam is the width of the search for a new row's neighbours.
const buildBeam = 80

// graphBuilder links rows by the Euclidean distance between what their 8-bit codes stand for.
type graphBuilder struct {
	graph
	walk
	fields
	codes []byte
	// lengths has each row's ‖r‖, and units that over the length of its levels.
	lengths, units []float32
	keys           []topk.Key
	// origin is the row whose neighbours are sought, and chosen those picked so far.
	origin probe
	chosen [degree]probe
}

// probe is a row, ready to be compared with others' codes.
type probe struct {
	row    uint32
	levels []int16 // 2y
	sum    int32
}

// Encode implements Codec.
func (c Graph) Encode(ctx context.Context, rows kmeans.Rows, centroid []float32) []byte {
	links := slices.Repeat([]uint32{noRow}, graphWords(rows.Len, levels(rows.Len)))
	b := graphBuilder{graph: graph{rows.Len, links}, fields: c.fields, codes: c.Scalar.Encode(ctx, rows, centroid)}
	r := make([]float32, rows.Dim)
	for row := range uint32(rows.Len) {
		residual(r, rows, int(row), centroid)
		b.load(&b.origin, row)
		square := float64(simd.Dot(r, r))
		b.lengths, b.units = append(b.lengths, float32(math.Sqrt(square))), append(b.units, float32(math.Sqrt(square/float64(b.dot(&b.origin, row)))))
	}
	// Rows often arrive sorted by topic, and a graph that grows in that order is hard to navigate.
	random := vector.Random(rows.Len)
	for _, row := range random.Sample(rows.Len, rows.Len) {
		if row > 0 && ctx.Err() == nil {
			b.insert(uint32(row))
		}
	}
	return append(b.codes, vector.Bytes(links)...)
}

func (b *graphBuilder) code(row uint32) []byte { return b.row(b.codes, int(row))[factorBytes:] }

func (b *graphBuilder) load(p *probe, row uint32) {
	p.row, p.levels, p.sum = row, work.Resize(p.levels, b.dim), 0
	clear(p.levels[b.values:])
	levels, sum := p.levels[:b.values], int32(0)
	for d, level := range b.code(row)[:len(levels)] {
		levels[d] = 2*int16(level) - 255
		sum += int32(levels[d])
	}
	p.sum = sum
}

// dot returns ⟨2y,2y′⟩. In very high dimensions it is summed in parts, each of which fits in 32 bits.
func (b *graphBuilder) dot(p *probe, row uint32) float32 {
	const part = 1 << 14
	code, dot := b.code(row), int64(0)
	for at := 0; at < len(code); at += part {
		dot += int64(simd.FieldDot(code[at:min(at+part, len(code))], 8, p.levels[at:]))
	}
	return float32(2*dot - 255*int64(p.sum))
}

func (b *graphBuilder) distance(p *probe, row uint32) float32 {
	x, y := b.lengths[p.row], b.lengths[row]
	return x*x + y*y - 2*b.units[p.row]*b.units[row]*b.dot(p, row)
}

func (b *graphBuilder) insert(row uint32) {
	t := target{
		absent:   row,
		score:    func(other uint32) float32 { return b.distance(&b.origin, other) },
		prefetch: func(other uint32) { simd.Prefetch(b.code(other)[:min(prefetchBytes, b.dim)]) },
	}
	b.load(&b.origin, row)
	top := bits.TrailingZeros32(row) / levelShift
	entry := b.descend(b.graph, top, t)
	for level := top; level >= 0; level-- {
		b.load(&b.origin, row)
		b.explore(b.graph, level, entry, buildBeam, t)
		entry, b.keys = b.beam[0].key, b.keys[:0]
		for _, found := range b.beam {
			b.keys = append(b.keys, found.key)
		}
		for _, neighbour := range b.choose(b.neighbours(level, row)[:degree*3/4]) {
			b.link(level, neighbour, row)
		}
	}
}

// choose fills a list from b.keys, which are in order, leaving out each row that one already chosen is nearer to.
func (b *graphBuilder) choose(list []uint32) []uint32 {
	chosen := list[:0]
	for _, key := range b.keys {
		if len(chosen) == len(list) {
			break
		}
		if !slices.ContainsFunc(b.chosen[:len(chosen)], func(p probe) bool { return b.distance(&p, key.Position()) < key.Score() }) {
			b.load(&b.chosen[len(chosen)], key.Position())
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
	b.load(&b.origin, from)
	b.keys = append(b.keys[:0], topk.NewKey(b.distance(&b.origin, to), to))
	for _, other := range list {
		b.keys = append(b.keys, topk.NewKey(b.distance(&b.origin, other), other))
	}
	slices.Sort(b.keys)
	b.choose(list)
}
