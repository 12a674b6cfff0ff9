package quant

import (
	"math"
	"math/bits"
	"slices"

	"github.com/adjoindb/adjoin/internal/simd"
)

// rowScorer scores one row for each visitor of a pass.
type rowScorer func(pass []Visit, row int, scores *[simd.ScanQueries]float32)

// scanRows scans codes that are stored row by row, and scores members only. It takes as many rows at a time as
// stay in the CPU's cache for all visitors.
func (s *Scratch) scanRows(p Partition, visits []Visit, rowBytes int, score rowScorer) {
	const cachedBytes = 128 << 10
	s.listRows(p)
	span := min(max(cachedBytes/rowBytes/simd.BlockRows, 1)*simd.BlockRows, pieceRows)
	for first := 0; first < p.Rows; first += span {
		masks := s.masks[1][:simd.RoundUp(min(span, p.Rows-first), simd.BlockRows)/simd.BlockRows]
		for run := range sharingMasks(visits) {
			for w := range masks {
				if masks[w] = math.MaxUint32 >> max(0, first+(w+1)*simd.BlockRows-p.Rows); run[0].Members != nil {
					masks[w] = run[0].Members[first/simd.BlockRows+w]
				}
			}
			for pass := range slices.Chunk(run, simd.ScanQueries) {
				s.scoreRows(&p, pass, first, masks, score)
			}
		}
	}
}

func (s *Scratch) scoreRows(p *Partition, pass []Visit, first int, members []uint32, score rowScorer) {
	for w, word := range members {
		for ; word != 0; word &= word - 1 {
			row := w*simd.BlockRows + bits.TrailingZeros32(word)
			score(pass, first+row, &s.rowScores)
			for i := range pass {
				s.scores[i][row] = s.rowScores[i]
			}
		}
	}
	passed := s.masks[0][:len(members)]
	for i, visit := range pass {
		simd.AtMost(passed, s.scores[i][:len(members)*simd.BlockRows], visit.Query.Top.Limit())
		s.restrict(p, visit.Query, members, first, passed)
		visit.Query.Top.PushMasked(passed, s.scores[i][:], p.First, s.rows[first:])
	}
}
