package ivf

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/quant"
	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/topk"
	"github.com/adjoindb/adjoin/internal/vector"
	"github.com/adjoindb/adjoin/internal/work"
)

// prober takes a group of queries through an index in rounds: each query enqueues some partitions, and then each
// partition is read once and scored for all its visitors. It serves one worker at a time, and keeps its buffers from
// group to group.
type prober struct {
	index *partitioned
	tally *tally

	// These have an element for each query.
	queries []*index.Query
	states  []quant.Query
	routes  []route
	orders  []order
	vectors [][]float32

	// Those elements are cut from these, so that they lie together in memory.
	values     []float32
	priorities []float32
	tables     []byte
	kept       []topk.Key

	// waiting has each partition's visitors in the coming round, and touched lists the partitions that have any.
	waiting [][]visitor
	touched []int32

	visits   []quant.Visit
	further  []topk.Key
	reader   partitionReader
	scratch  quant.Scratch
	findings findings
	walks    walks
}

// visitor is a query, by its place in the group, and its score for the centroid of the partition that it visits.
type visitor struct {
	query         int32
	centroidScore float32
}

// tally counts the work of a batch, over all its groups.
type tally struct {
	// loaded has a bit for each partition that any group has read.
	loaded     []atomic.Uint64
	partitions atomic.Int64
	codes      atomic.Int64
	vectors    atomic.Int64
}

func (t *tally) markLoaded(partition int32) {
	word, bit := &t.loaded[partition/64], uint64(1)<<(partition%64)
	// Loading first spares the groups from contending for the cache line.
	if word.Load()&bit == 0 && word.Or(bit)&bit == 0 {
		t.partitions.Add(1)
	}
}

var probers = sync.Pool{New: func() any { return new(prober) }}

// eachGroup splits the queries into groups, and calls f for each with a prober that has routed it.
func (x *partitioned) eachGroup(
	ctx context.Context, env work.Env, queries []*index.Query, f func(p *prober, first int) error,
) (index.Work, error) {
	var selves locator // the maps are read only if needed
	if slices.ContainsFunc(queries, func(q *index.Query) bool { return q.Self != index.NoSelf }) {
		var err error
		selves, err = x.locator(ctx)
		if err != nil {
			return index.Work{}, err
		}
	}
	workers := env.Workers()
	done := &tally{loaded: make([]atomic.Uint64, (x.Partitions()+63)/64)}
	err := env.Spans(ctx, len(queries), x.groupSize(queries, workers), func(_, lo, hi int) error {
		p := probers.Get().(*prober)
		p.index = x
		p.tally = done
		p.reader.share = min(workers, len(queries))
		p.start(queries[lo:hi], selves)
		if err := f(p, lo); err != nil {
			return err // the prober may be in mid-round, so it is not reused
		}
		p.release()
		return nil
	})
	return index.Work{Partitions: done.partitions.Load(), Codes: done.codes.Load(), Vectors: done.vectors.Load()}, err
}

// groupSize returns the size of groups whose state stays in the CPU's cache, and of which each worker gets as many.
func (x *partitioned) groupSize(queries []*index.Query, workers int) int {
	const (
		cacheBytes     = 12 << 20
		budgetShare    = 16
		candidateBytes = 16 // a reservoir holds two keys for each
		fixedBytes     = 512
	)
	room := min(cacheBytes, int(work.Memory()/budgetShare)/workers)
	queryBytes := fixedBytes + 4*x.codeDim() + x.codec.QueryBytes() + 4*x.router.width()
	queryBytes += candidateBytes * x.mostCandidates(queries)
	most := max(1, room/queryBytes)
	groups := simd.RoundUp((len(queries)+most-1)/most, workers)
	return (len(queries) + groups - 1) / groups
}

// mostCandidates bounds how many rows the scan keeps for any of the queries.
func (x *partitioned) mostCandidates(queries []*index.Query) (most int) {
	var pass *index.Pass
	var unfiltered int
	for _, q := range queries {
		if q.Pass != pass {
			pass = q.Pass
			unfiltered = x.classCandidates(&pass.Rule, pass.K)
		}
		sc := q.Scope.(*scope)
		candidates := unfiltered
		if !sc.Whole() {
			candidates *= mostCandidateFactor
		}
		most = max(most, min(candidates, sc.rows))
	}
	return most
}

// release returns the prober to the pool, where it must keep no index or query alive.
func (p *prober) release() {
	p.index = nil
	p.tally = nil
	p.queries = nil
	for i := range p.routes {
		p.routes[i].masks = nil
	}
	probers.Put(p)
}

