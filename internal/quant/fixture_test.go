package quant

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/adjoindb/adjoin/internal/kmeans"
	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/topk"
	"github.com/adjoindb/adjoin/internal/vector"
)

const (
	// testDim needs padding in every codec, and is not a power of two once the rotation has padded it.
	testDim = 131
	// testRows is more than one chunk, and ends within a block.
	testRows = chunkRows + 45
	// firstPosition is that of each test partition's first row.
	firstPosition = 1000
)

func dot64(a, b []float32) float64 {
	var sum float64
	for i, value := range a {
		sum += float64(value) * float64(b[i])
	}
	return sum
}

func squaredDistance64(a, b []float32) float64 {
	var sum float64
	for i, value := range a {
		difference := float64(value) - float64(b[i])
		sum += difference * difference
	}
	return sum
}

// around returns a vector whose coordinates are normal, with a mean and a standard deviation.
func around(rng *rand.Rand, mean []float32, deviation float64) []float32 {
	v := slices.Clone(mean)
	for d := range v {
		v[d] += float32(deviation * rng.NormFloat64())
	}
	return v
}

// kind is a codec to test.
type kind struct {
	name string
	// noise bounds the root mean square error of its scores, as a share of their standard deviation.
	noise float64
	build func(dim int, innerProduct bool) Codec
}

var kinds = []kind{
	{"flat", 1e-4, newFlat},
	{"scalar", 0.01, func(dim int, innerProduct bool) Codec { return NewScalar(dim, innerProduct) }},
	{"graph", 0.01, func(dim int, innerProduct bool) Codec { return Graph{Scalar: NewScalar(dim, innerProduct)} }},
	{"product4", 0.4, productOf(4)},
	{"product8", 0.4, productOf(8)},
	{"rabitq1", 0.7, rabitqOf(1)},
	{"rabitq2", 0.35, rabitqOf(2)},
	{"rabitq4", 0.11, rabitqOf(4)},
	{"rabitq7", 0.05, rabitqOf(7)},
	{"rabitq8", 0.05, rabitqOf(8)},
}

func newFlat(dim int, innerProduct bool) Codec {
	metric := vector.L2
	if innerProduct {
		metric = vector.Dot
	}
	scoring := Scoring{Scale: 1, Unit: 1, Squared: !innerProduct}
	return &Flat{Dim: dim, Metric: metric, Scoring: func(vector.Row) Scoring { return scoring }}
}

func rabitqOf(bits int) func(int, bool) Codec {
	return func(dim int, innerProduct bool) Codec { return NewRaBitQ(dim, bits, innerProduct, 7) }
}

// productOf trains the words of one part, and uses them for all: the tests' coordinates are all alike.
func productOf(bits int) func(int, bool) Codec {
	return func(dim int, innerProduct bool) Codec {
		b := newCodebook(dim, bits)
		return NewProduct(dim, bits, innerProduct, slices.Repeat(wordsOfOnePart[bits](), b.parts))
	}
}

var wordsOfOnePart = map[int]func() []float32{
	4: sync.OnceValue(func() []float32 { return trainOnePart(4) }),
	8: sync.OnceValue(func() []float32 { return trainOnePart(8) }),
}

func trainOnePart(bits int) []float32 {
	rng := rand.New(rand.NewPCG(3, 4))
	directions := make([][]float32, 2000)
	for i := range directions {
		directions[i] = around(rng, make([]float32, testDim), 1)
		normalise(directions[i], directions[i])
	}
	b := newCodebook(testDim, bits)
	b.words = make([]float32, b.partDim*b.wordsPerPart)
	if err := b.trainPart(context.Background(), 0, directions); err != nil {
		panic(err)
	}
	return b.words
}

// fixture is one encoded partition, whose rows are standard normal around its centroid.
type fixture struct {
	codec        Codec
	innerProduct bool
	rows         [][]float32
	partition    Partition
	scratch      Scratch
	rng          *rand.Rand
}

// shape describes a fixture's rows.
type shape struct {
	rows, dim int
	// offset is the standard deviation of the centroid's coordinates.
	offset       float64
	innerProduct bool
}

