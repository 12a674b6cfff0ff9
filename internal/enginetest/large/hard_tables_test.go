package large

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/adjoindb/adjoin"
	. "github.com/adjoindb/adjoin/internal/enginetest"
)

var hardSeeds = flag.Uint64("hard-seeds", 1, "how many tables of each shape the hard-table test draws")

// groupQueries is the size of each group of queries.
const groupQueries = 250

// blobs draws vectors around some centres. Each centre has a width and a weight of its own.
type blobs struct {
	rng     *rand.Rand
	centres [][]float32
	widths  []float64
	// ends has the running total of the weights.
	ends []float64
}

// hardTable is a table being drawn.
type hardTable struct {
	*Fixture
	rng    *rand.Rand
	dim    int
	metric adjoin.Metric
	kind   string
	// deleted reports whether the row with an id is.
	deleted func(id int) bool
}

// blobs returns so many of one width and weight, whose centres have a standard normal distribution.
func (h *hardTable) blobs(count int, width float64) blobs {
	b := blobs{rng: h.rng, widths: slices.Repeat([]float64{width}, count)}
	b.centres = Generate(count, h.dim, func(int, int) float64 { return h.rng.NormFloat64() })
	return b.weighted(func(int) float64 { return 1 })
}

func (b blobs) weighted(weight func(centre int) float64) blobs {
	b.ends = nil
	total := 0.0
	for centre := range b.centres {
		total += weight(centre)
		b.ends = append(b.ends, total)
	}
	return b
}

// between returns the blobs from one up to another, with equal weights.
func (b blobs) between(start, end int) blobs {
	b.centres, b.widths = b.centres[start:end], b.widths[start:end]
	return b.weighted(func(int) float64 { return 1 })
}

func (b blobs) draw(rows int) [][]float32 {
	var centre int
	return Generate(rows, len(b.centres[0]), func(_, d int) float64 {
		if d == 0 {
			centre, _ = slices.BinarySearch(b.ends, b.rng.Float64()*b.ends[len(b.ends)-1])
		}
		return float64(b.centres[centre][d]) + b.widths[centre]*b.rng.NormFloat64()
	})
}

func (b blobs) queries() [][]float32 { return b.draw(groupQueries) }

// index stores the rows in random order, and indexes them.
func (h *hardTable) index(parts ...[][]float32) {
	rows := slices.Concat(parts...)
	h.rng.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	h.Append(rows).Index(adjoin.IndexOptions{Metric: h.metric, Kind: h.kind})
}

func scaled(vectors [][]float32, factor func() float64) [][]float32 {
	for _, vector := range vectors {
		by := float32(factor())
		for d := range vector {
			vector[d] *= by
		}
	}
	return vectors
}

// groups has queries by the name of their group.
type groups map[string][][]float32