// start projects and routes a group.
func (p *prober) start(queries []*index.Query, selves locator) {
	const routedAtOnce = 8 * simd.TileRows // few enough that their scores are still in the CPU's cache when used
	x := p.index
	n := len(queries)
	dim := x.codeDim()
	width := x.router.width()
	tableBytes := x.codec.QueryBytes()
	room := topk.Room(x.mostCandidates(queries))

	p.queries = queries
	p.states = work.Resize(p.states, n)
	p.routes = work.Resize(p.routes, n)
	p.orders = work.Resize(p.orders, n)
	p.vectors = work.Resize(p.vectors, n)
	p.values = work.Resize(p.values, n*dim)
	p.priorities = work.Resize(p.priorities, n*width)
	p.tables = work.Resize(p.tables, n*tableBytes)
	p.kept = work.Resize(p.kept, n*room)
	p.waiting = work.Resize(p.waiting, width)

	for lo := 0; lo < n; lo += routedAtOnce {
		hi := min(n, lo+routedAtOnce)
		for i := lo; i < hi; i++ {
			q, state := queries[i], &p.states[i]
			p.vectors[i] = p.values[i*dim:][:dim]
			x.projectQuery(p.vectors[i], q.Row)
			state.Vector = p.vectors[i]
			state.Square = simd.Dot(state.Vector, state.Vector)
			state.Skip = selves.position(q.Self)
			state.Exact = q.Row
			state.Use(p.tables[i*tableBytes:][:0:tableBytes], p.kept[i*room:][:0:room])
			x.codec.Prepare(&p.scratch, state)
		}
		x.router.score(p.priorities[lo*width:], p.vectors[lo:hi])
		for i := lo; i < hi; i++ {
			q, r := queries[i], &p.routes[i]
			r.reset(x, &p.states[i], q.Scope.(*scope).masks, p.priorities[i*width:][:width])
			p.begin(i, x.orderFor(q.Pass, r))
		}
	}
}

// enqueue has a query visit a partition, which comes with its priority, in the coming round.
func (p *prober) enqueue(query int, next topk.Key) {
	r := &p.routes[query]
	partition, priority := next.Position(), next.Score()
	if len(p.waiting[partition]) == 0 {
		p.touched = append(p.touched, int32(partition))
	}
	centroidScore := priority + p.index.router.bonus[partition] + r.offset
	p.waiting[partition] = append(p.waiting[partition], visitor{query: int32(query), centroidScore: centroidScore})
	if r.rows < r.rowsBeforeGap {
		r.origin = max(r.origin, priority)
	}
	r.rows += r.masks.size(int(partition))
}

// enqueueHome has a query visit its first partition.
func (p *prober) enqueueHome(query int) {
	if home, ok := p.routes[query].next(); ok {
		p.enqueue(query, home)
	}
}

// enqueueNearest has a query go on until it has probed so many partitions, and they hold enough rows to find k.
func (p *prober) enqueueNearest(query, probes, k int) {
	r := &p.routes[query]
	if p.states[query].Skip != quant.NoPosition {
		k++ // one of the rows may be the query itself
	}
	rows := max(k, int(float64(probes)*r.rowsPerProbe), r.rowsBeforeGap)
	for r.probes < probes || r.rows < rows {
		next, ok := r.next()
		if !ok {
			return
		}
		p.enqueue(query, next)
	}
}

// enqueueWithin ends a query's route with at most room partitions, whose priorities are up to a limit.
func (p *prober) enqueueWithin(query int, limit float32, room int) {
	if room <= 0 {
		return
	}
	p.further = p.routes[query].within(p.further[:0], limit, room)
	for _, next := range p.further {
		p.enqueue(query, next)
	}
}

// round lets each query enqueue partitions, and scans them.
func (p *prober) round(ctx context.Context, enqueue func(query int)) error {
	for query := range p.queries {
		if next := query + 1; next < len(p.queries) { // the last scan has pushed its state out of the CPU's cache
			simd.Prefetch(vector.Bytes(p.routes[next].priorities))
			p.states[next].Top.Prefetch()
		}
		enqueue(query)
	}
	return p.scan(ctx)
}

// scan reads each partition that has visitors once, and scores it for all of them.
func (p *prober) scan(ctx context.Context) error {
	slices.Sort(p.touched)
	var codes int64
	err := p.reader.each(ctx, p.index, p.touched, true, func(piece piece) error {
		p.visits = p.visits[:0]
		for _, v := range p.waiting[piece.partition] {
			mask, packed := p.routes[v.query].masks.of(&piece)
			if mask != nil && len(mask) == 0 {
				continue
			}
			visit := quant.Visit{Query: &p.states[v.query], Base: v.centroidScore, Members: mask, Packed: packed}
			p.visits = append(p.visits, visit)
		}
		p.index.codec.Scan(&p.scratch, piece.codes, p.visits)
		codes += int64(piece.codes.Rows * len(p.visits))
		return ctx.Err()
	})
	for _, partition := range p.touched {
		p.waiting[partition] = p.waiting[partition][:0]
		p.tally.markLoaded(partition)
	}
	p.touched = p.touched[:0]
	p.tally.codes.Add(codes - p.scratch.Unscored)
	p.scratch.Unscored = 0
	return err
}
