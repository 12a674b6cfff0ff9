package query

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/adjoindb/adjoin/internal/topk"
)

// Most queries find everything and a few miss much, as real ones do.
func TestIntervalsHoldTheTrueRecall(t *testing.T) {
	const runs, k, hardShare = 400, 10, 0.1
	rng, held := rand.New(rand.NewPCG(1, 2)), 0
	all := make([]topk.Hit, k)
	for i := range all {
		all[i].RowID = uint64(i)
	}
	for range runs {
		found, truth := make([][]topk.Hit, auditRows), make([][]topk.Hit, auditRows)
		for i := range found {
			if truth[i], found[i] = all, all; rng.Float64() < hardShare {
				found[i] = all[:rng.IntN(k+1)]
			}
		}
		if recall, _ := measure(compare(found, truth, false), false); recall.Low <= 1-hardShare/2 && 1-hardShare/2 <= recall.High {
			held++
		}
	}
	if share := float64(held) / runs; math.Abs(share-0.95) > 0.03 {
		t.Fatalf("%.3f of the intervals hold the true recall", share)
	}
}
