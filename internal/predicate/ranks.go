package predicate

import (
	"cmp"
	"math/big"
	"slices"
	"sort"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// rankBins is how many bitmaps Ranks keeps. More would make a wide range quicker to mark, at 1 bit a row each.
const rankBins = 32

// Ranks orders an array's rows by value, so that comparing it with a constant reads hardly any of them.
// It takes 8 bytes a row, and is immutable.
type Ranks struct {
	order []uint32
	// below[i] marks the first i·step rows of order.
	below []bitmap
	step  int
}

// Rank returns nil for an array that is empty, or whose type has no such order.
func Rank(a arrow.Array) *Ranks {
	if a.Len() == 0 {
		return nil
	}
	r := &Ranks{order: make([]uint32, a.Len()), step: (a.Len() + rankBins - 1) / rankBins}
	switch values := decode(a, fullBitmap(a.Len())).data.(type) {
	case []int8:
		sortRows(r.order, values)
	case []int16:
		sortRows(r.order, values)
	case []int32:
		sortRows(r.order, values)
	case []int64:
		sortRows(r.order, values)
	case []uint8:
		sortRows(r.order, values)
	case []uint16:
		sortRows(r.order, values)
	case []uint32:
		sortRows(r.order, values)
	case []uint64:
		sortRows(r.order, values)
	case []float32:
		sortRows(r.order, values)
	case []float64:
		sortRows(r.order, values)
	case *texts:
		all := make([]string, a.Len())
		for row := range all {
			all[row] = values.at(row)
		}
		sortRows(r.order, all)
	default:
		return nil
	}
	r.below = []bitmap{newBitmap(a.Len())}
	for rows := range slices.Chunk(r.order, r.step) {
		r.below = append(r.below, toggle(slices.Clone(r.below[len(r.below)-1]), rows))
	}
	return r
}

// sortRows puts NaN first.
func sortRows[T cmp.Ordered](order []uint32, values []T) {
	for row := range order {
		order[row] = uint32(row)
	}
	slices.SortFunc(order, func(a, b uint32) int { return cmp.Or(cmp.Compare(values[a], values[b]), int(a)-int(b)) })
}

func toggle(bits bitmap, rows []uint32) bitmap {
	for _, row := range rows {
		bits[row>>6] ^= 1 << (row & 63)
	}
	return bits
}

// UsesRanks reports whether the predicate only compares columns with constants. It then needs no memory but bitmaps.
func (p *Predicate) UsesRanks() bool { return onlyCompares(p.root) }

func onlyCompares(n node) bool {
	switch n := n.(type) {
	case *column:
		return true
	case *junction:
		return !slices.ContainsFunc(n.terms, func(term node) bool { return !onlyCompares(term) })
	case *equality:
		return onlyCompares(n.node)
	case *negation:
		return onlyCompares(n.x)
	case *nullTest:
		return onlyCompares(n.x)
	case *trueTest:
		return onlyCompares(n.x)
	case *exactRange:
		return onlyCompares(n.x)
	case *floatRange:
		return onlyCompares(n.x)
	case *textComparison:
		return onlyCompares(n.x)
	case *membership:
		return onlyCompares(n.x.node)
	}
	return false
}

// ranksOf returns those of a node that is a whole column, or nil.
func (b *batch) ranksOf(x node) *Ranks {
	if c, ok := x.(*column); ok && c.path == nil && b.ranks != nil {
		return b.ranks[c.index]
	}
	return nil
}

// toggleRun toggles the rows from the first that has reached a range up to the first that is past it.
func (r *Ranks) toggleRun(bits bitmap, reached, past func(row int) bool) bitmap {
	first := func(test func(int) bool) int {
		return sort.Search(len(r.order), func(i int) bool { return test(int(r.order[i])) })
	}
	start := first(reached)
	end := max(start, first(past))
	if end-start < r.step {
		return toggle(bits, r.order[start:end])
	}
	for _, rank := range [2]int{start, end} {
		bin := (rank + r.step/2) / r.step
		for w, word := range r.below[bin] {
			bits[w] ^= word
		}
		edge := min(bin*r.step, len(r.order))
		toggle(bits, r.order[min(edge, rank):max(edge, rank)])
	}
	return bits
}

func (r *Ranks) toggleExact(bits bitmap, v vector, low, high *big.Int) bitmap {
	var value big.Int
	return r.toggleRun(bits, func(row int) bool { return v.exactAt(&value, row).Cmp(low) >= 0 },
		func(row int) bool { return v.exactAt(&value, row).Cmp(high) > 0 })
}

func toggleFloats[T float32 | float64](r *Ranks, values []T, low, high float64) bitmap {
	return r.toggleRun(newBitmap(len(values)), func(row int) bool { return float64(values[row]) >= low },
		func(row int) bool { return float64(values[row]) > high })
}

// toggleTexts takes <, <= or =.
func (r *Ranks) toggleTexts(bits bitmap, values *texts, rel relation, constant string) bitmap {
	return r.toggleRun(bits, func(row int) bool { return rel&less != 0 || values.at(row) >= constant }, func(row int) bool {
		order := strings.Compare(values.at(row), constant)
		return order >= 0 && !rel.holds(order)
	})
}

// exactAt sets z to a row's stored integer.
func (v vector) exactAt(z *big.Int, row int) *big.Int {
	switch values := v.data.(type) {
	case []int8:
		return z.SetInt64(int64(values[row]))
	case []int16:
		return z.SetInt64(int64(values[row]))
	case []int32:
		return z.SetInt64(int64(values[row]))
	case []uint8:
		return z.SetInt64(int64(values[row]))
	case []uint16:
		return z.SetInt64(int64(values[row]))
	case []uint32:
		return z.SetInt64(int64(values[row]))
	case []uint64:
		return z.SetUint64(values[row])
	}
	return z.SetInt64(v.data.([]int64)[row])
}
