package query

import (
	"context"
	"math/bits"
	"slices"
	"sync"

	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/vector"
	"github.com/adjoindb/adjoin/internal/work"
)

const (
	// fewestForProduct is the size of a group from which a matrix product beats scoring pair by pair.
	fewestForProduct = 8
	// groupValues is about how much of the queries fits in a core's level-2 cache beside the rows.
	groupValues = 64 << 10
	slabRows    = 8 * simd.TileRows
)

// exactScan finds the exact nearest rows for a batch. A matrix product shortlists, with a margin that covers
// its rounding, and the shortlist is scored by differences; so the answer is that of scoring every pair.
type exactScan struct {
	metric vector.Metric
	dim    int
	// slack bounds the relative rounding error of a product and of the distance that it stands for.
	slack  float32
	groups []*queryGroup
}

type queryGroup struct {
	queries []*query
	packed  func() *simd.Matrix
}

type exactBuffers struct {
	bias, scores []float32
	masks        []uint32
	rows         [slabRows][]float32
	scales       [slabRows]float32
}

var exactBufferPool = sync.Pool{New: func() any { return new(exactBuffers) }}

func newExactScan(metric vector.Metric, dim int, queries []*query) *exactScan {
	e := &exactScan{metric: metric, dim: dim, slack: float32(5*dim/2+32) * 0x1p-24}
	for members := range slices.Chunk(queries, min(max(groupValues/dim/simd.BlockRows, 2), 8)*simd.BlockRows) {
		e.groups = append(e.groups, &queryGroup{members, sync.OnceValue(func() *simd.Matrix {
			m := simd.NewMatrix(len(members), dim)
			for i, q := range members {
				m.Set(i, q.Values)
			}
			return m
		})})
	}
	return e
}

// offer scores rows for every query. Where there are few groups, workers share the rows out too.
func (e *exactScan) offer(ctx context.Context, env work.Env, rows []vector.Row) error {
	const fewestShardRows = 256
	shards := 1
	if workers := env.Workers(); workers > 1 {
		shards = max(1, min(8*workers/len(e.groups), len(rows)/fewestShardRows))
	}
	return env.For(ctx, len(e.groups)*shards, func(_, task int) error {
		shard := task / len(e.groups)
		e.scan(e.groups[task%len(e.groups)], rows[shard*len(rows)/shards:(shard+1)*len(rows)/shards])
		return nil
	})
}

func (e *exactScan) scan(group *queryGroup, rows []vector.Row) {
	if len(group.queries) < fewestForProduct || len(rows) < simd.TileRows {
		for i := range rows {
			for _, q := range group.queries {
				q.offer(e.metric, &rows[i])
			}
		}
		return
	}
	m, b := *group.packed(), exactBufferPool.Get().(*exactBuffers)
	defer exactBufferPool.Put(b)
	width := len(m.Bias)
	b.bias, b.scores, b.masks = append(b.bias[:0], m.Bias...), work.Resize(b.scores, slabRows*width), work.Resize(b.masks, width/simd.BlockRows)
	m.Bias = b.bias
	// Slabs start small, since limits fall fastest at first.
	for done := 0; done < len(rows); {
		slab := rows[done:min(len(rows), done+min(max(done/2/simd.TileRows, 1)*simd.TileRows, slabRows))]
		done += len(slab)
		for i, q := range group.queries {
			m.Bias[i] = e.queryTerm(q)
		}
		for i := range slab {
			if b.rows[i], b.scales[i] = slab[i].Values, -slab[i].Scale; e.metric == vector.L2 {
				b.scales[i] = -2
			}
		}
		m.Product(b.scores, b.rows[:len(slab)], b.scales[:])
		for i := range slab {
			simd.AtMost(b.masks, b.scores[i*width:][:width], e.rowLimit(&slab[i]))
			for word, mask := range b.masks {
				for ; mask != 0; mask &= mask - 1 {
					if column := word*simd.BlockRows + bits.TrailingZeros32(mask); column < len(group.queries) {
						group.queries[column].offer(e.metric, &slab[i])
					}
				}
			}
		}
	}
}

// A pair can be within the query's limit only if queryTerm + scale·⟨q,x⟩ ≤ rowLimit. Vectors whose squares
// overflow or vanish always pass. Under dot the error, slack·‖q‖‖x‖, is at most slack·(‖q‖² + ‖x‖²).

func (e *exactScan) queryTerm(q *query) float32 {
	limit := q.best.Limit()
	switch {
	case q.Square > vector.MaxSafeSquare:
		return -infinity
	case e.metric == vector.L2:
		return (1-e.slack)*q.Square - (1+e.slack)*limit*limit
	case e.metric == vector.Cosine:
		return 1 - limit - 4*e.slack
	default:
		return -limit - e.slack*q.Square
	}
}

func (e *exactScan) rowLimit(row *vector.Row) float32 {
	switch {
	case !(row.Square > vector.MinSafeSquare && row.Square < vector.MaxSafeSquare):
		return infinity
	case e.metric == vector.L2:
		return -(1 - e.slack) * row.Square
	case e.metric == vector.Cosine:
		return 0
	default:
		return e.slack * row.Square
	}
}
