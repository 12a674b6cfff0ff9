// Package query plans and runs searches and joins, and calibrates their recall.
package query

import (
	"cmp"
	"math"
	"sync/atomic"
	"time"

	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/formats"
	"github.com/adjoindb/adjoin/internal/store"
	"github.com/adjoindb/adjoin/internal/vector"
)

const (
	defaultK      = 10
	defaultRecall = 0.95
)

// Options is what a caller asks of a search. The root package documents the fields; zero values mean defaults.
type Options struct {
	K                 int
	Column            string
	Metric            vector.Metric
	Recall            float64
	Probes, MaxProbes int
	Refine            *int
	Exact             bool
	Settings          *Settings

	Where                    string
	Params                   map[string]any
	PostFilter               bool
	Allow, Block             *formats.RowSet
	MinDistance, MaxDistance *float32
}

func (o Options) byHand() bool { return o.Probes > 0 || o.MaxProbes > 0 || o.Refine != nil }

// inRange reports whether every row within the bounds is wanted, however many there are.
func (o Options) inRange() bool { return o.K == 0 && o.MaxDistance != nil }

func (o Options) floor() float32   { return *cmp.Or(o.MinDistance, new(-infinity)) }
func (o Options) ceiling() float32 { return *cmp.Or(o.MaxDistance, &infinity) }

// CheckMetric refuses a metric that is neither known nor empty.
func CheckMetric(metric vector.Metric) error {
	if metric != "" && !metric.Valid() {
		return fault.New(fault.ErrOption, "unknown metric %q: use l2, cosine or dot", metric)
	}
	return nil
}

func (o Options) check() error {
	switch {
	case o.K < 0:
		return fault.New(fault.ErrOption, "k is %d, but must be at least 1", o.K)
	case !(o.Recall >= 0 && o.Recall <= 1):
		return fault.New(fault.ErrOption, "recall is %v, but must be above 0 and at most 1", o.Recall)
	case o.Probes < 0 || o.MaxProbes < 0 || o.Refine != nil && *o.Refine < 0:
		return fault.New(fault.ErrOption, "nprobes, max-nprobes and refine cannot be negative")
	case o.MaxProbes > 0 && o.MaxProbes < o.Probes:
		return fault.New(fault.ErrOption, "max-nprobes is %d, which is below nprobes, %d", o.MaxProbes, o.Probes)
	case (o.Exact || o.Recall == 1) && o.byHand():
		return fault.New(fault.ErrOption, "an exact search, as a recall of 1 needs, takes no nprobes, max-nprobes or refine")
	case o.Settings != nil && (o.Exact || o.byHand() || o.Recall != 0 || o.Metric != "" && o.Metric != o.Settings.Metric):
		return fault.New(fault.ErrOption, "replayed settings leave no room for exact, recall, nprobes, refine or another metric")
	case o.Settings != nil && !o.Settings.valid():
		return fault.New(fault.ErrOption, "the settings are not those of any search")
	case math.IsNaN(float64(o.floor())) || math.IsNaN(float64(o.ceiling())):
		return fault.New(fault.ErrOption, "a distance bound is not a number")
	case !(o.floor() <= o.ceiling()):
		return fault.New(fault.ErrOption, "no distance is at least %v and at most %v", o.floor(), o.ceiling())
	}
	return CheckMetric(o.Metric)
}

// The plans.
const (
	PlanExact = "exact"
	PlanIndex = "index"
)

// Settings is everything that was chosen for a search. With the table's version, it decides the answer.
type Settings struct {
	Plan   string        `json:"plan"`
	Metric vector.Metric `json:"metric"`
	// TemporaryIndex says that an index was built for this join alone.
	TemporaryIndex bool `json:"temporary_index"`
	// Recall is the target.
	Recall float64 `json:"recall"`
	rule
	// Wider has the rules of a range search's second and third passes. Where one is zero, the pass is exact.
	Wider [2]rule `json:"wider,omitzero"`
}

func (s Settings) valid() bool {
	for _, r := range s.Wider {
		if r != (rule{}) && (!r.valid() || (r.Beam > 0) != (s.Beam > 0)) {
			return false
		}
	}
	return s.Metric.Valid() && s.Recall > 0 && s.Recall <= 1 && (s.Plan == PlanExact || s.Plan == PlanIndex && s.rule.valid())
}

// Stats describes a search or join; docs/cli.md defines each field.
type Stats struct {
	Version          uint64   `json:"version"`
	Plan             string   `json:"plan"`
	Settings         Settings `json:"settings"`
	Queries          int64    `json:"queries"`
	Rows             int64    `json:"rows"`
	DomainRows       int64    `json:"domain_rows"`
	UnindexedRows    int64    `json:"unindexed_rows"`
	Probes           float64  `json:"nprobes"`
	Refine           int      `json:"refine"`
	PartitionsLoaded int64    `json:"partitions_loaded"`
	CodesScanned     int64    `json:"codes_scanned"`
	CandidateRefs    int64    `json:"candidate_refs"`
	VectorsRead      int64    `json:"vectors_read"`
	ReadBatches      int64    `json:"read_batches"`
	PeakVectorBytes  int64    `json:"peak_vector_bytes"`
	StoreRequests    int64    `json:"store_requests"`
	StoreBytes       int64    `json:"store_bytes"`
	CacheHits        int64    `json:"cache_hits"`
	RecallMeasured   *float64 `json:"recall_measured"`
	RecallLow        *float64 `json:"recall_low"`
	RecallHigh       *float64 `json:"recall_high"`
	Seconds          Seconds  `json:"seconds"`
}

// Seconds is the wall time of each stage.
type Seconds struct {
	Open   float64 `json:"open"`
	Build  float64 `json:"build"`
	Filter float64 `json:"filter"`
	Tune   float64 `json:"tune"`
	Search float64 `json:"search"`
	Take   float64 `json:"take"`
	Write  float64 `json:"write"`
	Total  float64 `json:"total"`
}

// timed adds the time until the returned function is called to a stage.
func timed(stage *float64) func() {
	start := time.Now()
	return func() { *stage += time.Since(start).Seconds() }
}

// counters is the part of Stats that workers add to.
type counters struct {
	store                                          store.Counts
	probed, probes, partitions, codes              atomic.Int64
	candidates, vectors, batches, held, peakVector atomic.Int64
}

// read counts one read of exact vectors, which are in use until the returned function is called.
func (c *counters) read(vectors, vectorBytes int) func() {
	c.vectors.Add(int64(vectors))
	c.batches.Add(1)
	bytes := int64(vectors * vectorBytes)
	now := c.held.Add(bytes)
	for peak := c.peakVector.Load(); now > peak && !c.peakVector.CompareAndSwap(peak, now); {
		peak = c.peakVector.Load()
	}
	return func() { c.held.Add(-bytes) }
}

func (c *counters) addTo(s *Stats) {
	s.Probes = float64(c.probes.Load()) / float64(max(c.probed.Load(), 1))
	s.PartitionsLoaded, s.CodesScanned, s.CandidateRefs = c.partitions.Load(), c.codes.Load(), c.candidates.Load()
	s.VectorsRead, s.ReadBatches, s.PeakVectorBytes = c.vectors.Load(), c.batches.Load(), c.peakVector.Load()
	s.StoreRequests, s.StoreBytes, s.CacheHits = c.store.Requests.Load(), c.store.Bytes.Load(), c.store.CacheHits.Load()
}
