// Package ivf is the partitioned kinds of index: rq, flat, sq, pq, hnsw and graph. k-means divides the rows among
// partitions, a quant.Codec encodes each row's residual from its centroid, and a query scans the codes of the
// partitions near it. In a graph index it may instead walk on from the nearest, through package graph.
//
// A position says where a row's codes lie: positions count through the segments, and within each through the
// partitions. docs/architecture.md explains probing and calibration, and docs/format.md the files.
package ivf

import (
	"cmp"
	"math"
	"slices"

	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/kmeans"
	"github.com/adjoindb/adjoin/internal/quant"
	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/vector"
)

// The kinds, which differ only in their codec, but that graph is rq with links.
const (
	kindRQ    = "rq"
	kindFlat  = "flat"
	kindSQ    = "sq"
	kindPQ    = "pq"
	kindHNSW  = "hnsw"
	kindGraph = "graph"
)

// allowedBits has the bits that each kind may have, its default first.
var allowedBits = map[string][]int{
	kindRQ:    {1, 2, 3, 4, 5, 6, 7, 8},
	kindFlat:  {0},
	kindSQ:    {8},
	kindPQ:    {4, 8},
	kindHNSW:  {8},
	kindGraph: {1},
}

func init() {
	for _, name := range []string{kindRQ, kindFlat, kindSQ, kindPQ, kindHNSW, kindGraph} {
		index.Register(name, family{})
	}
}

// family is the index.Kind of them all.
type family struct{}

func (family) Complete(spec index.Spec) (index.Spec, error) {
	bits, known := allowedBits[spec.Kind]
	if !known {
		return spec, index.TooNew(spec)
	}
	spec.Bits = cmp.Or(spec.Bits, bits[0])
	switch {
	case spec.Kind == kindFlat && (spec.Lean || spec.Bits != 0):
		return spec, fault.New(fault.ErrOption, "a flat index is only exact vectors, so it has no bits and cannot be lean")
	case spec.Kind == kindGraph && spec.Lean:
		return spec, fault.New(fault.ErrOption, "a graph index walks through its exact vectors, so it cannot be lean")
	case !slices.Contains(bits, spec.Bits):
		return spec, fault.New(fault.ErrOption,
			"%s cannot have %d bits: rq has 1 to 8, pq 4 or 8, sq and hnsw 8, and graph 1", spec.Kind, spec.Bits)
	case spec.Partitions < 0:
		return spec, fault.New(fault.ErrOption, "partitions cannot be negative")
	}
	return spec, nil
}

// newCodec returns the codec of a model whose spec is complete.
func newCodec(m *model) quant.Codec {
	dim := m.codeDim()
	innerProduct := m.Metric == vector.Dot
	switch m.Kind {
	case kindFlat:
		return &quant.Flat{Dim: m.Dim, Metric: m.Metric, Scoring: m.scoring}
	case kindSQ:
		return quant.NewScalar(dim, innerProduct)
	case kindPQ:
		return quant.NewProduct(dim, m.Bits, innerProduct, m.codebook)
	case kindHNSW:
		return quant.Graph{Scalar: quant.NewScalar(dim, innerProduct)}
	default:
		return quant.NewRaBitQ(dim, m.Bits, innerProduct, m.Seed)
	}
}

// partitionsFor returns how many partitions to train for so many rows.
func partitionsFor(spec index.Spec, rows int) int {
	const (
		fewestRows = 4       // of a partition, whatever number was asked for
		graphRows  = 1 << 17 // of a partition that is searched by its own graph
	)
	switch {
	case spec.Partitions > 0:
		return min(spec.Partitions, max(1, rows/fewestRows))
	case spec.Kind == kindHNSW:
		return rows/graphRows + 1
	}
	return defaultPartitions(rows)
}

// defaultPartitions balances routing, whose cost grows with the count, against scanning, whose cost falls with it.
func defaultPartitions(rows int) int {
	const perRoot = 1.75
	count := min(int(perRoot*math.Sqrt(float64(rows))), rows/kmeans.RowsPerCentroid)
	if count > simd.BlockRows {
		count -= count % simd.BlockRows // routing scores whole blocks of centroids
	}
	return max(count, 1)
}
