package query

import (
	"context"
	"math"
	"slices"

	"github.com/adjoindb/adjoin/internal/ivf"
	"github.com/adjoindb/adjoin/internal/topk"
)

// A survey learns what every probing rule would achieve from one scan of all partitions. Any rule probes some
// number of a query's nearest partitions, and finds a true neighbour if that lies in them and ranks, among
// their rows' estimates, within the candidates. So a table of hits by (probes, refine) for each query settles it.
type survey struct {
	index *ivf.Index
	ks    []int
	// probes and refines are the ladders of values that the tables cover, and starts that of Probing.Probes.
	probes, refines, starts []int
	// rung maps a number of probes to the highest rung of probes that is not above it.
	rung []int
	// candidates is how many of each query's best estimates are known.
	candidates int
	samples    []sample
	// ignored counts the leading true neighbours of a query that are to be treated as absent.
	ignored func(*query, []topk.Hit) int
}

// sample is what was learnt about one query.
type sample struct {
	// scores has the centroids' scores, ascending, and rows the running total of their partitions' rows.
	scores []float32
	rows   []int32
	widening
	// For each start: the partitions that its rounds probe, the score that gaps count from, and their unit for each k.
	probed  []int
	nearest []float32
	reach   [][]float32
	// hits has, for each k, how many true neighbours each rung of probes and of refines finds.
	hits [][]uint16
}

// ladder returns the whole numbers from 1 to most that grow by about ratio.
func ladder(most int, ratio float64) (rungs []int) {
	for n := 1; n < most; n = max(n+1, int(math.Round(float64(n)*ratio))) {
		rungs = append(rungs, n)
	}
	return append(rungs, most)
}

// survey returns a curve for each of the ascending ks. The queries must hold their true neighbours.
func (s *Searcher) survey(ctx context.Context, queries []*query, ks []int, ignored func(*query, []topk.Hit) int) ([]ivf.Curve, error) {
	const fewestCandidates, candidatesPerNeighbour = 2048, 40
	partitions := len(s.index.Centroids)
	v := &survey{index: s.index, ks: ks, ignored: ignored, probes: ladder(partitions, 1.06), starts: ladder(min(partitions, 27), 3),
		candidates: min(s.index.Rows, max(fewestCandidates, candidatesPerNeighbour*slices.Max(ks))), samples: make([]sample, len(queries))}
	v.refines = ladder((v.candidates+ks[0]-1)/ks[0], 1.15)
	for n := range partitions + 1 {
		after, _ := slices.BinarySearch(v.probes, n+1)
		v.rung = append(v.rung, max(after-1, 0))
	}
	locate, err := s.index.Locator(ctx)
	if err != nil {
		return nil, err
	}
	err = s.eachGroup(ctx, queries, v.candidates, func(p *prober, first int) error {
		return v.observe(ctx, p, queries[first:], v.samples[first:], locate)
	})
	if err != nil {
		return nil, err
	}
	curves := make([]ivf.Curve, len(ks))
	return curves, s.env.For(ctx, len(ks), func(_, k int) error {
		curves[k] = ivf.Curve{K: ks[k], Points: v.curve(k)}
		return nil
	})
}

func (v *survey) observe(ctx context.Context, p *prober, queries []*query, samples []sample, locate func(uint64) uint32) error {
	orders, truths, ignored := make([][]topk.Key, len(p.routes)), make([]map[uint32]int, len(p.routes)), make([]int, len(p.routes))
	for i, r := range p.routes {
		hits := queries[i].best.Sorted()
		truths[i], ignored[i] = map[uint32]int{}, v.ignored(queries[i], hits)
		for rank, hit := range hits[:min(len(hits), ignored[i]+slices.Max(v.ks))] {
			truths[i][locate(hit.RowID)] = rank - ignored[i]
		}
		orders[i] = r.within(nil, math.MaxFloat32, len(r.scores))
		home := slices.IndexFunc(orders[i], func(key topk.Key) bool { return int(key.Position()) == r.home })
		orders[i][home] = topk.NewKey(-infinity, uint32(r.home))
		slices.Sort(orders[i])
	}
	for _, start := range v.starts {
		if err := p.probeNearest(ctx, start, 1); err != nil {
			return err
		}
		for i := range p.states {
			reach := make([]float32, len(v.ks))
			for j, k := range v.ks {
				reach[j] = p.reach(i, k+ignored[i])
			}
			s, r := &samples[i], &p.routes[i]
			s.probed, s.nearest, s.reach = append(s.probed, r.probes), append(s.nearest, r.nearest), append(s.reach, reach)
		}
	}
	if err := p.probeWithin(ctx, len(v.index.Centroids), func(int) float32 { return math.MaxFloat32 }); err != nil {
		return err
	}
	for i := range p.states {
		samples[i].widening = p.routes[i].widening
		v.tabulate(&samples[i], orders[i], p.states[i].Top.Keys(), truths[i], ignored[i])
	}
	return nil
}

// tabulate fills a sample from its partitions in order, its best candidates, and its true neighbours' ranks
// by position. The ignored ones have ranks below 0.
func (v *survey) tabulate(s *sample, order, found []topk.Key, truth map[uint32]int, ignored int) {
	firstRung, rows := make([]int, len(v.index.Centroids)), int32(0) // the lowest rung that probes each partition
	for i, partition := range order {
		rows += v.index.Sizes[partition.Position()]
		s.scores, s.rows = append(s.scores, partition.Score()), append(s.rows, rows)
		firstRung[partition.Position()], _ = slices.BinarySearch(v.probes, i+1)
	}
	width := len(v.refines)
	for j, k := range v.ks {
		s.hits = append(s.hits, make([]uint16, len(v.probes)*width))
		for rung := range v.probes {
			s.hits[j][rung*width] = uint16(max(0, k+ignored-len(truth))) // neighbours that do not exist cannot be missed
		}
	}
	slices.Sort(found)
	better, left := make([]int, len(v.probes)), len(truth) // candidates so far, by their partition's first rung
	for i := 0; i < len(found) && left > 0; i++ {
		from := firstRung[v.index.PartitionAt(found[i].Position())]
		if rank, ok := truth[found[i].Position()]; ok {
			if left--; rank < 0 {
				continue
			}
			v.credit(s, rank, from, better)
		}
		better[from]++
	}
	for _, hits := range s.hits {
		for row := range slices.Chunk(hits, width) {
			for r := 1; r < width; r++ {
				row[r] += row[r-1]
			}
		}
	}
}

// credit counts the true neighbour of the given rank at the least refine that keeps it, on each rung from its own.
func (v *survey) credit(s *sample, rank, from int, better []int) {
	for j, k := range v.ks {
		if rank >= k {
			continue
		}
		ahead, refine := 0, 0
		for rung, count := range better {
			for ahead += count; s.candidates(v.refines[refine]*k) <= ahead; {
				refine++
			}
			if rung >= from {
				s.hits[j][rung*len(v.refines)+refine]++
			}
		}
	}
}
