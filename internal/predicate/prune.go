package predicate

import (
	"math/big"
	"strings"

	"github.com/adjoindb/adjoin/internal/columns"
)

// outcomes includes every result that a condition can have in a row group, and perhaps more.
type outcomes uint8

const (
	canBeTrue outcomes = 1 << iota
	canBeFalse
	canBeNull
	anything = canBeTrue | canBeFalse | canBeNull
)

func (o outcomes) when(condition bool) outcomes { return o * outcomes(bit(condition)) }

func (o outcomes) negated() outcomes {
	return o&canBeNull | canBeTrue.when(o&canBeFalse != 0) | canBeFalse.when(o&canBeTrue != 0)
}

// statistics has the bounds of each column that the predicate reads.
type statistics []columns.Bounds

// of returns what is known about x, which is nothing unless it is a top-level column.
func (s statistics) of(x node) columns.Bounds {
	if c, ok := x.(*column); ok && len(c.path) == 0 {
		return s[c.index]
	}
	return columns.Bounds{}
}

func possible(n node, s statistics) outcomes {
	switch n := n.(type) {
	case *constant:
		if value, ok := n.value.(*big.Int); ok {
			return canBeTrue.when(value.Sign() != 0) | canBeFalse.when(value.Sign() == 0)
		}
		return canBeNull
	case *column:
		return possible(&exactRange{n, powersOfTen[0], powersOfTen[0]}, s)
	case *equality:
		return possible(n.node, s)
	case *negation:
		return possible(n.x, s).negated()
	case *trueTest:
		o := possible(n.x, s)
		return o&canBeTrue | canBeFalse.when(o&^canBeTrue != 0)
	case *nullTest:
		bounds := s.of(n.x)
		return canBeTrue.when(!bounds.NoNulls) | canBeFalse.when(!bounds.AllNull)
	case *junction:
		return n.possible(s)
	case *exactRange:
		return judge(s.of(n.x), func(least, greatest *big.Int) (bool, bool) {
			_, _, some := intersect(n.low, n.high, least, greatest)
			return some, n.low.Cmp(least) <= 0 && greatest.Cmp(n.high) <= 0
		})
	case *floatRange:
		// Statistics leave out NaN, so they never show that all rows are in a range.
		return judge(s.of(n.x), func(least, greatest float64) (bool, bool) {
			return max(n.low, least) <= min(n.high, greatest), false
		})
	case *textComparison:
		return judge(s.of(n.x), func(least, greatest string) (bool, bool) {
			var orders relation
			for order := strings.Compare(least, n.constant); order <= strings.Compare(greatest, n.constant); order++ {
				orders |= 1 << (order + 1)
			}
			return orders&n.relation != 0, orders&^n.relation == 0
		})
	case *likeness:
		if n.fixed != nil {
			prefix := n.fixed[0][0]
			return judge(s.of(n.x), func(least, greatest string) (bool, bool) {
				return prefix <= greatest && least[:min(len(least), len(prefix))] <= prefix, false
			})
		}
	case *membership:
		return n.possible(s.of(n.x.node))
	}
	return anything
}

// judge asks test whether some values within the bounds can pass, and whether all must.
func judge[T any](bounds columns.Bounds, test func(least, greatest T) (some, all bool)) outcomes {
	if bounds.AllNull {
		return canBeNull
	}
	some, all := true, false
	least, hasLeast := bounds.Min.(T)
	if greatest, hasGreatest := bounds.Max.(T); hasLeast && hasGreatest {
		some, all = test(least, greatest)
	}
	return canBeTrue.when(some) | canBeFalse.when(!all) | canBeNull.when(!bounds.NoNulls)
}

func (n *junction) possible(s statistics) outcomes {
	some, all := outcomes(0), anything
	for _, term := range n.terms {
		o := possible(term, s)
		some, all = some|o, all&o
	}
	if n.or {
		return some&^canBeFalse | all&canBeFalse
	}
	return some&^canBeTrue | all&canBeTrue
}

func (n *membership) possible(bounds columns.Bounds) outcomes {
	switch n.x.kind {
	case stringKind:
		return judge(bounds, func(least, greatest string) (bool, bool) {
			return n.texts.overlaps(least, greatest), least == greatest && n.texts.has(least)
		})
	case floatKind:
		return judge(bounds, func(least, greatest float64) (bool, bool) {
			return n.nan || n.floats.overlaps(least, greatest), false
		})
	}
	return judge(bounds, func(least, greatest *big.Int) (bool, bool) {
		low, high, some := intersect(least, greatest, leastInt64, greatestInt64)
		some = some && n.integers.overlaps(low.Int64(), high.Int64())
		beyond := len(n.texts.sorted) > 0 && (!least.IsInt64() || !greatest.IsInt64())
		return some || beyond, least.Cmp(greatest) == 0 && n.hasInteger(least)
	})
}
