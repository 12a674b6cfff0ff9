package topk

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestCollectorsAgreeWithSorting(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		scores, k := make([]float32, maskRows*(1+rng.IntN(30))), 1+rng.IntN(200)
		var want []Hit
		var positions []uint32
		for i := range scores {
			scores[i] = float32(rng.IntN(100) - 50)
			want, positions = append(want, Hit{uint64(i), scores[i]}), append(positions, uint32(i))
		}
		slices.SortStableFunc(want, func(a, b Hit) int { return cmp.Compare(a.Distance, b.Distance) })
		want = want[:min(k, len(want))]

		var best Best
		best.Reset(k, -100, 100, nil)
		for _, i := range rng.Perm(len(scores)) {
			best.Push(Hit{uint64(i), scores[i]})
		}
		var reservoir Reservoir
		reservoir.Reset(k)
		for _, block := range rng.Perm(len(scores) / maskRows) {
			reservoir.PushMasked([]uint32{1<<32 - 1}, scores[block*maskRows:], 0, positions[block*maskRows:])
		}
		var kept []Hit
		for _, key := range slices.Sorted(slices.Values(reservoir.Keys())) {
			kept = append(kept, Hit{uint64(key.Position()), key.Score()})
		}
		if got := best.Sorted(); !slices.Equal(got, want) || !slices.Equal(kept, want) {
			t.Fatalf("k = %d: Best %v\nReservoir %v\nwant %v", k, got, kept, want)
		}
	}
}

func TestSortByHigh(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, most := range []uint32{0, 5, 2047, 2048, 1 << 20, 1<<32 - 1} {
		values := make([]uint64, 3000)
		for i := range values {
			values[i] = rng.Uint64N(uint64(most)+1)<<32 | uint64(i)
		}
		want := slices.Sorted(slices.Values(values))
		sorter := Sorter{Values: values}
		if sorter.SortByHigh(); !slices.Equal(sorter.Values, want) {
			t.Fatalf("values up to %d are out of order", most)
		}
	}
}
