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
		scores, k := make([]float32, 1+rng.IntN(1000)), 1+rng.IntN(200)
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
		var places []uint16
		for _, i := range rng.Perm(len(scores)) {
			places = append(places, uint16(i))
		}
		for some := range slices.Chunk(places, 1+rng.IntN(500)) {
			reservoir.PushPlaces(some, scores, 0, positions)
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

func TestDropKeepsOnlyWhatIsWithinItsLimit(t *testing.T) {
	var r Reservoir
	r.Reset(100)
	for i, score := range rand.New(rand.NewPCG(1, 2)).Perm(1000) {
		if r.Push(NewKey(float32(score/2), uint32(score))); i == 500 {
			r.Drop(20)
			r.Drop(30)
		}
	}
	kept := new(Sorter).SortKeys(r.Keys())
	if len(kept) != 42 || !slices.IsSorted(kept) || kept[41] != NewKey(20, 41) || r.Nth(10) != 4 {
		t.Fatalf("kept %d keys, and the tenth has the score %v", len(kept), r.Nth(10))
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
