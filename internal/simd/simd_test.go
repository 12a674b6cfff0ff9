package simd

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

var dims = []int{1, 3, 7, 8, 9, 31, 32, 33, 100, 300, 4100}

func normals(rng *rand.Rand, n int) []float32 {
	x := make([]float32, n)
	for i := range x {
		x[i] = float32(rng.NormFloat64())
	}
	return x
}

// twins runs f on each set of kernels, with equal random numbers, and compares with the portable one.
func twins(t *testing.T, name string, tolerance float64, f func(rng *rand.Rand) []float32) {
	t.Helper()
	defer func(saved kernels) { active = saved }(active)
	var wanted []float32
	for _, active = range sets {
		got := f(rand.New(rand.NewPCG(1, 2)))
		if wanted == nil {
			wanted = got
		}
		for i, want := range wanted {
			if got[i] != want && !(math.Abs(float64(got[i]-want)) <= tolerance) {
				t.Fatalf("%s, %s: value %d of %d is %v, portable gives %v", active.name, name, i, len(got), got[i], want)
			}
		}
	}
}

func TestVectorKernelsAgreeWithPortable(t *testing.T) {
	for _, dim := range dims {
		twins(t, "sums", 1e-5*float64(dim), func(rng *rand.Rand) []float32 {
			a, b := normals(rng, dim+8), normals(rng, dim+8)
			return []float32{Dot(a[:dim], b), SquaredDistance(a[:dim], b, 0.7)}
		})
		twins(t, "value by value", 0, func(rng *rand.Rand) []float32 {
			a, b, c := normals(rng, dim+8), normals(rng, dim+8), normals(rng, dim+8)
			ScaleSub(c[:dim], a, b, 0.3)
			Multiply(a[:dim], c)
			Butterfly(a[:dim], b)
			return slices.Concat(a, b, c)
		})
	}
}

func TestScaledCopyIsAtZero(t *testing.T) {
	x := normals(rand.New(rand.NewPCG(1, 2)), 301)
	q := make([]float32, len(x))
	ScaleSub(q, x, q, 0.137)
	if d := SquaredDistance(q, x, 0.137); d != 0 {
		t.Fatalf("distance %v", d)
	}
}

func TestEveryHalfWidensExactly(t *testing.T) {
	src := make([]uint16, 1<<16)
	for i := range src {
		src[i] = uint16(i)
	}
	for _, widen := range []func([]float32, []uint16){HalfToFloat, portableHalfToFloat} {
		got := make([]float32, len(src))
		widen(got, src)
		for i, value := range got {
			exponent, fraction := i>>10&31, float64(i&1023)
			want := math.Ldexp(1024+fraction, exponent-25)
			switch exponent {
			case 0:
				want = math.Ldexp(fraction, -24)
			case 31:
				want = math.Inf(1) * (1 - min(fraction, 1)) // NaN unless the fraction is 0
			}
			want *= float64(1 - i>>15*2)
			if float64(value) != want && (!math.IsNaN(want) || !math.IsNaN(float64(value))) {
				t.Fatalf("half %#04x became %v, want %v", i, value, want)
			}
		}
	}
}

func TestHadamardAgreesWithPortable(t *testing.T) {
	for _, n := range []int{64, 128, 1024} {
		twins(t, "hadamard", 0, func(rng *rand.Rand) []float32 {
			x := normals(rng, n)
			Hadamard(x)
			return x
		})
	}
}

func TestSelectionAgreesWithPortable(t *testing.T) {
	twins(t, "selection", 0, func(rng *rand.Rand) (out []float32) {
		for trial := range 200 {
			x := make([]float32, BlockRows*(1+trial%5))
			for i := range x {
				x[i] = float32(rng.IntN(40))
			}
			out = append(out, float32(ArgMin(x)))
			x[3] = float32(math.NaN())
			masks := make([]uint32, len(x)/BlockRows)
			AtMost(masks, x, 20)
			for _, mask := range masks {
				out = append(out, float32(mask>>16), float32(mask&0xffff))
			}
			AtMost(masks, x, float32(trial%41))
			var want []uint16
			for i, value := range x {
				if !(value > float32(trial%41)) {
					want = append(want, uint16(i))
				}
			}
			if got := Places(make([]uint16, len(x)), masks); !slices.Equal(got, want) {
				t.Fatalf("%s: places %v, want %v", active.name, got, want)
			}
		}
		return out
	})
}

