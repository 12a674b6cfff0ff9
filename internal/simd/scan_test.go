package simd

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// nibble reads what SetNibble stored.
func nibble(codes []byte, nibbles, row, i int) byte {
	return codes[nibbleAt(nibbles, row, i)] >> (i % 2 * 4) & 15
}

func randomBytes(rng *rand.Rand, n int) []byte {
	data := make([]byte, n)
	for i := range data {
		data[i] = byte(rng.Uint32())
	}
	return data
}

func newScanQuery(rows, dim int) ScanQuery {
	return ScanQuery{
		Tables: make([]byte, 4*dim),
		Bias:   make([]float32, rows),
		Scores: make([]float32, rows),
		Masks:  make([]uint32, rows/BlockRows),
	}
}

// checkSignedSums compares some of a query's scores, scanned with scales of −1, with sums over the rows' bits.
func checkSignedSums(t *testing.T, codes []byte, q ScanQuery, x []float32) {
	t.Helper()
	tolerance := float64(q.Step) * math.Sqrt(float64(len(x)))
	for row := 0; row < len(q.Scores); row += 7 {
		want := q.Base + q.Bias[row]
		for d, value := range x {
			bit := nibble(codes, len(x)/4, row, d/4) >> (d % 4) & 1
			want -= (float32(bit) - 0.5) * value
		}
		got := q.Scores[row]
		passed := q.Masks[row/BlockRows]>>(row%BlockRows)&1 == 1
		if math.Abs(float64(got-want)) > tolerance || passed != (got <= q.Limit) {
			t.Fatalf("%s, dimension %d, row %d: score %v (passed %v), want %v", active.name, len(x), row, got, passed, want)
		}
	}
}

func TestScanEstimatesSignedSums(t *testing.T) {
	const rows = 3 * BlockRows
	for _, dim := range []int{16, 64, 320, 4160, 65536} {
		for count := 1; count <= ScanQueries; count++ {
			compareWithPortable(t, 0.05*math.Sqrt(float64(dim)), func(rng *rand.Rand) (scores []float32) {
				codes := randomBytes(rng, rows*dim/8)
				vectors := normalVectors(rng, count, dim)
				var queries []ScanQuery
				for _, x := range vectors {
					q := newScanQuery(rows, dim)
					q.Bias = normals(rng, rows)
					q.Base = 3
					q.Limit = 2
					q.Step, q.Offset = SignTables(q.Tables, x)
					queries = append(queries, q)
				}
				Scan(codes, slices.Repeat([]float32{-1}, rows), queries)
				for i, q := range queries {
					checkSignedSums(t, codes, q, vectors[i])
					scores = append(scores, q.Scores...)
				}
				return scores
			})
		}
	}
}

func TestEveryWayToStoreARowAgrees(t *testing.T) {
	const (
		nibbles = 12
		row     = BlockRows + 13
		size    = 2 * BlockRows * nibbles / 2
	)
	pairs := randomBytes(newRand(), nibbles/2)
	want := make([]byte, size)
	for i := range nibbles {
		SetNibble(want, nibbles, row, i, pairs[i/2]>>(i%2*4)&15)
	}
	whole := make([]byte, size)
	SetRow(whole, row, pairs)

	elsewhere := make([]byte, size)
	SetRow(elsewhere, 2, pairs)
	copied := make([]byte, size)
	CopyRow(copied, elsewhere, nibbles, row, 2)

	if !slices.Equal(whole, want) || !slices.Equal(copied, want) {
		t.Errorf("SetNibble gives %x\nSetRow gives    %x\nCopyRow gives   %x", want, whole, copied)
	}
}

// BenchmarkScan is read by `bench/run kernel`.
func BenchmarkScan(b *testing.B) {
	const rows = 512
	measure := func(b *testing.B, dim int) {
		codes := make([]byte, rows*dim/8)
		scales := make([]float32, rows)
		queries := make([]ScanQuery, ScanQueries)
		for i := range queries {
			queries[i] = newScanQuery(rows, dim)
			queries[i].Bias = scales // the queries of a pass share their biases
		}
		for b.Loop() {
			Scan(codes, scales, queries)
		}
		b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows*ScanQueries), "ns/row")
	}
	for _, set := range sets[1:] {
		for _, dim := range []int{320, 768} {
			b.Run(fmt.Sprintf("%s/%d", set.name, dim), func(b *testing.B) {
				withSet(set, func() { measure(b, dim) })
			})
		}
	}
}

// squares is a function of its own so that x stays in a register.
//
//go:noinline
func squares(x uint64, steps int) uint64 {
	for range steps {
		x *= x
	}
	return x
}

// BenchmarkCycle finds the CPU's clock, for `bench/run kernel`. On x86, a multiplication takes three cycles.
func BenchmarkCycle(b *testing.B) {
	const steps = 1 << 16
	for b.Loop() {
		squares(3, steps)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*steps*3), "ns/cycle")
}

func TestScanBlockEqualsScan(t *testing.T) {
	for _, dim := range []int{16, 64, 320, 4160} {
		compareWithPortable(t, 0.05*math.Sqrt(float64(dim)), func(rng *rand.Rand) []float32 {
			codes := randomBytes(rng, BlockRows*dim/8)
			scales := normals(rng, BlockRows)
			want := newScanQuery(BlockRows, dim)
			want.Bias = normals(rng, BlockRows)
			want.Step, want.Offset = SignTables(want.Tables, normals(rng, dim))
			got := [1]ScanQuery{want}
			got[0].Scores = make([]float32, BlockRows)
			got[0].Masks = make([]uint32, 1)
			Scan(codes, scales, []ScanQuery{want})
			ScanBlock(codes, (*[BlockRows]float32)(scales), &got)
			if !slices.Equal(got[0].Scores, want.Scores) || got[0].Masks[0] != want.Masks[0] {
				t.Errorf("in %d dimensions, the scores are %v, want %v", dim, got[0].Scores, want.Scores)
			}
			return want.Scores
		})
	}
}
