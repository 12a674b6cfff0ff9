package graph

import (
	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/quant"
	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/vector"
)

const (
	// Degree is the most links that a row has.
	Degree = simd.BlockRows
	// linkBytes is the size of a node's list of links.
	linkBytes = 4 * Degree
	// trailerBytes ends a node with its checksum, and keeps the next one on a cache line.
	trailerBytes = 64
)

// node is one row's stored links: the positions of the linked rows, padded with quant.NoPosition, then a block of their
// codes, and then the trailer.
type node []byte

// NodeBytes returns the size of a node.
func NodeBytes(codec *quant.RaBitQ) int { return linkBytes + codec.BlockBytes() + trailerBytes }

func (n node) links() *[Degree]uint32 { return (*[Degree]uint32)(vector.View[uint32](n)) }
func (n node) withoutTrailer() []byte { return n[:len(n)-trailerBytes] }
func (n node) block() []byte          { return n[linkBytes : len(n)-trailerBytes] }

// seal writes the trailer.
func (n node) seal() {
	clear(n[len(n)-trailerBytes:])
	index.Seal(n[:len(n)-index.ChecksumBytes])
}
