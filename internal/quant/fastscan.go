package quant

import (
	"math"
	"math/bits"
	"slices"

	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/topk"
	"github.com/adjoindb/adjoin/internal/work"
)

// tableEntries is the length of one nibble's lookup table.
const tableEntries = 16

// lookupTables gives a vector v's inner product with any code. Each nibble of a code has a table, which says what each
// of the nibble's values adds to the product. The entries are rounded to bytes:
//
//	⟨y,v⟩ ≈ offset + step·(the sum of the entries that the code picks)
type lookupTables struct {
	entries      []byte
	step, offset float32
}

// tableMaker is a codec whose codes are nibbles.
type tableMaker interface {
	// makeTables sets t to the tables of v, reusing t's memory.
	makeTables(s *Scratch, t *lookupTables, v []float32)
}

// fastScanCost estimates the nanoseconds to scan one row for one query.
func fastScanCost(nibbles int) float64 {
	const (
		nanosPerRow    = 0.3
		nanosPerNibble = 0.012
	)
	return nanosPerRow + nanosPerNibble*float64(nibbles)
}

// fastScan is one scan of a partition's blockCodes, by simd.Scan.
type fastScan struct {
	scratch    *Scratch
	partition  Partition
	estimator  estimator
	nibbles    int // of a row
	tableMaker tableMaker
	// nearness is from nearnessFor.
	nearness float32

	// fine, unless nil, is the format of fineCodes. The tables then give only a lower bound on each score, which is
	// margin·|scale|·‖q − c‖ below their estimate, and rows whose bounds pass are scored again from fineCodes.
	fine      *levelFormat
	fineCodes []byte
	margin    float32
}

// run scores the partition for its visitors.
func (f *fastScan) run(visits []Visit) {
	p := &f.partition
	whole := viewBlockCodes(p.Codes, p.Rows, f.nibbles)
	for group := range groupByMask(visits) {
		packed := f.packMembers(&whole, group)
		if packed == nil {
			f.scanBlocks(&whole, f.scratch.allRows(p.Rows), group[0].Members, group)
			continue
		}
		f.scratch.Unscored += int64(len(group) * (p.Rows - len(packed.rows)))
		f.scanBlocks(&packed.blocks, packed.rows, nil, group)
	}
}

// packMembers returns a dense copy of the rows that a group of visits may find, or nil where making one would cost
// more than it saves, or a query watches the others. Scanning the copy gives the same scores as scanning
// the whole.
func (f *fastScan) packMembers(whole *blockCodes, group []Visit) *Packed {
	const copyCost = 32 // copying a row takes as long as scanning it so many times

	members := group[0].Members
	if slices.ContainsFunc(group, func(visit Visit) bool { return visit.Query.Watches }) {
		return nil
	}
	cache := group[0].Packed
	if cache != nil {
		if packed := cache.Load(); packed != nil {
			return packed
		}
	}
	count := countMembers(members, f.partition.Rows)
	sparedRows := whole.paddedRows() - simd.RoundUp(count, simd.BlockRows)
	if len(group)*sparedRows <= copyCost*count {
		return nil
	}
	if cache == nil {
		f.scratch.packed.fill(whole, members, count)
		return &f.scratch.packed
	}
	packed := new(Packed)
	packed.fill(whole, members, count)
	cache.Store(packed)
	return packed
}

// scanBlocks scores blocks for the visits, up to simd.ScanQueries of them in a pass. The blocks hold the partition's
// rows that rows lists. Only those that members marks may be found, unless it is nil.
func (f *fastScan) scanBlocks(blocks *blockCodes, rows, members []uint32, visits []Visit) {
	blocks.prefetch()
	for passesLeft := divideUp(len(visits), simd.ScanQueries); passesLeft > 0; passesLeft-- {
		// Passes are of even sizes, since a small one costs more for each query.
		pass := visits[:divideUp(len(visits), passesLeft)]
		visits = visits[len(pass):]
		for i := range pass {
			query := f.setUpQuery(i, &pass[i], blocks)
			query.Next = nil
			if i < len(visits) {
				query.Next = visits[i].Query.tables.entries
			}
		}
		f.scanPass(blocks, rows, members, pass)
	}
}

func divideUp(n, divisor int) int { return (n + divisor - 1) / divisor }

