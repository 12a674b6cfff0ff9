package query

import (
	"sync/atomic"
	"time"

	"github.com/adjoindb/adjoin/internal/store"
)

// Stats describes a search or join; docs/cli.md defines each field.
type Stats struct {
	Version          uint64   `json:"version"`
	Plan             string   `json:"plan"`
	Settings         Settings `json:"settings"`
	Queries          int64    `json:"queries"`
	BatchQueries     int64    `json:"batch_queries"`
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
	probed, probes                                 int
	partitions, codes                              atomic.Int64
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

// addShare adds the part of a batch's work that falls to n of all its queries, after some others have had theirs.
func (c *counters) addShare(batch *counters, before, n, all int) {
	sums := func(c *counters) [8]*atomic.Int64 {
		return [...]*atomic.Int64{&c.store.Requests, &c.store.Bytes, &c.store.CacheHits, &c.partitions, &c.codes, &c.candidates, &c.vectors, &c.batches}
	}
	for i, sum := range sums(batch) {
		sums(c)[i].Add(sum.Load()*int64(before+n)/int64(all) - sum.Load()*int64(before)/int64(all))
	}
	c.peakVector.Store(max(c.peakVector.Load(), batch.peakVector.Load()))
}

func (c *counters) addTo(s *Stats) {
	s.Probes = float64(c.probes) / float64(max(c.probed, 1))
	s.PartitionsLoaded, s.CodesScanned, s.CandidateRefs = c.partitions.Load(), c.codes.Load(), c.candidates.Load()
	s.VectorsRead, s.ReadBatches, s.PeakVectorBytes = c.vectors.Load(), c.batches.Load(), c.peakVector.Load()
	s.StoreRequests, s.StoreBytes, s.CacheHits = c.store.Requests.Load(), c.store.Bytes.Load(), c.store.CacheHits.Load()
}
