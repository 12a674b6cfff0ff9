package graph

import (
	"math"
	"math/bits"

	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/quant"
	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/topk"
	"github.com/adjoindb/adjoin/internal/vector"
	"github.com/adjoindb/adjoin/internal/work"
)

// Query is what one walk looks for.
type Query struct {
	index.Walk
	// Codes is the query as the codec prepared it. Its Exact and Skip count too.
	Codes   *quant.Query
	Scoring quant.Scoring
	// Unit, under dot, is that of Reach. Under the other metrics it is 0, and the K-th best score takes its place.
	Unit float32
	// Members, unless nil, says which rows may be found. The walk passes through the others.
	Members Members
	// Entries are the rows to start from, with their estimates.
	Entries []topk.Key
}

// Members is a set of rows.
type Members interface {
	Has(position uint32) bool
}

// inFlight is how many steps are chosen before the first is taken, so that their waits for memory overlap. A walk that
// chose each with all that the last had found would read 3% less.
const inFlight = 4

// Walker takes one query after another through a graph, with buffers that it reuses. It serves one goroutine.
type Walker struct {
	// Hits has the K nearest members so far, best first.
	Hits []topk.Hit
	// Measured counts the exact vectors that were read, and Scanned the nodes.
	Measured int
	Scanned  int

	graph *Graph
	query Query
	// estimates has the rows that links lead to, and leads those that are measured and whose links are not followed yet.
	estimates queue
	leads     queue
	visited   visited
	// unmeasured is how many more entries are measured before any links are followed. That gives a limit to go by.
	unmeasured int
	// No row whose score is above limit is of use. Those above pause wait for a later RunTo.
	limit float32
	pause float32
	// reach is that of the RunTo under way.
	reach float32
	// coming is a ring of the steps whose memory is being fetched, from the one numbered taken up to chosen.
	coming [inFlight]step
	taken  uint
	chosen uint

	values  []float32
	scratch quant.Scratch
}

// step is to measure a row, which comes with its estimate, or to follow its links, which comes with its score.
type step struct {
	topk.Key
	follow bool
}

// Start readies a walk.
func (w *Walker) Start(g *Graph, q *Query) {
	w.Hits = w.Hits[:0]
	w.Measured = 0
	w.Scanned = 0
	w.graph = g
	w.query = *q
	w.estimates = w.estimates[:0]
	w.leads = w.leads[:0]
	w.visited.reset()
	w.unmeasured = q.K
	w.limit = math.MaxFloat32
	w.pause = math.MaxFloat32
	w.taken = w.chosen
	w.values = work.Resize(w.values, g.layout.Dim)
	for _, entry := range q.Entries {
		w.estimates.push(entry)
	}
}

// Release lets go of the graph and the query.
func (w *Walker) Release() {
	w.graph = nil
	w.query = Query{}
}

// Avoid has the walk act as if the graph lacked a row.
func (w *Walker) Avoid(position uint32) { w.visited.add(position) }

// Lost reports whether the walk ran out of steps, or of links before it had found K rows.
func (w *Walker) Lost() bool { return w.Measured >= w.query.Steps || len(w.Hits) < w.query.K }

// RunTo walks to the end, given the query's Reach. Given less, it goes as far as a walk with that reach would have, and
// can go on later.
func (w *Walker) RunTo(reach float32) error {
	w.reach = reach
	w.tighten()
	for {
		w.chooseSteps()
		if w.taken == w.chosen {
			return nil
		}
		next := w.coming[w.taken%inFlight]
		w.taken++
		if next.follow {
			w.follow(next.Key)
		} else if err := w.measure(next.Position()); err != nil {
			return err
		}
	}
}

// tighten sets limit and pause from the K-th best row, if there is one.
func (w *Walker) tighten() {
	q := &w.query
	if len(w.Hits) < q.K {
		return
	}
	kth := q.Scoring.Of(w.Hits[q.K-1].Distance)
	unit, extra := q.Unit, float32(0)
	if unit == 0 {
		unit = kth
		extra = q.ExtraReach(kth)
	}
	w.limit = min(kth+(q.Reach+extra)*unit, math.MaxFloat32)
	w.pause = min(kth+(w.reach+extra)*unit, math.MaxFloat32)
}

