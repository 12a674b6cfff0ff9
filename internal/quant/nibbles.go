package quant

import (
	"math"
	"math/bits"
	"slices"

	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/topk"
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

func nibbleCost(nibbles int) float64 { return 0.3 + 0.012*float64(nibbles) }

// nibbleTables is a vector's lookup tables, as simd.ScanQuery takes them.
type nibbleTables struct {
	entries      []byte
	step, offset float32
}

// nibbleScan is one scan of a partition by the fused kernel.
type nibbleScan struct {
	*Scratch
	Partition
	space
	nibbles int
	tabler  interface {
		tables(s *Scratch, t *nibbleTables, x []float32)
	}
	// Shared tables round too coarsely once coarseness·‖q‖² exceeds levels²·‖q − c‖².
	coarseness float32
	// With fine codes, the kernel's scores are lowered by margin (see signError) and its survivors scored again.
	margin    float32
	fine      *fields
	fineCodes []byte
}

// run scores the partition for its visitors. Where enough of them share a sparse mask, its members are first
// packed into dense blocks, which changes no score.
func (n *nibbleScan) run(visits []Visit) {
	const packCost = 32 // as many scans of the row
	whole := viewNibbles(n.Codes, n.Rows, n.nibbles)
	for run := range sharingMasks(visits) {
		mask, kept := run[0].Members, run[0].Packed
		var packed *Packed
		if kept != nil {
			packed = kept.Load()
		}
		if packed == nil {
			members := countMembers(n.Partition, mask)
			if len(run)*(len(whole.scales)-simd.RoundUp(members, simd.BlockRows)) <= packCost*members {
				n.listRows(n.Partition)
				n.scanBlocks(&whole, mask, run)
				continue
			}
			if packed = &n.packed; kept != nil {
				packed = new(Packed)
			}
			if packed.fill(&whole, mask, members); kept != nil {
				kept.Store(packed)
			}
		}
		n.rows, n.Unscored = packed.rows, n.Unscored+int64(len(run)*(n.Rows-len(packed.rows)))
		n.scanBlocks(&packed.codes, nil, run)
	}
}

func (p *Packed) fill(from *nibbleCodes, mask []uint32, members int) {
	p.codes, p.rows = newNibbles(p.codes.data, members, from.nibbles), slices.Grow(p.rows[:0], members)
	to := &p.codes
	for w, word := range mask {
		for ; word != 0; word &= word - 1 {
			row, i := w*simd.BlockRows+bits.TrailingZeros32(word), len(p.rows)
			to.scales[i], to.bias[i], to.localBias[i] = from.scales[row], from.bias[row], from.localBias[row]
			simd.CopyRow(to.codes, from.codes, from.nibbles, i, row)
			p.rows = append(p.rows, uint32(row))
		}
	}
}

// aim sets up the i-th query of a pass.
func (n *nibbleScan) aim(i int, visit *Visit, c *nibbleCodes) {
	q, scan, levels := visit.Query, &n.scans[i], float32(simd.MaxTableEntry(n.nibbles))
	t := &q.tables
	scan.Bias, scan.Base, scan.Scores, scan.Masks = c.bias, visit.Base, n.scores[i][:], n.masks[i][:]
	if !n.innerProduct && q.Square > max(levels*levels/n.coarseness, 1)*visit.Base {
		n.local, t = work.Resize(n.local, len(q.Vector)), &n.tables[i]
		simd.ScaleSub(n.local, q.Vector, n.Centroid, 1)
		n.tabler.tables(n.Scratch, t, n.local)
		scan.Bias, scan.Base = c.localBias, simd.Dot(n.local, n.local)
	}
	scan.Tables, scan.Step, scan.Offset = t.entries, t.step, t.offset
	if n.fine != nil && n.innerProduct {
		scan.Offset += n.margin
	} else if n.fine != nil {
		scan.Offset += n.margin * float32(math.Sqrt(float64(max(scan.Base, 0))))
	}
}

func (n *nibbleScan) scanBlocks(c *nibbleCodes, members []uint32, visits []Visit) {
	const headBytes = 2048
	for _, part := range [][]byte{c.codes, vector.Bytes(c.scales), vector.Bytes(c.bias)} {
		simd.Prefetch(part[:min(len(part), headBytes)])
	}
	for passes := (len(visits) + simd.ScanQueries - 1) / simd.ScanQueries; passes > 0; passes-- {
		pass := visits[:(len(visits)+passes-1)/passes] // of even sizes, since a small one costs more for each query
		scans := n.scans[:len(pass)]
		visits = visits[len(pass):]
		for i := range pass {
			n.aim(i, &pass[i], c)
			if scans[i].Next = nil; i < len(visits) {
				scans[i].Next = visits[i].Query.tables.entries
			}
		}
		for row := 0; row < len(c.scales); row += pieceRows {
			rows := min(pieceRows, len(c.scales)-row)
			for i := range scans {
				scans[i].Limit = pass[i].Query.Top.Limit()
			}
			simd.Scan(c.codes[row*c.nibbles/2:], c.scales[row:row+rows], scans)
			for i := range pass {
				masks, scores, q := n.masks[i][:rows/simd.BlockRows], n.scores[i][:], pass[i].Query
				if n.restrict(&n.Partition, q, members[min(len(members), row/simd.BlockRows):], row, masks); n.fine != nil {
					n.rescore(&pass[i], masks, scores, n.rows[row:])
				} else {
					q.Top.PushPlaces(simd.Places(n.places[:], masks), scores, n.First, n.rows[row:])
				}
				scans[i].Bias = scans[i].Bias[rows:]
			}
		}
	}
}

func (n *nibbleScan) rescore(v *Visit, masks []uint32, bounds []float32, rows []uint32) {
	for w, mask := range masks {
		for ; mask != 0; mask &= mask - 1 {
			if i := w*simd.BlockRows + bits.TrailingZeros32(mask); bounds[i] <= v.Query.Top.Limit() {
				score := n.fine.score(v, n.fine.row(n.fineCodes, int(rows[i])))
				v.Query.Top.Push(topk.NewKey(max(score, bounds[i]), n.First+rows[i]))
			}
		}
	}
}
