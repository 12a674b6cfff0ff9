package server

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/adjoindb/adjoin"
)

// statistics are the figures of searches and joins that are summed for each table.
var statistics = []struct {
	name, help string
	of         func(*adjoin.Stats) int64
}{
	{"queries", "Query vectors searched.", func(s *adjoin.Stats) int64 { return s.Queries }},
	{"rows", "Rows returned.", func(s *adjoin.Stats) int64 { return s.Rows }},
	{"partitions_loaded", "Partitions loaded.", func(s *adjoin.Stats) int64 { return s.PartitionsLoaded }},
	{"codes_scanned", "Codes scanned.", func(s *adjoin.Stats) int64 { return s.CodesScanned }},
	{"candidate_refs", "Candidates refined.", func(s *adjoin.Stats) int64 { return s.CandidateRefs }},
	{"vectors_read", "Exact vectors read.", func(s *adjoin.Stats) int64 { return s.VectorsRead }},
	{"store_requests", "Reads from the disk or S3.", func(s *adjoin.Stats) int64 { return s.StoreRequests }},
	{"store_bytes", "Bytes read from the disk or S3.", func(s *adjoin.Stats) int64 { return s.StoreBytes }},
	{"cache_hits", "Reads that the cache served.", func(s *adjoin.Stats) int64 { return s.CacheHits }},
}

type metrics struct {
	handler                   http.Handler
	requests, refreshFailures *prometheus.CounterVec
	latency, batch            *prometheus.HistogramVec
	version                   *prometheus.GaugeVec
	// sums has a counter for each of statistics.
	sums []*prometheus.CounterVec
}

func newMetrics(g *gate) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(prometheus.WrapRegistererWithPrefix("adjoin_", registry))
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name + "_total", Help: help}, labels)
	}
	gauge := func(name, help string, value func() int64) {
		with.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(value()) })
	}
	gauge("requests_in_flight", "Requests admitted and not yet answered.", g.requests.Load)
	gauge("request_bytes_in_flight", "Memory claimed by requests in flight.", g.bytes.Load)
	gauge("cache_bytes", "Bytes in the cache.", func() int64 { held, _ := adjoin.CacheUsage(); return held })
	gauge("cache_limit_bytes", "The most that the cache holds.", func() int64 { _, most := adjoin.CacheUsage(); return most })
	m := &metrics{
		handler:         promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true}),
		requests:        counter("requests", "Requests answered.", "route", "status"),
		refreshFailures: counter("refresh_failures", "Failures to open the latest version.", "table"),
		latency: with.NewHistogramVec(prometheus.HistogramOpts{Name: "request_seconds", Help: "Time to answer, for requests that succeeded.",
			Buckets: prometheus.ExponentialBuckets(125e-6, 2, 20)}, []string{"route"}),
		batch: with.NewHistogramVec(prometheus.HistogramOpts{Name: "batch_queries", Help: "Size of the batch that a search ran in.",
			Buckets: prometheus.ExponentialBuckets(1, 2, 12)}, []string{"table"}),
		version: with.NewGaugeVec(prometheus.GaugeOpts{Name: "table_version", Help: "The version being served."}, []string{"table"}),
	}
	for _, statistic := range statistics {
		m.sums = append(m.sums, counter(statistic.name, statistic.help, "table"))
	}
	return m
}

// forRoute returns the function that records a route's requests.
func (m *metrics) forRoute(route string) func(status int, elapsed time.Duration) {
	succeeded, latency := m.requests.WithLabelValues(route, "200"), m.latency.WithLabelValues(route)
	return func(status int, elapsed time.Duration) {
		if status != http.StatusOK {
			m.requests.WithLabelValues(route, strconv.Itoa(status)).Inc()
			return
		}
		succeeded.Inc()
		latency.Observe(elapsed.Seconds())
	}
}

// forTable returns the function that records a table's searches and joins.
func (m *metrics) forTable(table string) func(*adjoin.Stats) {
	batch, sums := m.batch.WithLabelValues(table), make([]prometheus.Counter, len(m.sums))
	for i := range sums {
		sums[i] = m.sums[i].WithLabelValues(table)
	}
	return func(stats *adjoin.Stats) {
		if stats.BatchQueries > 0 {
			batch.Observe(float64(stats.BatchQueries))
		}
		for i, statistic := range statistics {
			if value := statistic.of(stats); value > 0 {
				sums[i].Add(float64(value))
			}
		}
	}
}

func (m *metrics) forget(table string) {
	m.batch.DeleteLabelValues(table)
	m.version.DeleteLabelValues(table)
	m.refreshFailures.DeleteLabelValues(table)
	for _, sum := range m.sums {
		sum.DeleteLabelValues(table)
	}
}