// setUpQuery fills in and returns the kernel's view of the i-th visit of a pass.
func (f *fastScan) setUpQuery(i int, visit *Visit, blocks *blockCodes) *simd.ScanQuery {
	s := f.scratch
	query := &s.kernelQueries[i]
	query.Scores = s.scores[i][:]
	query.Masks = s.passed[i][:]

	tables := &visit.Query.tables
	query.Base = visit.Base
	query.Bias = blocks.bias
	if f.needsLocalTables(visit) {
		s.localQuery = work.Resize(s.localQuery, len(visit.Query.Vector))
		simd.ScaleSub(s.localQuery, visit.Query.Vector, f.partition.Centroid, 1)
		tables = &s.localTables[i]
		f.tableMaker.makeTables(s, tables, s.localQuery)
		query.Base = simd.Dot(s.localQuery, s.localQuery)
		query.Bias = blocks.localBias
	}
	query.Tables = tables.entries
	query.Step = tables.step
	query.Offset = tables.offset

	// Scales are negative, so raising the offset lowers every score to its bound.
	switch {
	case f.fine == nil:
	case f.estimator.innerProduct:
		query.Offset += f.margin // times ‖q‖, which is 1
	default:
		query.Offset += f.margin * float32(math.Sqrt(float64(max(query.Base, 0))))
	}
	return query
}

// needsLocalTables reports whether a visit needs tables of q − c in place of the query's own. The tables' rounding
// error grows with ‖q‖, and the differences between rows with ‖q − c‖. So for a query that is many times as far from
// the origin as from the centroid, the error would swamp the differences.
func (f *fastScan) needsLocalTables(visit *Visit) bool {
	if f.estimator.innerProduct {
		return false
	}
	return visit.Query.Square > f.nearness*visit.Base
}

// nearnessFor returns how many times ‖q − c‖² a query's ‖q‖² may be before it needs local tables. Coarseness weighs the
// rounding error of a codec's tables.
func nearnessFor(nibbles int, coarseness float32) float32 {
	levels := float32(simd.MaxTableEntry(nibbles))
	return max(levels*levels/coarseness, 1)
}

// scanPass is scanBlocks for one pass, whose queries are set up.
func (f *fastScan) scanPass(blocks *blockCodes, rows, members []uint32, pass []Visit) {
	s := f.scratch
	queries := s.kernelQueries[:len(pass)]
	for first := 0; first < blocks.paddedRows(); first += chunkRows {
		count := min(chunkRows, blocks.paddedRows()-first)
		for i := range queries {
			queries[i].Limit = pass[i].Query.Top.Limit()
		}
		simd.Scan(blocks.codes[first*blocks.nibbles/2:], blocks.scales[first:first+count], queries)
		for i := range queries {
			queries[i].Bias = queries[i].Bias[count:]
			q := pass[i].Query
			passed := s.passed[i][:count/simd.BlockRows]
			clearSkipped(passed, rows[first:], &f.partition, q)
			if members != nil {
				if q.Watches && f.fine == nil {
					f.keepHidden(q, passed, members[first/simd.BlockRows:], s.scores[i][:], rows[first:])
				}
				intersect(passed, members[first/simd.BlockRows:])
			}
			if f.fine != nil {
				f.rescore(&pass[i], passed, s.scores[i][:], rows[first:])
				continue
			}
			if q.Top.Len() == 0 {
				s.narrow(&q.Top, passed, s.scores[i][:])
			}
			q.Top.PushPlaces(simd.Places(s.places[:], passed), s.scores[i][:], f.partition.First, rows[first:])
		}
	}
}

// keepHidden offers a query's Hidden the rows of a chunk that passed, and are no members.
func (f *fastScan) keepHidden(q *Query, passed, members []uint32, scores []float32, rows []uint32) {
	for block, word := range passed {
		for word &^= members[block]; word != 0; word &= word - 1 {
			i := block*simd.BlockRows + bits.TrailingZeros32(word)
			if i < len(rows) {
				q.Hidden.Push(topk.NewKey(scores[i], f.partition.First+rows[i]))
			}
		}
	}
}

// rescore offers a query the fine scores of a chunk's rows whose bounds passed.
func (f *fastScan) rescore(visit *Visit, passed []uint32, bounds []float32, rows []uint32) {
	top := &visit.Query.Top
	for block, word := range passed {
		for ; word != 0; word &= word - 1 {
			i := block*simd.BlockRows + bits.TrailingZeros32(word)
			if bounds[i] <= top.Limit() { // which may have fallen since the chunk was scanned
				score := f.fine.score(visit, f.fine.row(f.fineCodes, int(rows[i])))
				top.Push(topk.NewKey(max(score, bounds[i]), f.partition.First+rows[i]))
			}
		}
	}
}
