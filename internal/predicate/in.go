package predicate

import (
	"cmp"
	"math"
	"math/big"
	"slices"
)

// fewestForSet is how many constants make one look-up cheaper than comparing with each.
const fewestForSet = 8

// in is x IN (items), which is x = item OR x = item and so on.
func in(x operand, items []operand) operand {
	if len(items) == 0 {
		return boolConstant(false).from(x.at)
	}
	return share(x, func(x operand) operand {
		var terms, constants []operand
		var null bool
		for _, item := range items {
			switch {
			case item.kind == nullKind:
				null = true
			case item.isConstant() && !x.isConstant() && len(items) >= fewestForSet:
				_, item = reconcile(x.from(item.at), item)
				constants = append(constants, item)
			default:
				terms = append(terms, compare(equal, x.from(item.at), item))
			}
		}
		if len(constants) > 0 {
			terms = slices.Insert(terms, 0, operand{newMembership(x, constants), boolType, x.at})
		}
		if null {
			terms = append(terms, nullConstant)
		}
		return anyOf(terms...).from(x.at)
	})
}

// equality is x = constant, in a form that a junction can gather with its like.
type equality struct {
	node
	x, constant operand
}

// gatherEqualities replaces many ORed equalities on a column, or many ANDed inequalities, by one set.
func gatherEqualities(or bool, terms []node) (gathered []node) {
	onColumn := func(term node) *equality {
		if inverse, negated := term.(*negation); negated == or {
			return nil
		} else if negated {
			term = inverse.x
		}
		if e, ok := term.(*equality); ok {
			if _, ok := e.x.node.(*column); ok {
				return e
			}
		}
		return nil
	}
	constants, done := map[node][]operand{}, map[node]bool{}
	for _, term := range terms {
		if e := onColumn(term); e != nil {
			constants[e.x.node] = append(constants[e.x.node], e.constant)
		}
	}
	for _, term := range terms {
		if e := onColumn(term); e != nil && len(constants[e.x.node]) >= fewestForSet {
			if done[e.x.node] {
				continue
			}
			done[e.x.node] = true
			if term = newMembership(e.x, constants[e.x.node]); !or {
				term = &negation{term}
			}
		}
		gathered = append(gathered, term)
	}
	return gathered
}

// set finds a value by hashing, and a range of values by searching.
type set[T cmp.Ordered] struct {
	members map[T]struct{}
	sorted  []T
}

func newSet[T cmp.Ordered](values []T) set[T] {
	slices.Sort(values)
	s := set[T]{make(map[T]struct{}, len(values)), values}
	for _, value := range values {
		s.members[value] = struct{}{}
	}
	return s
}

func (s set[T]) has(value T) bool {
	_, ok := s.members[value]
	return ok
}

func (s set[T]) overlaps(low, high T) bool {
	i, _ := slices.BinarySearch(s.sorted, low)
	return i < len(s.sorted) && s.sorted[i] <= high
}

// membership tests x against constants, none of them NULL, held as x stores them.
type membership struct {
	x        operand
	integers set[int64]
	floats   set[float64]
	nan      bool
	// texts holds strings, or the digits of integers beyond int64.
	texts set[string]
}

func newMembership(x operand, constants []operand) *membership {
	var (
		integers []int64
		floats   []float64
		texts    []string
		nan      bool
	)
	for _, c := range constants {
		switch x.kind {
		case stringKind:
			texts = append(texts, c.value().(string))
		case floatKind:
			if value := c.asFloat(x.width); math.IsNaN(value) {
				nan = true
			} else {
				floats = append(floats, value)
			}
		default:
			if n, exact := c.inUnitsOf(x.sqlType); exact && n.IsInt64() {
				integers = append(integers, n.Int64())
			} else if exact {
				texts = append(texts, n.String())
			}
		}
	}
	return &membership{x, newSet(integers), newSet(floats), nan, newSet(texts)}
}

func (n *membership) eval(b *batch, live bitmap) vector {
	v, bits := n.x.node.eval(b, live), newBitmap(b.rows)
	if ranks := b.ranksOf(n.x.node); ranks != nil && n.toggleRanked(ranks, bits, v) {
		return truth(v.valid, bits)
	}
	if values, ok := v.data.(*texts); ok {
		for row := range live.rows() {
			bits.add(row, n.texts.has(values.at(row)))
		}
	} else if n.x.kind == floatKind {
		values := v.floats(n.x.sqlType, n.x.width, b.rows)
		for row := range live.rows() {
			bits.add(row, n.floats.has(values[row]) || n.nan && math.IsNaN(values[row]))
		}
	} else if values, ok := v.int64s(b.rows); ok {
		for row := range live.rows() {
			bits.add(row, n.integers.has(values[row]))
		}
	} else {
		values := v.bigs(b.rows)
		for row := range live.rows() {
			bits.add(row, n.hasInteger(values[row]))
		}
	}
	return truth(v.valid, bits)
}

// toggleRanked finds each of a few strings or small integers, and reports whether that is what the constants are.
func (n *membership) toggleRanked(ranks *Ranks, bits bitmap, v vector) bool {
	values, isText := v.data.(*texts)
	if n.x.kind == floatKind || !isText && len(n.texts.sorted) > 0 || len(n.texts.members)+len(n.integers.members) > len(bits) {
		return false
	}
	for constant := range n.texts.members {
		ranks.toggleTexts(bits, values, equal, constant)
	}
	for constant := range n.integers.members {
		ranks.toggleExact(bits, v, big.NewInt(constant), big.NewInt(constant))
	}
	return true
}

func (n *membership) hasInteger(value *big.Int) bool {
	if value.IsInt64() {
		return n.integers.has(value.Int64())
	}
	return len(n.texts.sorted) > 0 && n.texts.has(value.String())
}
