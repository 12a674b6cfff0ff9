package ivf

import (
	"context"
	"sync/atomic"

	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/index/graph"
	"github.com/adjoindb/adjoin/internal/quant"
	"github.com/adjoindb/adjoin/internal/store"
)

// linked is an open index of the kind graph: the partitions of rq, and links between the rows.
type linked struct {
	*partitioned
	objects store.Objects
	links   index.Links

	// graph is opened by the first walk, which puts a token in opening meanwhile.
	graph   atomic.Pointer[graph.Graph]
	opening chan struct{}
}

func (x *linked) UseLinks(objects store.Objects, links index.Links) {
	x.objects = objects
	x.links = links
}

// signs returns the codec of both the partitions and the links.
func (x *linked) signs() *quant.RaBitQ { return x.codec.(*quant.RaBitQ) }

// openGraph maps the links and the vectors. Those of a remote index are first copied to scratch files.
func (x *linked) openGraph(ctx context.Context) (*graph.Graph, error) {
	if g := x.graph.Load(); g != nil {
		return g, nil
	}
	select {
	case x.opening <- struct{}{}:
		defer func() { <-x.opening }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if g := x.graph.Load(); g != nil {
		return g, nil
	}
	vectors, err := x.residentVectors(ctx)
	if err != nil {
		return nil, err
	}
	pieces, err := x.links.Pieces(ctx, x.objects)
	if err != nil {
		return nil, err
	}
	files := graph.Files{Vectors: *vectors, Codec: x.signs(), Metric: x.Metric, Scale: x.Scale}
	files.NodesURI = x.objects.URI(x.links.Name)
	files.Nodes, files.NodesMapping, err = pieces.Resident(ctx)
	if err != nil {
		return nil, err
	}
	g := graph.New(files)
	x.graph.Store(g)
	return g, nil
}

func (x *linked) residentVectors(ctx context.Context) (*graph.Vectors, error) {
	vectors := graph.NewVectors(x.records())
	for _, s := range x.segments {
		records, mapping, err := s.vectors.Resident(ctx)
		if err != nil {
			return nil, err
		}
		vectors.Add(graph.Run{First: s.first, FirstID: s.FirstID, Records: records, Mapping: mapping, URI: s.uri})
	}
	return vectors, nil
}

// Prewarm counts what the cache must hold, which the links and the vectors are not part of.
func (x *linked) Prewarm(ctx context.Context) (bytes int64, err error) {
	if _, err := x.openGraph(ctx); err != nil {
		return 0, err
	}
	return x.partitioned.Prewarm(ctx)
}
