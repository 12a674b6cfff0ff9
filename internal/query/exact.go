package query

import (
	"context"
	"math"
	"math/bits"
	"sync"

	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/vector"
	"github.com/adjoindb/adjoin/internal/work"
)

const (
	// Below these counts, scoring pair by pair beats packing the rows for a matrix product.
	fewestQueries, fewestRows = 12, 16
	// A block of rows is packed once, and then meets a span of queries at a time.
	blockValues, mostBlockRows = 1 << 19, 2048
	spanQueries                = 16 * simd.TileRows
	// mostSeeds is the most rows that are picked one by one to give a query its first limit.
	mostSeeds = 32
)

// scanExactly offers every row to every query. A matrix product shortlists, with a margin that covers its
// rounding, and the shortlist is scored by differences; so the answer is that of scoring every pair.
func scanExactly(ctx context.Context, env work.Env, metric vector.Metric, queries []*query, rows []vector.Row) error {
	if len(rows) == 0 {
		return nil
	}
	dim, spans := len(rows[0].Values), (len(queries)+spanQueries-1)/spanQueries
	count := (len(rows)-1)/min(max(blockValues/dim, simd.BlockRows), mostBlockRows) + 1
	if spans < env.Workers() {
		count = max(count, min(2*env.Workers(), len(rows)/256))
	}
	size := simd.RoundUp((len(rows)+count-1)/count, simd.BlockRows)
	blocks := make([]exactBlock, (len(rows)+size-1)/size)
	for b := range blocks {
		blocks[b].metric, blocks[b].rows = metric, rows[b*size:min(len(rows), (b+1)*size)]
	}
	err := env.For(ctx, len(blocks)*spans, func(_, task int) error {
		block, span := &blocks[task/spans], queries[task%spans*spanQueries:]
		if span = span[:min(len(span), spanQueries)]; len(queries) < fewestQueries || len(rows) < fewestRows {
			block.offerAll(span)
		} else {
			block.offerShortlist(span)
		}
		return nil
	})
	for b := range blocks {
		if m := blocks[b].matrix; m != nil {
			matrices.Put(m)
		}
	}
	return err
}

// exactBlock is rows whose product with a query scores each with a lower bound of its distance, in the terms
// of threshold.
type exactBlock struct {
	metric vector.Metric
	rows   []vector.Row
	once   sync.Once
	matrix *simd.Matrix
	slack  float32
}

type exactBuffers struct {
	scores, packed []float32
	masks          []uint32
	queries        [spanQueries][]float32
	scales         [spanQueries]float32
}

var (
	matrices        = sync.Pool{New: func() any { return new(simd.Matrix) }}
	exactBufferPool = sync.Pool{New: func() any { return new(exactBuffers) }}
)

func (b *exactBlock) offerAll(queries []*query) {
	if len(queries) < fewestQueries { // whichever side is small stays in the CPU's cache
		for i := range b.rows {
			for _, q := range queries {
				q.offer(b.metric, &b.rows[i])
			}
		}
		return
	}
	for _, q := range queries {
		for i := range b.rows {
			q.offer(b.metric, &b.rows[i])
		}
	}
}

// slack bounds the relative rounding error of a product and of the distance that it stands for.
// Under dot that error, slack·‖q‖‖x‖, is at most slack·(‖q‖² + ‖x‖²).
func slack(dim int) float32 { return floatSlack(dim) + simd.ProductError(dim) }

func floatSlack(dim int) float32 { return float32(5*dim/2+32) * 0x1p-24 }

func (b *exactBlock) pack(scaled []float32) {
	b.matrix = matrices.Get().(*simd.Matrix)
	b.matrix.Reset(len(b.rows), len(scaled))
	b.slack = slack(len(scaled))
	for i, row := range b.rows {
		values, bias := row.Values, &b.matrix.Bias[i]
		switch {
		case !(row.Square > vector.MinSafeSquare && row.Square < vector.MaxSafeSquare):
			clear(scaled) // its products might overflow or vanish, so it is always shortlisted
			values, *bias = scaled, -infinity
		case b.metric == vector.L2:
			*bias = (1 - b.slack) * row.Square
		case b.metric == vector.Dot:
			*bias = -b.slack * row.Square
		default:
			vector.Scale(scaled, values, row.Scale)
			values = scaled
		}
		b.matrix.Set(i, values)
	}
}

// threshold returns the score above which a row cannot be within the query's limit.
func (b *exactBlock) threshold(q *query) float32 {
	limit, slack := q.best.Limit(), b.slack
	switch b.metric {
	case vector.L2:
		limit = (1+slack)*limit*limit - (1-slack)*q.Square
	case vector.Dot:
		limit += slack * q.Square
	default:
		limit += slack + 3*floatSlack(len(q.Values)) - 1
	}
	return min(limit, math.MaxFloat32)
}

func (b *exactBlock) offerShortlist(queries []*query) {
	buffers := exactBufferPool.Get().(*exactBuffers)
	defer exactBufferPool.Put(buffers)
	buffers.packed = work.Resize(buffers.packed, len(b.rows[0].Values))
	b.once.Do(func() { b.pack(buffers.packed) })
	width := len(b.matrix.Bias)
	buffers.scores, buffers.masks = work.Resize(buffers.scores, len(queries)*width), work.Resize(buffers.masks, width/simd.BlockRows)
	for i, q := range queries {
		if buffers.queries[i], buffers.scales[i] = q.Values, -1; b.metric == vector.L2 {
			buffers.scales[i] = -2
		}
	}
	b.matrix.Product(buffers.scores, buffers.queries[:len(queries)], buffers.scales[:])
	for i, q := range queries {
		if q.Square > vector.MinSafeSquare && q.Square < vector.MaxSafeSquare {
			b.offerScored(q, buffers.scores[i*width:][:width], buffers.masks)
		} else {
			b.offerAll(queries[i : i+1])
		}
	}
}

func (b *exactBlock) offerScored(q *query, scores []float32, masks []uint32) {
	for seeds := min(mostSeeds, len(b.rows)); seeds > 0 && q.best.Limit() == infinity; seeds-- {
		nearest := simd.ArgMin(scores)
		q.offer(b.metric, &b.rows[nearest])
		scores[nearest] = infinity
	}
	threshold := b.threshold(q)
	simd.AtMost(masks, scores, threshold)
	for word, mask := range masks {
		for ; mask != 0; mask &= mask - 1 {
			if i := word*simd.BlockRows + bits.TrailingZeros32(mask); scores[i] <= threshold {
				q.offer(b.metric, &b.rows[i])
				threshold = b.threshold(q)
			}
		}
	}
}
