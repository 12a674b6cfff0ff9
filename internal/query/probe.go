package query

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/adjoindb/adjoin/internal/ivf"
	"github.com/adjoindb/adjoin/internal/quant"
	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/table"
	"github.com/adjoindb/adjoin/internal/topk"
	"github.com/adjoindb/adjoin/internal/vector"
	"github.com/adjoindb/adjoin/internal/work"
)

// prober takes a group of queries through an index, partition by partition. It serves one worker at a time,
// and keeps its buffers from group to group.
type prober struct {
	index    *ivf.Index
	counters *counters
	// loaded marks the partitions that any group of the batch has read.
	loaded []atomic.Bool

	states  []quant.Query
	routes  []route
	vectors [][]float32
	values  []float32
	scores  []float32
	// waiting has each partition's visitors in the coming round, and touched lists the partitions that have any.
	waiting [][]visitor
	touched []int32
	visits  []quant.Visit
	keys    []topk.Key
	reader  ivf.Reader
	scratch quant.Scratch
}

type visitor struct {
	query int32
	base  float32
}

var probers = sync.Pool{New: func() any { return new(prober) }}

// eachGroup splits the queries into groups whose state stays in the CPU's cache, and calls f for each with a
// prober that has routed it. The queries keep so many candidates each.
func (s *Searcher) eachGroup(ctx context.Context, queries []*query, candidates, beam int, f func(p *prober, first int) error) error {
	const groupBytes = 12 << 20
	locate, err := s.selfLocator(ctx, queries)
	if err != nil {
		return err
	}
	workers, loaded := s.env.Workers(), make([]atomic.Bool, len(s.index.Centroids))
	most := max(1, min(groupBytes, int(work.Memory()/16)/workers)/(4*s.dim+s.index.Codec.QueryBytes()+4*s.index.RouteWidth()+16*candidates*min(s.refineFactor(), 2)+512))
	groups := simd.RoundUp((len(queries)+most-1)/most, workers)
	return s.env.Spans(ctx, len(queries), (len(queries)+groups-1)/groups, func(_, lo, hi int) error {
		p := probers.Get().(*prober)
		p.index, p.counters, p.loaded, p.reader.Share = s.index, &s.counters, loaded, min(workers, len(queries))
		p.start(queries[lo:hi], candidates, beam, locate)
		if err := f(p, lo); err != nil {
			return err // the prober may be in mid-round, so it is not reused
		}
		p.index, p.counters = nil, nil
		probers.Put(p)
		return nil
	})
}

// refineFactor bounds how many times its rule's candidates a query may keep.
func (s *Searcher) refineFactor() int {
	if s.keys == nil && s.scope.positions == nil {
		return 1
	}
	return mostRefineFactor
}

// selfLocator returns the function from a query's self to its position. It reads the index's map only if needed.
func (s *Searcher) selfLocator(ctx context.Context, queries []*query) (func(uint64) uint32, error) {
	if slices.ContainsFunc(queries, func(q *query) bool { return q.self != table.NoRow }) {
		return s.index.Locator(ctx)
	}
	return func(uint64) uint32 { return quant.NoPosition }, nil
}

// start projects and routes a group.
func (p *prober) start(queries []*query, candidates, beam int, locate func(uint64) uint32) {
	n, dim, width := len(queries), p.index.Dim, p.index.RouteWidth()
	p.states, p.routes, p.vectors = work.Resize(p.states, n), work.Resize(p.routes, n), work.Resize(p.vectors, n)
	p.values, p.scores, p.waiting = work.Resize(p.values, n*dim), work.Resize(p.scores, n*width), work.Resize(p.waiting, width)
	const span = 16 * simd.TileRows
	for lo := 0; lo < n; lo += span {
		hi := min(n, lo+span)
		for i := lo; i < hi; i++ {
			state := &p.states[i]
			p.vectors[i] = p.values[i*dim:][:dim]
			p.index.ProjectQuery(p.vectors[i], queries[i].Row)
			state.Vector, state.Square, state.Skip = p.vectors[i], simd.Dot(p.vectors[i], p.vectors[i]), locate(queries[i].self)
			state.Exact, state.Beam = queries[i].Row, beam
			p.index.Codec.Prepare(&p.scratch, state)
		}
		p.index.Route(p.scores[lo*width:], p.vectors[lo:hi])
		for i := lo; i < hi; i++ {
			r := &p.routes[i]
			r.reset(p.index, &p.states[i], queries[i].scope.members, p.scores[i*width:][:width])
			p.states[i].Top.Reset(min(r.candidates(candidates), r.scope.Rows))
		}
	}
}

func (p *prober) enqueue(query int, partition topk.Key) {
	number, r := partition.Position(), &p.routes[query]
	if len(p.waiting[number]) == 0 {
		p.touched = append(p.touched, int32(number))
	}
	p.waiting[number] = append(p.waiting[number], visitor{int32(query), partition.Score() + p.index.Bonus[number] + r.offset})
	if r.members < r.anchor {
		r.nearest = max(r.nearest, partition.Score())
	}
	r.members += int(r.scope.Sizes[number])
}

