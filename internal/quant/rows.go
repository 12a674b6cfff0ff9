package quant

import (
	"math"
	"math/bits"
	"slices"

	"github.com/adjoindb/adjoin/internal/simd"
)

// rowScorer sets scores[i][row] for the i-th visitor of a pass and each of the rows, which count from first.
type rowScorer func(pass []Visit, first int, rows []uint32, scores *passScores)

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
			s.packed.rows = s.packed.rows[:0]
			for w, word := range masks {
				for ; word != 0; word &= word - 1 {
					s.packed.rows = append(s.packed.rows, uint32(w*simd.BlockRows+bits.TrailingZeros32(word)))
				}
			}
			for pass := range slices.Chunk(run, simd.DotQueries) {
				score(pass, first, s.packed.rows, &s.scores)
				s.collectRows(&p, pass, first, masks)
			}
		}
	}
}

func (s *Scratch) collectRows(p *Partition, pass []Visit, first int, members []uint32) {
	passed := s.masks[0][:len(members)]
	for i, visit := range pass {
		simd.AtMost(passed, s.scores[i][:len(members)*simd.BlockRows], visit.Query.Top.Limit())
		s.restrict(p, visit.Query, members, first, passed)
		visit.Query.Top.PushPlaces(simd.Places(s.places[:], passed), s.scores[i][:], p.First, s.rows[first:])
	}
}
