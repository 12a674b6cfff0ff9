package ivf

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/index/graph"
	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/topk"
	"github.com/adjoindb/adjoin/internal/work"
)

// A query walks only where its scope has at least so much of the index's rows, and its home is at most so empty.
// Otherwise most steps would be spent on rows that it may not find. Both are cautious, and were not tuned.
const (
	leastWalkedShare    = 0.25
	mostWalkedEmptiness = 0.5
)

func (x *linked) Candidates(
	ctx context.Context, env work.Env, queries []*index.Query, deliver func(first int, found []index.Found),
) (index.Work, error) {
	if !slices.ContainsFunc(queries, func(q *index.Query) bool { return q.Pass.Rule.Graph }) {
		return x.partitioned.Candidates(ctx, env, queries, deliver)
	}
	if x.remote && x.graph.Load() == nil {
		bytes := x.links.Size + int64(x.info.Rows)*int64(x.info.VectorBytes)
		env.Notice("the settings walk through the index, so %d MiB of it are first copied to scratch files", bytes>>20)
	}
	g, err := x.openGraph(ctx)
	if err != nil {
		return index.Work{}, err
	}
	return x.eachGroup(ctx, env, queries, func(p *prober, first int) error {
		if err := p.followRules(ctx); err != nil {
			return err
		}
		found, err := p.findings.collect(ctx, p, nil)
		if err != nil {
			return err
		}
		if err := p.walks.run(ctx, p, g, found); err != nil {
			return err
		}
		deliver(first, found)
		return nil
	})
}

// walking returns the order of a query that walks in place of following o, if it does. Its rule then finds the entries.
func (x *partitioned) walking(o order, r *route, k int) order {
	share := float64(r.masks.rows) / float64(x.info.Rows)
	walk := o.rule.Walk
	if walk.Probes == 0 || share < leastWalkedShare || r.emptiness > mostWalkedEmptiness {
		return o
	}
	walk.K = min(max(walk.K, k), r.masks.rows)
	walk.Steps = int(min(float64(walk.Steps)/share, math.MaxInt32))
	o.walk = walk
	o.telltale = 0 // it passes through hidden rows, and goes as far as its members need
	o.rule = index.Rule{Probes: walk.Probes, MaxProbes: walk.Probes, Refine: 1}
	return o
}

// entriesFor returns how many of the best estimates a walk starts from.
func entriesFor(walk *index.Walk) int {
	const fewest = 8 // lest one bad estimate lose the only near row
	return max(walk.K, fewest)
}

// walks takes those of a group's queries that walk through the graph. It keeps its buffers from group to group.
type walks struct {
	// waiting has, for each of them, its home in the high half and its place in the group in the low one.
	waiting topk.Sorter
	walker  graph.Walker
	members members
	// hits has those of all.
	hits []topk.Hit
}

// run completes what the prober found. Queries go in order of their homes, as near ones read the same rows.
func (w *walks) run(ctx context.Context, p *prober, g *graph.Graph, found []index.Found) error {
	defer w.release()
	w.waiting.Values = w.waiting.Values[:0]
	hits := 0
	for query := range p.queries {
		if o := &p.orders[query]; o.walks() {
			w.waiting.Values = append(w.waiting.Values, uint64(p.routes[query].home)<<32|uint64(query))
			hits += min(o.walk.K, p.queries[query].Pass.K)
		}
	}
	w.waiting.SortByHigh()
	w.hits = slices.Grow(w.hits[:0], hits)

	var measured, scanned int
	for _, next := range w.waiting.Values {
		query := int(uint32(next))
		w.start(p, g, query)
		if err := cmp.Or(w.walker.RunTo(p.orders[query].walk.Reach), ctx.Err()); err != nil {
			return err
		}
		w.report(p, query, &found[query])
		measured += w.walker.Measured
		scanned += w.walker.Scanned
	}
	p.tally.vectors.Add(int64(measured))
	p.tally.codes.Add(int64(scanned * graph.Degree))
	return nil
}

// release lets go of the index.
func (w *walks) release() {
	w.walker.Release()
	w.members = members{}
}

// start readies the walker for a query whose entries are found.
func (w *walks) start(p *prober, g *graph.Graph, query int) {
	const dotUnit = 0.5 // of the noise, which gives Reach about the values that it has under cosine
	x, r, state := p.index, &p.routes[query], &p.states[query]
	q := graph.Query{
		Walk:    p.orders[query].walk,
		Codes:   state,
		Scoring: x.scoring(state.Exact),
		Entries: state.Top.Keys(),
	}
	if x.router.innerProduct {
		q.Unit = dotUnit * x.noise(r.home, 0)
	}
	if r.masks.filtered() {
		w.members = members{index: x, masks: r.masks}
		q.Members = &w.members
	}
	w.walker.Start(g, &q)
}

// report tells what a finished walk found. One that is lost, or ends further away than any example did, finds nothing.
func (w *walks) report(p *prober, query int, found *index.Found) {
	hits := w.walker.Hits
	scoring := p.index.scoring(p.states[query].Exact)
	k := min(p.queries[query].Pass.K, len(hits))
	if k > 0 && scoring.Of(hits[k-1].Distance) > p.orders[query].farthest {
		found.Unlike = true
		found.Declined = true
		found.ExtraMisses = 0
		return
	}
	found.Declined = w.walker.Lost()
	if !found.Declined {
		w.hits = append(w.hits, hits[:k]...)
		found.Hits = w.hits[len(w.hits)-k:]
	}
}

// members implements graph.Members for a scope.
type members struct {
	index *partitioned
	masks *masks
}

func (m *members) Has(position uint32) bool {
	x := m.index
	partition := int(x.partitionAt(position))
	if m.masks.size(partition) == 0 {
		return false
	}
	at := piece{segment: x.segmentNumber(position), partition: partition}
	mask, _ := m.masks.of(&at)
	row := position - x.segments[at.segment].starts[partition]
	return mask == nil || len(mask) > 0 && mask[row/simd.BlockRows]>>(row%simd.BlockRows)&1 != 0
}
