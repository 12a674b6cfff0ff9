package quant

import (
	"math"
	"math/bits"
	"slices"

	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/vector"
	"github.com/adjoindb/adjoin/internal/work"
)

// nibbleCodes is a partition as simd.Scan takes it. Each array is padded to whole blocks, with a bias of +Inf.
type nibbleCodes struct {
	data   []byte
	scales []float32
	// bias goes with a query's shared tables, and localBias with tables of its residual q − c.
	bias, localBias []float32
	codes           []byte
	nibbles         int // of a row
}

func nibbleBytes(rows, nibbles int) int { return simd.RoundUp(rows, simd.BlockRows) * (12 + nibbles/2) }

func viewNibbles(data []byte, rows, nibbles int) nibbleCodes {
	n := simd.RoundUp(rows, simd.BlockRows)
	factors := vector.View[float32](data[:12*n])
	return nibbleCodes{data, factors[:n], factors[n : 2*n], factors[2*n:], data[12*n : nibbleBytes(rows, nibbles)], nibbles}
}

// newNibbles returns zeroed codes, in buffer if that is large enough.
func newNibbles(buffer []byte, rows, nibbles int) nibbleCodes {
	c := viewNibbles(work.Resize(buffer, nibbleBytes(rows, nibbles)), rows, nibbles)
	clear(c.data)
	for row := rows; row < len(c.bias); row++ {
		c.bias[row], c.localBias[row] = float32(math.Inf(1)), float32(math.Inf(1))
	}
	return c
}

// aim sets up the tables, bias and base of the i-th of a pass's queries.
type aim func(scan *simd.ScanQuery, i int, visit Visit, codes *nibbleCodes)

// scanNibbles scores a partition for its visitors. Where enough of them share a sparse mask, its members are
// first packed into dense blocks, which changes no score.
func (s *Scratch) scanNibbles(p Partition, nibbles int, visits []Visit, aim aim) {
	const packCost = 32 // as many scans of the row
	whole := viewNibbles(p.Codes, p.Rows, nibbles)
	for len(visits) > 0 {
		mask, n := visits[0].Members, 1
		for n < len(visits) && len(visits[n].Members) == len(mask) && (mask == nil || &visits[n].Members[0] == &mask[0]) {
			n++
		}
		members := 0
		for _, word := range mask {
			members += bits.OnesCount32(word)
		}
		if mask != nil && n*(len(whole.scales)-simd.RoundUp(members, simd.BlockRows)) > packCost*members {
			s.pack(p, &whole, mask, members)
			s.scanBlocks(&s.packed, nil, visits[:n], aim)
		} else {
			s.listRows(p)
			s.scanBlocks(&whole, mask, visits[:n], aim)
		}
		visits = visits[n:]
	}
}

func (s *Scratch) pack(p Partition, from *nibbleCodes, mask []uint32, members int) {
	s.packed, s.positions = newNibbles(s.packed.data, members, from.nibbles), s.positions[:0]
	to := &s.packed
	for w, word := range mask {
		for ; word != 0; word &= word - 1 {
			row, i := w*simd.BlockRows+bits.TrailingZeros32(word), len(s.positions)
			to.scales[i], to.bias[i], to.localBias[i] = from.scales[row], from.bias[row], from.localBias[row]
			simd.CopyRow(to.codes, from.codes, from.nibbles, i, row)
			s.positions = append(s.positions, p.First+uint32(row))
		}
	}
}

func (s *Scratch) scanBlocks(c *nibbleCodes, members []uint32, visits []Visit, aim aim) {
	for pass := range slices.Chunk(visits, simd.ScanQueries) {
		scans := s.scans[:len(pass)]
		for i, visit := range pass {
			aim(&scans[i], i, visit, c)
			scans[i].Scores, scans[i].Masks = s.scores[i][:], s.masks[i][:]
		}
		for row := 0; row < len(c.scales); row += pieceRows {
			rows := min(pieceRows, len(c.scales)-row)
			for i := range scans {
				scans[i].Limit = pass[i].Query.Top.Limit()
			}
			simd.Scan(c.codes[row*c.nibbles/2:], c.scales[row:row+rows], scans)
			for i, visit := range pass {
				s.collect(visit.Query, members, row, s.masks[i][:rows/simd.BlockRows], s.scores[i][:])
				scans[i].Bias = scans[i].Bias[rows:]
			}
		}
	}
}