// hardShapes has functions that each fill a table, and return the queries to try it with.
var hardShapes = map[string]func(h *hardTable) groups{
	"skewed": func(h *hardTable) groups {
		b := h.blobs(150, 0.5).weighted(func(centre int) float64 { return 1 / float64(centre+1) })
		h.index(b.draw(10_000))
		return groups{"largest": b.between(0, 1).queries(), "smallest": b.between(100, 150).queries()}
	},
	"mixed": func(h *hardTable) groups {
		usual, diffuse, dense, tiny := h.blobs(30, 0.5), h.blobs(1, 1.5), h.blobs(1, 0.05), h.blobs(60, 0.3)
		h.index(usual.draw(7000), diffuse.draw(1300), dense.draw(1300), tiny.draw(400))
		return groups{
			"usual":   usual.queries(),
			"diffuse": diffuse.queries(),
			"dense":   dense.queries(),
			"tiny":    tiny.queries(),
		}
	},
	"widths": func(h *hardTable) groups {
		b := h.blobs(40, 0)
		for centre := range b.widths {
			b.widths[centre] = 0.02 * math.Pow(1.11, float64(centre))
		}
		h.index(b.draw(10_000))
		return groups{
			"narrow":   b.between(0, 4).queries(),
			"middling": b.between(28, 32).queries(),
			"wide":     b.between(36, 40).queries(),
		}
	},
	"placeholders": func(h *hardTable) groups {
		b := h.blobs(30, 0.5)
		real := 300 + h.rng.IntN(2000)
		h.index(b.draw(real), Generate(10_000-real, h.dim, func(int, int) float64 { return 0 }))
		return groups{"real": b.queries()}
	},
	"copies": func(h *hardTable) groups {
		b := h.blobs(30, 0.5)
		h.index(b.draw(4000), slices.Repeat(b.draw(20), 150), slices.Repeat(b.draw(600), 5))
		return groups{"near": b.queries(), "rows": h.Vectors[:groupQueries]}
	},
	"drift": func(h *hardTable) groups {
		old, topic, rare := h.blobs(40, 0.5), h.blobs(8, 0.5), h.blobs(4, 0.5)
		h.index(old.draw(9000))
		h.Append(topic.draw(100 + h.rng.IntN(900))).Optimize()
		h.Append(slices.Concat(old.draw(200), rare.draw(24))).Optimize()
		return groups{"old": old.queries(), "topic": topic.queries(), "rare": rare.queries()}
	},
	"deletes": func(h *hardTable) groups {
		gone, thinned, whole := h.blobs(15, 0.5), h.blobs(15, 0.5), h.blobs(15, 0.5)
		h.Append(slices.Concat(gone.draw(3000), thinned.draw(3000), whole.draw(4000)))
		h.Index(adjoin.IndexOptions{Metric: h.metric, Kind: h.kind}).Delete("id < 5900")
		h.deleted = func(id int) bool { return id < 5900 }
		return groups{"gone": gone.queries(), "thinned": thinned.queries(), "whole": whole.queries()}
	},
	"lengths": func(h *hardTable) groups {
		b := h.blobs(40, 0.5)
		h.index(scaled(b.draw(10_000), func() float64 { return math.Exp(0.7 * h.rng.NormFloat64()) }))
		return groups{
			"short": scaled(b.queries(), func() float64 { return 0.3 }),
			"long":  scaled(b.queries(), func() float64 { return 3 }),
		}
	},
	"far": func(h *hardTable) groups {
		b := h.blobs(40, 0.5)
		h.index(b.draw(10_000))
		centres := b
		centres.widths = slices.Repeat([]float64{0.05}, len(b.centres))
		return groups{
			"elsewhere": h.blobs(100, 0.5).queries(),
			"remote":    scaled(h.blobs(100, 0.5).queries(), func() float64 { return 100 }),
			"centres":   centres.queries(),
		}
	},
}

// The target is a promise to each group of queries, not only to the table's average row.
func TestEachGroupOfQueriesMeetsRecallOrIsTold(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"rq", "graph"} {
		for name, fill := range hardShapes {
			for seed := range *hardSeeds {
				t.Run(fmt.Sprint(kind, "/", name, seed), func(t *testing.T) { tryShape(t, kind, fill, seed) })
			}
		}
	}
}

func tryShape(t *testing.T, kind string, fill func(*hardTable) groups, seed uint64) {
	t.Parallel()
	EachMetric(t, func(t *testing.T, metric adjoin.Metric) {
		rng := Seeded(100 + seed)
		h := &hardTable{Fixture: NoTable(t), rng: rng, dim: 32 + rng.IntN(33), metric: metric, kind: kind}
		h.deleted = func(int) bool { return false }
		for group, queries := range fill(h) {
			h.try(group, queries)
		}
	})
}

func (h *hardTable) try(group string, queries [][]float32) {
	// The standard errors of a group, and of the class that it was calibrated in, are each about 0.006.
	const leastRecall = DefaultRecall - 0.02
	oracle := h.Oracle(h.metric, queries)
	for where, passes := range map[string]func(id int) bool{
		"":           func(int) bool { return true },
		"id % 3 = 0": func(id int) bool { return id%3 == 0 },
	} {
		h.Notices()
		result := h.Search(queries, adjoin.SearchOptions{Where: where})
		told := strings.Contains(h.Notices(), "recall may")
		recall := oracle.Among(func(id int) bool { return passes(id) && !h.deleted(id) }).Recall(result, DefaultK)
		h.T.Logf("%s, where %q: recall %v, %d unlike, told: %v", group, where, recall, result.Stats.UnlikeQueries, told)
		if recall.Mean() < leastRecall && !told {
			h.T.Errorf("%s, where %q: recall is %v, and no notice says so", group, where, recall)
		}
	}
	h.WantOneAnswer(queries[:10], adjoin.SearchOptions{})
}