func TestPartitionKeepsEveryKey(t *testing.T) {
	twins(t, "partition", 0, func(rng *rand.Rand) (counts []float32) {
		for n := range 200 {
			keys, pivot := make([]uint64, n), rng.Uint64()
			for i := range keys {
				keys[i] = rng.Uint64()
			}
			want := slices.Sorted(slices.Values(keys))
			lesser := Partition(keys, pivot)
			slices.Sort(keys[:lesser])
			slices.Sort(keys[lesser:])
			if at, _ := slices.BinarySearch(want, pivot); at != lesser || !slices.Equal(keys, want) {
				t.Fatalf("%s: %d of %d keys are in front, want %d", active.name, lesser, n, at)
			}
			counts = append(counts, float32(lesser))
		}
		return counts
	})
}

func TestProductDoesNotDependOnItsBatch(t *testing.T) {
	for _, dim := range dims {
		twins(t, "product", float64(ProductError(dim))*float64(dim), func(rng *rand.Rand) []float32 {
			m := new(Matrix)
			m.Reset(70, dim)
			for c := range 70 {
				m.Set(c, normals(rng, dim))
				m.Bias[c] = float32(c)
			}
			rows, scales := make([][]float32, 14), normals(rng, 14)
			for r := range rows {
				rows[r] = normals(rng, dim)
			}
			together, alone := make([]float32, 14*len(m.Bias)), make([]float32, 14*len(m.Bias))
			m.Product(together, rows, scales)
			for r := range rows {
				m.Product(alone[r*len(m.Bias):], rows[r:r+1], scales[r:])
			}
			if !slices.Equal(together, alone) {
				t.Fatalf("dimension %d: a batch differs from its rows", dim)
			}
			return together
		})
	}
}

func TestRoughProductHasTheSameSumsEverywhere(t *testing.T) {
	for _, dim := range dims {
		twins(t, "rough product", 0, func(rng *rand.Rand) []float32 {
			const columns, count = 40, 9
			m, vectors := &Matrix{Rough: true}, make([][]float32, columns)
			m.Reset(columns, dim)
			for c := range vectors {
				if vectors[c] = normals(rng, dim); c == 1 {
					clear(vectors[c])
				}
				m.Set(c, vectors[c])
			}
			out := make([]float32, count*len(m.Bias))
			m.Product(out, vectors[:count], slices.Repeat([]float32{-2}, count))
			for r, row := range vectors[:count] {
				for c, column := range vectors {
					got, want := out[r*len(m.Bias)+c]/-2, Dot(row, column)
					if !(math.Abs(float64(got-want)) <= float64(5*max(RoughError(row), RoughError(column)))) {
						t.Fatalf("%s, dimension %d: %v, want %v", active.name, dim, got, want)
					}
				}
			}
			return out
		})
	}
}

// Equal values all round the same way, which is the worst case.
func TestProductIsWithinItsError(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	for dim := 1; dim < 70_000; dim += 1 + dim/8 {
		for _, v := range [][]float32{normals(rng, dim), slices.Repeat([]float32{-3e12}, dim), append(make([]float32, dim-1), 1e-14)} {
			m, out, square := new(Matrix), make([]float32, BlockRows), 0.0
			m.Reset(1, dim)
			m.Set(0, v)
			m.Product(out, [][]float32{v}, []float32{1})
			for _, value := range v {
				square += float64(value) * float64(value)
			}
			if off := math.Abs(float64(out[0])/square - 1); !(off <= float64(ProductError(dim))) {
				t.Fatalf("dimension %d: off by %v, beyond %v", dim, off, ProductError(dim))
			}
		}
	}
}

