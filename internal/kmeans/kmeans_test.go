package kmeans

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/adjoindb/adjoin/internal/work"
)

// clustered returns rows of standard normal noise around centres that are so many times as far from the origin.
func clustered(rows, dim, centres int, distance float64) Rows {
	rng, vectors := rand.New(rand.NewPCG(1, 2)), NewVectors(rows, dim)
	for i, v := range vectors {
		centre := rand.New(rand.NewPCG(uint64(i%centres), 3))
		for d := range v {
			v[d] = float32(distance*centre.NormFloat64() + rng.NormFloat64())
		}
	}
	return Rows{Len: rows, Dim: dim, Load: func(dst []float32, i int) { copy(dst, vectors[i]) }}
}

func TestMeanAgreesWithFloat64FarFromTheOrigin(t *testing.T) {
	const dim = 5
	rows, mean, row := clustered(1000, dim, 1, 1e4), make([]float32, dim), make([]float32, dim)
	spread := Mean(mean, rows)
	var offsets [dim]float64
	var squares float64
	for i := range rows.Len {
		rows.Load(row, i)
		for d, value := range row {
			difference := float64(value - mean[d])
			offsets[d], squares = offsets[d]+difference/1000, squares+difference*difference/1000
		}
	}
	for d, offset := range offsets {
		if math.Abs(offset) > 1e-7*math.Abs(float64(mean[d])) || math.Abs(float64(spread)/squares-1) > 1e-4 {
			t.Fatalf("the mean is off by %v, and the spread is %v, want %v", offsets, spread, squares)
		}
	}
}

func TestOnlyWideClustersAreLoose(t *testing.T) {
	for distance, want := range map[float64]bool{1: true, 100: false} {
		clusters, err := Train(t.Context(), work.Env{}, clustered(2000, 64, 8, distance), 16)
		if err != nil || clusters.Loose() != want {
			t.Errorf("centres at %v: loose is %v: %v", distance, !want, err)
		}
	}
}
