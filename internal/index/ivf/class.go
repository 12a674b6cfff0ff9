package ivf

import (
	"math"

	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/vector"
)

// One rule serves a table's average query, and may fail a whole part of the table. So calibration divides queries into
// classes, each with rules of its own (split.go). docs/architecture.md, "Classes of queries", has the reasons.

// traits describes a query by what routing tells of it, whatever its filter. All are ratios above 0.
type traits [traitCount]float32

const (
	// spreadTrait is the spread of the query's home, over the table's variance.
	spreadTrait = iota
	// sizeTrait is the count of the rows in its home.
	sizeTrait
	// distanceTrait is its squared distance from its home, over that one's spread. Under dot it is 1.
	distanceTrait
	// contrastTrait is its contrast, in the units of the table's variance.
	contrastTrait
	// rivalsTrait grows with the count of the partitions that are nearly as near as its home.
	rivalsTrait
	// placeTrait counts the partitions up to its home. Training leaves near ones together, and new topics' come last.
	placeTrait
	traitCount
)

// Traits are kept within these, so that they have logarithms.
const (
	leastTrait = 1e-9
	mostTrait  = 1e9
)

func ratio(a, b float32) float32 {
	if quotient := a / b; quotient > leastTrait {
		return min(quotient, mostTrait)
	}
	return leastTrait // NaN too
}

// traitsOf takes a route whose priorities are still the centroids' scores, and whose home is still the nearest.
func (x *partitioned) traitsOf(r *route) traits {
	const (
		rivalNoises = 0.5 // how much further a rival may be, in the unit of Margin
		baseRivals  = 8   // so that one more among a few is no leap
	)
	score := r.priorities[r.home]
	distance := score + r.offset
	rivals := r.countAtMost(score + rivalNoises*x.noise(r.home, distance))
	t := traits{
		spreadTrait:   ratio(x.spreads[r.home], x.Variance),
		sizeTrait:     ratio(float32(x.sizes[r.home]), 1),
		distanceTrait: ratio(distance, x.spreads[r.home]),
		contrastTrait: ratio(r.contrast, x.Variance),
		rivalsTrait:   float32(baseRivals + rivals),
		placeTrait:    float32(r.home + 1),
	}
	if x.Metric == vector.Dot {
		t[distanceTrait] = 1
		t[contrastTrait] = ratio(r.contrast, float32(math.Sqrt(float64(x.Variance))))
	}
	return t
}

// box is the queries whose traits are all within inclusive bounds.
type box struct {
	Least traits `json:"least"`
	Most  traits `json:"most"`
}

func everyQuery() (b box) {
	for i := range traitCount {
		b.Least[i] = leastTrait
		b.Most[i] = mostTrait
	}
	return b
}

func (b *box) holds(t *traits) bool {
	for i, value := range t {
		if value < b.Least[i] || value > b.Most[i] {
			return false
		}
	}
	return true
}

// class is some queries, and their rules. It is stored in the model.
type class struct {
	box
	// Share is that of the examples that were in it.
	Share float32 `json:"share"`
	// Misses is how many times the misses of a target its queries are allowed. Over all classes, the mean is 1.
	Misses float64 `json:"misses"`
	// Farthest has, for the k of each curve, the score of the k-th best row beyond which a query is unlike after all.
	Farthest []float32 `json:"farthest"`
	// Curves is left out where the class has all the examples, and so the model's own.
	Curves packedCurves `json:"curves,omitempty"`
	// Walks has those of a graph index.
	Walks []walkCurve `json:"walks,omitempty"`
}

// plainlyUnlike is for a model that an earlier release calibrated, which has no classes. It reports whether a query is
// further from its home than nearly any row of the benchmark's data sets is.
func (m *model) plainlyUnlike(t *traits) bool {
	const mostSpreads = 4
	distance := t[distanceTrait] * t[spreadTrait] * m.Variance
	return t[distanceTrait] > mostSpreads && distance > mostSpreads*m.Error
}

// classOf returns a number from 1, or index.UnlikeClass.
func (m *model) classOf(t *traits) int {
	for i := range m.Classes {
		if m.Classes[i].holds(t) {
			return i + 1
		}
	}
	return index.UnlikeClass
}