// probeNearest is a round in which each query goes on until it has probed so many partitions and rows.
func (p *prober) probeNearest(ctx context.Context, probes, rows int) error {
	p.enqueueNearest(probes, rows)
	return p.scan(ctx)
}

func (p *prober) enqueueNearest(probes, rows int) {
	for i := range p.routes {
		r, wanted := &p.routes[i], rows
		if p.states[i].Skip != quant.NoPosition {
			wanted++
		}
		if rows > 0 {
			wanted = max(wanted, int(float64(probes)*r.budget), r.anchor)
		}
		for r.probes < probes || rows > 0 && r.members < wanted {
			partition, ok := r.next()
			if !ok {
				break
			}
			p.enqueue(i, partition)
		}
	}
}

// probeWithin is the last round: each query probes the partitions up to its own limit, and most in all.
func (p *prober) probeWithin(ctx context.Context, most int, limit func(query int) float32) error {
	for i := range p.routes {
		r := &p.routes[i]
		if room := r.mostProbes(most) - r.probes; room > 0 && len(p.states[i].Top.Keys()) > 0 {
			p.keys = r.within(p.keys[:0], limit(i), room)
			for _, partition := range p.keys {
				p.enqueue(i, partition)
			}
		}
	}
	return p.scan(ctx)
}

// scan reads each partition that has visitors once, and scores it for all of them.
func (p *prober) scan(ctx context.Context) error {
	slices.Sort(p.touched)
	var codes int64
	err := p.reader.Partitions(ctx, p.index, p.touched, func(piece ivf.Piece) error {
		p.visits = p.visits[:0]
		for _, v := range p.waiting[piece.Number] {
			if mask := p.routes[v.query].scope.Mask(piece); mask == nil || len(mask) > 0 {
				p.visits = append(p.visits, quant.Visit{Query: &p.states[v.query], Base: v.base, Members: mask})
			}
		}
		p.index.Codec.Scan(&p.scratch, piece.Partition, p.visits)
		codes += int64(piece.Rows * len(p.visits))
		return ctx.Err()
	})
	for _, number := range p.touched {
		if p.waiting[number] = p.waiting[number][:0]; !p.loaded[number].Load() && !p.loaded[number].Swap(true) {
			p.counters.partitions.Add(1)
		}
	}
	p.touched = p.touched[:0]
	p.counters.codes.Add(codes - p.scratch.Unscored)
	p.scratch.Unscored = 0
	return err
}

// follow runs a rule's rounds. The nearest partition goes alone, as it does most to tighten the limits,
// unless that would cost a round trip.
func (p *prober) follow(ctx context.Context, rule rule, k int) error {
	if p.enqueueNearest(1, 0); p.index.Ready(p.touched) {
		if err := p.scan(ctx); err != nil {
			return err
		}
	}
	if err := p.probeNearest(ctx, rule.Probes, k); err != nil {
		return err
	}
	return p.probeWithin(ctx, rule.MaxProbes, func(i int) float32 { return gapLimit(p.routes[i].nearest, rule.Gap, p.reach(i, k)) })
}

// reach returns a query's unit of gap, given what it has found so far.
func (p *prober) reach(query, k int) float32 {
	return float32(p.routes[query].gap) * p.index.Reach(p.routes[query].contrast, p.states[query].Top.Nth(k))
}

// crowded reports whether a query had to drop rows whose estimates are within a distance. Where its best estimate
// is a negative squared distance, that shows how far off they are, and counts as a margin.
func (p *prober) crowded(query int, distance float32) bool {
	state := &p.states[query]
	kept := state.Top.Keys()
	if len(kept) == 0 {
		return false
	}
	bound := p.index.Scorer(state.Exact)(distance)
	if p.index.Metric != vector.Dot {
		bound -= min(0, slices.Min(kept).Score())
	}
	return state.Top.Limit() <= bound
}

// probe scans the index for a batch and returns its candidates.
func (s *Searcher) probe(ctx context.Context, pass pass, queries []*query) (*candidates, error) {
	each := pass.candidates(s.index, pass.k)
	found, err := s.newCandidates(ctx, len(queries), min(each*s.refineFactor(), s.index.Rows), pass.Refine == 0)
	if err != nil {
		return nil, err
	}
	s.counters.probed.Add(int64(len(queries)))
	return found, s.eachGroup(ctx, queries, each, pass.Beam, func(p *prober, first int) error {
		if err := p.follow(ctx, pass.rule, pass.k); err != nil {
			return err
		}
		found.add(first, p.states)
		probes := 0
		for i := range p.routes {
			if probes += p.routes[i].probes; s.options.inRange() {
				queries[first+i].crowded = p.crowded(i, s.options.ceiling())
			}
		}
		s.counters.probes.Add(int64(probes))
		return nil
	})
}
