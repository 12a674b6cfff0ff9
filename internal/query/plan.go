package query

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/ivf"
	"github.com/adjoindb/adjoin/internal/store"
	"github.com/adjoindb/adjoin/internal/table"
	"github.com/adjoindb/adjoin/internal/vector"
	"github.com/adjoindb/adjoin/internal/work"
)

// Searcher is a planned search, which answers batches one after another.
type Searcher struct {
	env     work.Env
	snap    *table.Snapshot
	options Options
	column  string
	dim, k  int
	// index is nil under the exact plan.
	index    *ivf.Index
	settings Settings

	start    time.Time
	stats    Stats
	counters counters
	// unusableQueries and unusableRows are for the closing notices.
	unusableQueries, unusableRows int64
}

// Plan resolves options against a snapshot.
func Plan(ctx context.Context, env work.Env, snap *table.Snapshot, options Options) (*Searcher, error) {
	s := &Searcher{env: env, snap: snap, options: options, start: time.Now()}
	defer timed(&s.stats.Seconds.Open)()
	if err := options.check(); err != nil {
		return nil, err
	}
	var err error
	if s.column, err = snap.VectorColumn(options.Column); err != nil {
		return nil, err
	}
	s.dim, s.k = snap.Dimensions[s.column], int(max(1, min(int64(cmp.Or(options.K, defaultK)), snap.Rows())))
	stored, err := s.chooseIndex()
	if stored == nil || err != nil {
		return s, err
	}
	index, err := snap.OpenIndex(s.counting(ctx), *stored)
	if err == nil {
		s.use(index)
	}
	return s, err
}

func (s *Searcher) counting(ctx context.Context) context.Context {
	return store.WithCounts(ctx, &s.counters.store)
}

// chooseIndex settles the metric, and returns the index that serves it, if one does and is wanted.
func (s *Searcher) chooseIndex() (*table.Index, error) {
	indexes := slices.DeleteFunc(slices.Clone(s.snap.Indexes), func(x table.Index) bool { return x.Column != s.column })
	metric := s.options.Metric
	switch {
	case metric != "":
	case len(indexes) > 1:
		return nil, fault.New(fault.ErrOption, "column %q has indexes for several metrics: choose one with --metric", s.column)
	case len(indexes) == 1:
		metric = indexes[0].Metric
	default:
		metric = vector.L2
	}
	s.settings = Settings{Plan: PlanExact, Metric: metric}
	if s.options.Exact {
		return nil, nil
	}
	if i := slices.IndexFunc(indexes, func(x table.Index) bool { return x.Metric == metric }); i >= 0 {
		return &indexes[i], nil
	}
	if s.snap.Stored() {
		s.env.Notice("column %q has no %s index, so every row is scanned", s.column, metric)
	}
	return nil, nil
}

// use plans to probe index, unless it cannot reach the recall target.
func (s *Searcher) use(index *ivf.Index) {
	if index.Rows == 0 {
		return
	}
	target := cmp.Or(s.options.Recall, defaultRecall)
	probing, reached := calibrated(index, s.k, target)
	if !reached && !s.options.byHand() {
		if target < 1 {
			s.env.Notice("the index is not known to reach recall %v for k = %d, so every row is scanned", target, s.k)
		}
		return
	}
	if o := s.options; o.Probes > 0 {
		probing.Probes, probing.MaxProbes = o.Probes, max(o.Probes, o.MaxProbes)
		if probing.Gap == 0 {
			probing.Gap = fallbackGap
		}
	} else if o.MaxProbes > 0 {
		probing.Probes, probing.MaxProbes = min(probing.Probes, o.MaxProbes), o.MaxProbes
	}
	if s.options.Refine != nil {
		probing.Refine = *s.options.Refine
	}
	s.index, s.settings.Plan, s.settings.Probing = index, PlanIndex, probing
}

// Where calibration has nothing to say, these complete a rule that was given by hand.
const (
	fallbackGap    = 0.25
	fallbackRefine = 10
)

// calibrated returns the cheapest rule that reached the target for at least k neighbours or else, with false,
// the one that came nearest.
func calibrated(index *ivf.Index, k int, target float64) (ivf.Probing, bool) {
	partitions, curves := len(index.Centroids), index.Calibration
	if len(curves) == 0 {
		return ivf.Probing{Probes: partitions, MaxProbes: partitions, Refine: fallbackRefine}, false
	}
	curve := curves[len(curves)-1]
	if i := slices.IndexFunc(curves, func(c ivf.Curve) bool { return c.K >= k }); i >= 0 {
		curve = curves[i]
	}
	i := slices.IndexFunc(curve.Points, func(p ivf.Point) bool { return float64(p.Recall) >= target })
	point := curve.Points[(i+len(curve.Points))%len(curve.Points)]
	if k <= curve.K {
		point.Refine = (point.Refine*curve.K + k - 1) / k
		return point.Probing, i >= 0
	}
	// The probes that k neighbours need grow more slowly than this on every data set measured.
	growth := math.Pow(float64(k)/float64(curve.K), 0.75)
	point.Probes = min(partitions, int(math.Ceil(float64(point.MeanProbes)*growth)))
	point.MaxProbes = min(partitions, int(math.Ceil(float64(point.MaxProbes)*growth)))
	return point.Probing, i >= 0
}

// candidates returns how many rows the scan keeps for each query.
func (s *Searcher) candidates() int {
	if s.index == nil {
		return 0
	}
	return min(s.k*min(max(s.settings.Refine, 1), s.index.Rows), s.index.Rows)
}

// firstUnindexed returns the row id from which rows are scanned exactly.
func (s *Searcher) firstUnindexed() uint64 {
	if s.index == nil {
		return 0
	}
	return s.index.EndID
}

// batchSize returns how many queries fit in the budget, and finish within moments.
func (s *Searcher) batchSize() int {
	const most, fewestExact, nanoseconds = 1 << 14, 1 << 10, 4e9
	bytes := int64(256 + 12*s.dim + 16*s.candidates() + 32*s.k)
	scan := exactCost(float64(s.snap.RowsFrom(s.firstUnindexed())), s.dim)
	return int(max(1, min(most, work.Memory()/8/bytes, int64(max(fewestExact, nanoseconds/(scan+1))))))
}

// Finish gives the closing notices and returns the statistics.
func (s *Searcher) Finish() Stats {
	why := "NULL, NaN or infinite"
	if s.settings.Metric == vector.Cosine {
		why = "NULL, NaN, infinite or zero"
	}
	if s.unusableQueries > 0 {
		s.env.Notice("%s an unusable vector (%s) and found nothing", plural(s.unusableQueries, "query has", "queries have"), why)
	}
	if s.index != nil {
		s.unusableRows += max(0, s.snap.Rows()-s.snap.RowsFrom(s.index.EndID)-int64(s.index.Rows))
	}
	if s.unusableRows > 0 {
		s.env.Notice("in %s, %s an unusable vector (%s) and cannot match", s.snap.Name, plural(s.unusableRows, "row has", "rows have"), why)
	}
	stats := s.stats
	stats.Version, stats.Plan, stats.Settings, stats.Refine = s.snap.Version, s.settings.Plan, s.settings, s.settings.Refine
	stats.DomainRows, stats.UnindexedRows = s.snap.Rows(), s.snap.RowsFrom(s.firstUnindexed())
	stats.Seconds.Total = time.Since(s.start).Seconds()
	s.counters.addTo(&stats)
	return stats
}

func plural(n int64, one, several string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", several)
}