// chooseSteps fills the ring with the most promising steps, and has their memory fetched.
func (w *Walker) chooseSteps() {
	for w.chosen-w.taken < inFlight && w.Measured < w.query.Steps {
		estimate, lead := w.estimates.least(), w.leads.least()
		next := step{Key: estimate}
		if lead <= estimate && (w.unmeasured <= 0 || estimate == noKey) {
			next = step{Key: lead, follow: true}
		}
		if next.Key == noKey || !(next.Score() <= w.pause) {
			return
		}
		if next.follow {
			w.leads.pop()
			simd.Prefetch(w.graph.node(next.Position()).withoutTrailer())
		} else {
			w.estimates.pop()
			if !w.visited.add(next.Position()) {
				continue
			}
			w.unmeasured--
			simd.Prefetch(w.graph.Record(next.Position()))
			simd.Touch(w.graph.node(next.Position()).withoutTrailer())
		}
		w.coming[w.chosen%inFlight] = next
		w.chosen++
	}
}

// measure finds a row's exact distance.
func (w *Walker) measure(position uint32) error {
	if err := w.graph.check(position); err != nil {
		return err
	}
	w.Measured++
	q := &w.query
	row := w.graph.Row(position, w.values)
	hit := topk.Hit{RowID: row.ID, Distance: w.graph.Metric.Distance(q.Codes.Exact.Values, row.Values, row.Scale)}
	if score := q.Scoring.Of(hit.Distance); score <= w.limit {
		w.leads.push(topk.NewKey(score, position))
	}
	near := len(w.Hits) < q.K || hit.Before(w.Hits[q.K-1])
	if near && position != q.Codes.Skip && (q.Members == nil || q.Members.Has(position)) {
		w.keep(hit)
		w.tighten()
	}
	return nil
}

// keep puts a hit in its place among the best.
func (w *Walker) keep(hit topk.Hit) {
	if len(w.Hits) < w.query.K {
		w.Hits = append(w.Hits, hit)
	}
	at := len(w.Hits) - 1
	for ; at > 0 && hit.Before(w.Hits[at-1]); at-- {
		w.Hits[at] = w.Hits[at-1]
	}
	w.Hits[at] = hit
}

// follow queues those of a row's links whose estimates are within the limit.
func (w *Walker) follow(from topk.Key) {
	if from.Score() > w.limit { // which has fallen since the step was chosen
		return
	}
	w.Scanned++
	n := w.graph.node(from.Position())
	scores, passed := w.estimate(n, from)
	links := n.links()
	var fresh [Degree]topk.Key
	count := uint(0)
	for ; passed != 0; passed &= passed - 1 {
		i := bits.TrailingZeros32(passed) % Degree
		fresh[count%Degree] = topk.NewKey(scores[i], links[i])
		count += w.visited.oneIfLikelyNew(links[i])
	}
	for _, key := range fresh[:count] {
		if key.Position() != quant.NoPosition {
			w.estimates.push(key)
		}
	}
}

// estimate returns the scores of the links in a row's node, and a bit for each that is within the limit.
func (w *Walker) estimate(n node, from topk.Key) (*[Degree]float32, uint32) {
	g, q := w.graph, w.query.Codes
	if !g.Codec.TooNear(q, from.Score()) {
		return g.Codec.ScanBlock(&w.scratch, n.block(), q, from.Score(), w.limit)
	}
	row := g.Row(from.Position(), w.values)
	simd.ScaleSub(w.values, row.Values, q.Exact.Values, row.Scale)
	vector.Scale(w.values, w.values, -g.Scale)
	return g.Codec.ScanNearBlock(&w.scratch, n.block(), w.values, w.limit)
}
