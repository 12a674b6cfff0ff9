package graph

import (
	"math"
	"slices"

	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/topk"
)

// chooser picks a row's links. It keeps its buffers from row to row.
type chooser struct {
	kept     []topk.Key
	shadowed []topk.Key
}

// choose returns up to Degree of the candidates, which are keys of a squared distance and a position, or noKey.
//
// Going outward, it passes over one that lies within 60° of a kept one, since a walk can reach it from there. The
// nearest of those fill the places that are left, which a scan pays for anyway.
func (c *chooser) choose(candidates []topk.Key, row func(position uint32) []float32) []topk.Key {
	const mostCandidates = 5 * Degree // a hub may have any number
	slices.Sort(candidates)
	candidates = slices.Compact(candidates)
	c.kept = c.kept[:0]
	c.shadowed = c.shadowed[:0]
	for _, candidate := range candidates[:min(len(candidates), mostCandidates)] {
		if len(c.kept) == Degree || candidate == noKey {
			break
		}
		shadows := func(kept topk.Key) bool { return narrow(kept, candidate, row) }
		if slices.ContainsFunc(c.kept, shadows) {
			c.shadowed = append(c.shadowed, candidate)
		} else {
			c.kept = append(c.kept, candidate)
		}
	}
	c.kept = append(c.kept, c.shadowed[:min(len(c.shadowed), Degree-len(c.kept))]...)
	return c.kept
}

// narrow reports whether the links to two rows are under 60° apart, by the law of cosines, or the rows are copies.
func narrow(a, b topk.Key, row func(position uint32) []float32) bool {
	toA, toB := float64(a.Score()), float64(b.Score())
	between := float64(simd.SquaredDistance(row(a.Position()), row(b.Position()), 1))
	return between == 0 || toA > 0 && between < toA+toB-math.Sqrt(toA*toB)
}