func newFixture(t *testing.T, codec Codec, s shape) *fixture {
	f := &fixture{codec: codec, innerProduct: s.innerProduct, rng: rand.New(rand.NewPCG(1, 2))}
	centroid := around(f.rng, make([]float32, s.dim), s.offset)
	for range s.rows {
		f.rows = append(f.rows, around(f.rng, centroid, 1))
	}
	f.encode(t, centroid)
	return f
}

// encode sets f.partition from f.rows.
func (f *fixture) encode(t *testing.T, centroid []float32) {
	rows := kmeans.Rows{Len: len(f.rows), Dim: len(centroid), Load: func(dst []float32, i int) { copy(dst, f.rows[i]) }}
	codes := make([]byte, f.codec.CodeBytes(rows.Len))
	f.codec.Encode(t.Context(), codes, rows, centroid)
	if len(codes)%4 != 0 {
		t.Fatalf("the codes take %d bytes, which is not a multiple of four", len(codes))
	}
	f.partition = Partition{Codes: codes, Centroid: centroid, First: firstPosition, Rows: rows.Len}
	for _, row := range f.rows {
		f.partition.Exact = append(f.partition.Exact, vector.Row{Values: row, Scale: 1})
	}
}

// forEachCodec runs a test on a partition of each kind, for distances and for inner products.
func forEachCodec(t *testing.T, test func(t *testing.T, k kind, f *fixture)) {
	for _, k := range kinds {
		for _, innerProduct := range []bool{false, true} {
			name := fmt.Sprintf("%s/innerProduct=%v", k.name, innerProduct)
			t.Run(name, func(t *testing.T) {
				if fixtures[name] == nil {
					s := shape{rows: testRows, dim: testDim, offset: 1, innerProduct: innerProduct}
					fixtures[name] = newFixture(t, k.build(testDim, innerProduct), s)
				}
				f := *fixtures[name]
				f.rng = rand.New(rand.NewPCG(5, 6))
				test(t, k, &f)
			})
		}
	}
}

// fixtures saves encoding the same rows for each test.
var fixtures = map[string]*fixture{}

// query returns a new vector like the rows. For inner products it has length 1.
func (f *fixture) query() []float32 {
	q := around(f.rng, f.partition.Centroid, 1)
	if f.innerProduct {
		normalise(q, q)
	}
	return q
}

// trueScore is what a score estimates, in float64.
func (f *fixture) trueScore(q, x []float32) float64 {
	if f.innerProduct {
		return -dot64(q, x)
	}
	return squaredDistance64(q, x)
}

// visit returns the visit of a prepared query that keeps k rows. Its beam is so wide that a Graph scans straight.
func (f *fixture) visit(v []float32, k int) Visit {
	q := &Query{
		Vector: v,
		Square: simd.Dot(v, v),
		Skip:   NoPosition,
		Exact:  vector.Row{Values: v, Scale: 1},
		Beam:   len(f.rows),
	}
	q.Top.Reset(k)
	f.codec.Prepare(&f.scratch, q)
	return Visit{Query: q, Base: float32(f.trueScore(v, f.partition.Centroid))}
}

// scan scans the partition for all the visits at once, and returns what each has kept, best first.
func (f *fixture) scan(visits ...Visit) [][]topk.Key {
	f.codec.Scan(&f.scratch, f.partition, visits)
	kept := make([][]topk.Key, len(visits))
	for i, visit := range visits {
		kept[i] = slices.Sorted(slices.Values(visit.Query.Top.Keys()))
	}
	return kept
}

// ranking returns every row's key for a query, best first.
func (f *fixture) ranking(q []float32) []topk.Key { return f.scan(f.visit(q, len(f.rows)))[0] }

// randomMask returns Members that allow about a share of the rows.
func (f *fixture) randomMask(share float64) []uint32 {
	mask := make([]uint32, divideUp(len(f.rows), 32))
	for row := range f.rows {
		if f.rng.Float64() < share {
			mask[row/32] |= 1 << (row % 32)
		}
	}
	return mask
}

// allowed returns the first k keys of a ranking that a visit may find.
func allowed(ranking []topk.Key, visit Visit, k int) []topk.Key {
	var keys []topk.Key
	for _, key := range ranking {
		row := key.Position() - firstPosition
		masked := visit.Members != nil && visit.Members[row/32]&(1<<(row%32)) == 0
		if !masked && key.Position() != visit.Query.Skip && len(keys) < k {
			keys = append(keys, key)
		}
	}
	return keys
}
