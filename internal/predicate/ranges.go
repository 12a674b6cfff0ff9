package predicate

import (
	"math"
	"math/big"
	"slices"
)

// mergeRanges replaces a column's lower and upper bound among the terms of an AND by one range.
func mergeRanges(terms []node) []node {
	const mostTerms = 32
	for i := 0; i < len(terms) && len(terms) <= mostTerms; i++ {
		lower, ok := terms[i].(*negation)
		for j := 0; ok && j < len(terms); j++ {
			if both := above(terms[j], lower.x); both != nil {
				terms[j] = both
				return mergeRanges(slices.Delete(terms, i, i+1))
			}
		}
	}
	return terms
}

// above returns the part of a range that is above another, which starts below all values, or nil if the nodes are
// not such ranges of one column.
func above(wanted, excluded node) node {
	switch w := wanted.(type) {
	case *exactRange:
		if e, ok := excluded.(*exactRange); ok && sameColumn(w.x, e.x) && w.low == belowAll && e.low == belowAll {
			return &exactRange{w.x, new(big.Int).Add(e.high, big.NewInt(1)), w.high}
		}
	case *floatRange:
		if e, ok := excluded.(*floatRange); ok && sameColumn(w.x, e.x) && math.IsInf(e.low, -1) && !math.IsInf(e.high, 1) {
			return &floatRange{w.x, max(w.low, math.Nextafter(e.high, math.Inf(1))), w.high}
		}
	}
	return nil
}

func sameColumn(x, y node) bool {
	_, ok := x.(*column)
	return ok && x == y
}
