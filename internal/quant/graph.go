package quant

import (
	"math"
	"slices"

	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/topk"
	"github.com/adjoindb/adjoin/internal/vector"
)

const (
	// degree is the most neighbours that a row has on one level.
	degree = 32
	// levelShift makes each level a sixteenth of the one below.
	levelShift    = 4
	prefetchBytes = 512
	noRow         = math.MaxUint32
)

// graph is a hierarchical navigable small world (Malkov and Yashunin, 2018). Level l has the rows whose numbers
// are multiples of 16^l, so row 0 is on all of them. Each has a list of neighbours there, padded with noRow.
type graph struct {
	rows  int
	links []uint32 // level by level, from the lowest
}

func levelRows(rows, level int) int { return (rows-1)>>(levelShift*level) + 1 }

// levels counts those with more than one row, and the lowest in any case.
func levels(rows int) (n int) {
	for n = 1; levelRows(rows, n) > 1; {
		n++
	}
	return n
}

func graphWords(rows, levels int) (words int) {
	for level := range levels {
		words += degree * levelRows(rows, level)
	}
	return words
}

func (g graph) neighbours(level int, row uint32) []uint32 {
	return g.links[graphWords(g.rows, level)+int(row>>(levelShift*level))*degree:][:degree]
}

// walk is a best-first search, and its memory.
type walk struct {
	// seen has, for each row, the number of the last search that scored it.
	seen   []uint32
	search uint32
	// beam is the nearest rows so far, in order; scored is all of them.
	beam   []step
	scored []topk.Key
	fresh  []uint32
}

type step struct {
	key              topk.Key
	counts, expanded bool
}

// target is what a walk looks for.
type target struct {
	score func(row uint32) float32
	// prefetch says that a row will be scored, and counts whether it may be found. Either may be nil.
	prefetch func(row uint32)
	counts   func(row uint32) bool
	// absent is a row not to step on, or is beyond the graph. Calibration's queries are rows of the graph, whose
	// own links would flatter it.
	absent uint32
}

// descend goes greedily from row 0 down to a level.
func (w *walk) descend(g graph, level int, t target) topk.Key {
	t.counts = nil
	entry := topk.NewKey(t.score(0), 0)
	for above := levels(g.rows) - 1; above > level; above-- {
		w.explore(g, above, entry, 1, t)
		entry = w.beam[0].key
	}
	return entry
}

// explore searches one level until no row that is nearer than the width-th that counts is left to expand.
// It returns how many that count it has, up to width.
func (w *walk) explore(g graph, level int, entry topk.Key, width int, t target) (counted int) {
	if w.search++; len(w.seen) < g.rows || w.search == 0 {
		w.seen, w.search = make([]uint32, g.rows), 1
	}
	w.beam, w.scored, w.seen[entry.Position()] = w.beam[:0], w.scored[:0], w.search
	if t.absent < uint32(g.rows) {
		w.seen[t.absent] = w.search
	}
	next := 0
	consider := func(key topk.Key) {
		counts := t.counts == nil || t.counts(key.Position())
		if counts {
			w.scored = append(w.scored, key)
		}
		if counted == width && key > w.beam[len(w.beam)-1].key {
			return
		}
		at := 0
		for end := len(w.beam); at < end; {
			if middle := (at + end) / 2; w.beam[middle].key < key {
				at = middle + 1
			} else {
				end = middle
			}
		}
		w.beam, next = slices.Insert(w.beam, at, step{key: key, counts: counts}), min(next, at)
		if counts {
			counted++
		}
		for last := len(w.beam) - 1; counted > width || counted == width && !w.beam[last].counts; last-- {
			if w.beam[last].counts {
				counted--
			}
			w.beam = w.beam[:last]
		}
	}
	for consider(entry); next < len(w.beam); {
		current := &w.beam[next]
		if next++; current.expanded {
			continue
		}
		current.expanded, w.fresh = true, w.fresh[:0]
		for _, row := range g.neighbours(level, current.key.Position()) {
			if row != noRow && w.seen[row] != w.search {
				if w.seen[row], w.fresh = w.search, append(w.fresh, row); t.prefetch != nil {
					t.prefetch(row)
				}
			}
		}
		for _, row := range w.fresh {
			consider(topk.NewKey(t.score(row), row))
		}
	}
	return counted
}

// Graph is Scalar with a graph over each partition, so that a query scores few of its rows.
type Graph struct{ *Scalar }

// stepRows is about how many rows a walk scores for each unit of its beam, and stepCost what each then costs
// beside one of a straight scan.
const stepRows, stepCost = 10, 3

// Scan implements Codec. A visitor scans straight through where that is cheaper, or where the graph does not
// lead to enough of the rows that it may find.
func (c Graph) Scan(s *Scratch, p Partition, visits []Visit) {
	g := graph{p.Rows, vector.View[uint32](p.Codes[p.Rows*c.rowBytes():])}
	for run := range sharingMasks(visits) {
		members := countMembers(p, run[0].Members)
		s.straight = s.straight[:0]
		for i := range run {
			if run[i].Query.Beam*stepRows*stepCost*p.Rows/members >= members || !c.walk(s, p, g, &run[i]) {
				s.straight = append(s.straight, run[i])
			}
		}
		if len(s.straight) > 0 {
			c.Scalar.Scan(s, p, s.straight)
		}
	}
}

func (c Graph) walk(s *Scratch, p Partition, g graph, v *Visit) bool {
	q := v.Query
	t := target{
		absent: min(q.Skip-p.First, uint32(p.Rows)),
		score: func(row uint32) float32 {
			s.Unscored--
			return c.score(v, c.row(p.Codes, int(row)))
		},
		prefetch: func(row uint32) { simd.Prefetch(c.row(p.Codes, int(row))[:min(prefetchBytes, c.rowBytes())]) },
		counts: func(row uint32) bool {
			return p.First+row != q.Skip && (v.Members == nil || v.Members[row/simd.BlockRows]>>(row%simd.BlockRows)&1 == 1)
		},
	}
	if s.walk.explore(g, 0, s.walk.descend(g, 0, t), q.Beam, t) < q.Beam {
		return false
	}
	s.Unscored += int64(p.Rows)
	for _, key := range s.walk.scored {
		q.Top.Push(key + topk.Key(p.First))
	}
	return true
}

// Cost implements Codec.
func (c Graph) Cost(partitions, rows float64, beam int) float64 {
	return c.Scalar.Cost(0, min(rows, partitions*float64(beam+degree/2)*stepRows*stepCost), 0)
}
