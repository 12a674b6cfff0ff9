package ivf

import (
	"context"
	"runtime"

	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/index/graph"
	"github.com/adjoindb/adjoin/internal/kmeans"
	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/store"
	"github.com/adjoindb/adjoin/internal/work"
)

// Link makes the links from a join of the index with itself, through its partitions.
func (x *linked) Link(
	ctx context.Context, env work.Env, objects store.Objects, earlier *index.Links,
) (index.Links, error) {
	links := index.Links{
		File:      index.File{Name: index.NewFileName(".graph")},
		NodeBytes: int64(graph.NodeBytes(x.signs())),
	}
	links.Size = int64(x.info.Rows) * links.NodeBytes
	vectors, err := x.residentVectors(ctx)
	if err != nil {
		return links, err
	}
	defer runtime.KeepAlive(vectors)
	input := graph.Input{
		Codec: x.signs(),
		Rows:  x.projectVectors(vectors),
		Search: func(ctx context.Context, first, end int, found func(int, []uint32)) error {
			return x.searchNear(ctx, env.Quiet(), vectors, first, end, found)
		},
	}
	if earlier != nil {
		nodes, mapping, err := checkedNodes(ctx, objects, *earlier)
		if err != nil {
			return links, err
		}
		defer runtime.KeepAlive(mapping)
		input.Earlier = nodes
	}

	out, err := objects.Create(store.ExpectSize(ctx, links.Size), links.Name)
	if err != nil {
		return links, err
	}
	defer out.Abort()
	if err := graph.Write(ctx, env, input, out); err != nil {
		return links, err
	}
	return links, out.Commit()
}

// checkedNodes returns all of a file, and the mapping that holds it.
func checkedNodes(ctx context.Context, objects store.Objects, links index.Links) ([]byte, *store.Mapping, error) {
	pieces, err := links.Pieces(ctx, objects)
	if err != nil {
		return nil, nil, err
	}
	nodes, mapping, err := pieces.Resident(ctx)
	if err != nil {
		return nil, nil, err
	}
	return nodes, mapping, pieces.Check(0, nodes)
}

// projectVectors returns the rows in index space, by position.
func (x *linked) projectVectors(vectors *graph.Vectors) kmeans.Rows {
	return kmeans.Rows{
		Len:      x.info.Rows,
		Dim:      x.codeDim(),
		Load:     func(dst []float32, i int) { x.projectRow(dst, vectors.Row(uint32(i), dst)) },
		Prefetch: func(i int) { simd.Prefetch(vectors.Record(uint32(i))) },
	}
}

// searchNear is graph.Input.Search.
func (x *linked) searchNear(
	ctx context.Context, env work.Env, vectors *graph.Vectors, first, end int, found func(int, []uint32),
) error {
	// The links differ little with a better join than this.
	const k, recall, refine = 30, 0.9, 3
	rule, _ := x.calibrated(x.Calibration, k, recall)
	rule.Margin = 0
	rule.Refine = refine
	pass := &index.Pass{K: k, Rule: rule}

	all := make([]index.Query, end-first)
	queries := make([]*index.Query, len(all))
	for i := range all {
		var buffer []float32
		if x.Half {
			buffer = make([]float32, x.Dim)
		}
		row := vectors.Row(uint32(first+i), buffer)
		all[i] = index.Query{Row: row, Self: row.ID, Scope: x.whole, Pass: pass}
		queries[i] = &all[i]
	}
	_, err := x.partitioned.Candidates(ctx, env, queries, func(at int, group []index.Found) {
		for i := range group {
			found(first+at+i, group[i].Addresses)
		}
	})
	return err
}