func TestScanEstimatesSignedSums(t *testing.T) {
	const rows = 3 * BlockRows
	for _, dim := range []int{16, 64, 320, 4160, 65536} {
		for count := 1; count <= ScanQueries; count++ {
			twins(t, "scan", 0.05*math.Sqrt(float64(dim)), func(rng *rand.Rand) (out []float32) {
				codes, scales := make([]byte, rows*dim/8), slices.Repeat([]float32{-1}, rows)
				for i := range codes {
					codes[i] = byte(rng.Uint32())
				}
				queries, vectors := make([]ScanQuery, count), make([][]float32, count)
				for i := range queries {
					q := &queries[i]
					*q = ScanQuery{Tables: make([]byte, 4*dim), Bias: normals(rng, rows), Base: 3, Limit: 2,
						Scores: make([]float32, rows), Masks: make([]uint32, rows/BlockRows)}
					vectors[i] = normals(rng, dim)
					q.Step, q.Offset = SignTables(q.Tables, vectors[i])
				}
				Scan(codes, scales, queries)
				for i, q := range queries {
					for row := 0; row < rows; row += 7 {
						want := 3 + q.Bias[row]
						for d, value := range vectors[i] {
							want -= (float32(Nibble(codes, dim/4, row, d/4)>>(d%4)&1) - 0.5) * value
						}
						passed := q.Masks[row/BlockRows]>>(row%BlockRows)&1 == 1
						if math.Abs(float64(q.Scores[row]-want)) > float64(q.Step)*math.Sqrt(float64(dim)) || passed != (q.Scores[row] <= 2) {
							t.Fatalf("dimension %d row %d: score %v (passed %v), want %v", dim, row, q.Scores[row], passed, want)
						}
					}
					out = append(out, q.Scores...)
				}
				return out
			})
		}
	}
}

func TestCodeKernelsAgreeWithPortable(t *testing.T) {
	const n = 384
	twins(t, "codes", 1e-3, func(rng *rand.Rand) (out []float32) {
		var queries [4][]int16
		for i := range 4 * n {
			queries[i%4] = append(queries[i%4], int16(rng.IntN(2001)-1000))
		}
		var code []byte
		for width := 1; width <= 8; width *= 2 {
			code = make([]byte, n*width/8)
			want := int32(0)
			for i, word := range queries[0] {
				value := rng.IntN(1 << width)
				SetField(code, width, i, byte(value))
				want += int32(value) * int32(word)
			}
			if got := FieldDot(code, width, queries[0]); got != want {
				t.Fatalf("width %d: %d, want %d", width, got, want)
			}
		}
		var dots [8]int32
		ByteDots(&dots, code[:n/2], code[n/2:], &queries)
		for _, dot := range dots {
			out = append(out, float32(dot))
		}
		return append(out, TableSum(code, normals(rng, 256*n)))
	})
}

func BenchmarkProduct(b *testing.B) {
	const columns, dim, count = 1024, 300, 96
	defer func(saved kernels) { active = saved }(active)
	for _, active = range sets[1:] {
		for _, rough := range []bool{false, true} {
			b.Run(fmt.Sprintf("%s/rough=%v", active.name, rough), func(b *testing.B) {
				m, rows := &Matrix{Rough: rough}, slices.Repeat([][]float32{normals(rand.New(rand.NewPCG(1, 2)), dim)}, count)
				m.Reset(columns, dim)
				out, scales := make([]float32, count*columns), make([]float32, count)
				for b.Loop() {
					m.Product(out, rows, scales)
				}
				b.ReportMetric(2*columns*dim*count*float64(b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
			})
		}
	}
}

// BenchmarkScan is read by `bench/run kernel`.
func BenchmarkScan(b *testing.B) {
	const rows = 512
	defer func(saved kernels) { active = saved }(active)
	for _, active = range sets[1:] {
		for _, dim := range []int{320, 768} {
			b.Run(fmt.Sprintf("%s/%d", active.name, dim), func(b *testing.B) {
				codes, scales, queries := make([]byte, rows*dim/8), make([]float32, rows), make([]ScanQuery, ScanQueries)
				for i := range queries {
					queries[i] = ScanQuery{Tables: make([]byte, 4*dim), Bias: scales, Scores: make([]float32, rows), Masks: make([]uint32, rows)}
				}
				for b.Loop() {
					Scan(codes, scales, queries)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows*ScanQueries), "ns/row")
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
