package graph

import (
	"sync/atomic"

	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/quant"
	"github.com/adjoindb/adjoin/internal/store"
	"github.com/adjoindb/adjoin/internal/vector"
)

// Graph is the nodes and the exact vectors of an index, in memory. It is safe for concurrent use.
type Graph struct {
	Files
	nodeBytes int
	// checked has a bit for each row whose node and vector have passed their checksums.
	checked []atomic.Uint32
}

// Files is what a Graph reads.
type Files struct {
	Vectors
	Codec  *quant.RaBitQ
	Metric vector.Metric
	// Scale takes a difference of two vectors into the codec's space.
	Scale        float32
	Nodes        []byte
	NodesMapping *store.Mapping
	// NodesURI names their file in errors.
	NodesURI string
}

// New reads nothing yet.
func New(files Files) *Graph {
	g := &Graph{Files: files, nodeBytes: NodeBytes(files.Codec)}
	g.checked = make([]atomic.Uint32, len(files.Nodes)/g.nodeBytes/32+1)
	return g
}

func (g *Graph) node(position uint32) node { return g.Nodes[int(position)*g.nodeBytes:][:g.nodeBytes] }

// check verifies a row's node and vector, the first time that they are used.
func (g *Graph) check(position uint32) error {
	word, bit := &g.checked[position/32], uint32(1)<<(position%32)
	if word.Load()&bit != 0 {
		return nil
	}
	if !index.Sealed(g.Record(position)) {
		return index.Damaged(g.runOf(position).URI, index.ErrChecksum)
	}
	if !index.Sealed(g.node(position)) {
		return index.Damaged(g.NodesURI, index.ErrChecksum)
	}
	word.Or(bit)
	return nil
}
