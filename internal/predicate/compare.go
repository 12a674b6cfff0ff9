package predicate

import (
	"math"
	"math/big"
	"strings"
)

// relation is the set of orders that satisfy a comparison.
type relation uint8

const (
	less relation = 1 << iota
	equal
	greater
)

// holds takes an order of -1, 0 or 1.
func (r relation) holds(order int) bool { return r>>uint(order+1)&1 != 0 }

func (r relation) mirrored() relation   { return r&equal | r&less<<2 | r&greater>>2 }
func (r relation) complement() relation { return r ^ (less | equal | greater) }

// reconcile adapts two operands to each other, and requires that they can be compared.
func reconcile(x, y operand) (operand, operand) {
	x, y = adapt(x, y.sqlType), adapt(y, x.sqlType)
	switch {
	case x.kind == nullKind || y.kind == nullKind:
	case x.isNumber() && y.isNumber(), x.isTime() && y.isTime():
	case x.kind == y.kind && (x.kind == stringKind || x.kind == boolKind):
	case x.kind == boolKind && y.kind == exactKind, x.kind == exactKind && y.kind == boolKind:
	default:
		refuse(x.at, "cannot compare %s with %s", x.name(), y.name())
	}
	return x, y
}

func compare(r relation, x, y operand) operand {
	at := x.at
	x, y = reconcile(x, y)
	if x.isConstant() && !y.isConstant() {
		r, x, y = r.mirrored(), y, x
	}
	switch {
	case x.kind == nullKind || y.kind == nullKind:
		return nullConstant.from(at)
	case x.isConstant() || !y.isConstant():
		return fold(operand{&comparison{r, x, y}, boolType, at}, x, y)
	case r&greater != 0:
		return not(compare(r.complement(), x, y)).from(at)
	case r == equal:
		return operand{&equality{againstConstant(r, x, y), x, y}, boolType, at}
	}
	return operand{againstConstant(r, x, y), boolType, at}
}

func between(x, low, high operand) operand {
	return share(x, func(x operand) operand {
		return allOf(compare(greater|equal, x, low), compare(less|equal, x, high))
	})
}

// same is IS NOT DISTINCT FROM.
func same(x, y operand) operand {
	return share(x, func(x operand) operand {
		return share(y, func(y operand) operand {
			return anyOf(isTrue(compare(equal, x, y)), allOf(isNull(x), isNull(y)))
		})
	}).from(x.at)
}

// againstConstant turns <, <= or = into a test of the values as they are stored.
func againstConstant(r relation, x, c operand) node {
	switch x.kind {
	case stringKind:
		return &textComparison{x.node, r, c.value().(string)}
	case floatKind:
		return floatRangeOf(r, x.node, c.asFloat(x.width))
	}
	floor, exact := c.inUnitsOf(x.sqlType)
	switch {
	case r == equal && exact:
		return &exactRange{x.node, floor, floor}
	case r == equal:
		return &exactRange{x.node, big.NewInt(1), big.NewInt(0)}
	case r == less && exact:
		floor = new(big.Int).Sub(floor, big.NewInt(1))
	}
	return &exactRange{x.node, belowAll, floor}
}

// belowAll is less than any exact value.
var belowAll = new(big.Int).Lsh(big.NewInt(-1), 300)

// exactRange tests whether a stored integer is from low to high.
type exactRange struct {
	x         node
	low, high *big.Int
}

func (n *exactRange) eval(b *batch, live bitmap) vector {
	v := n.x.eval(b, live)
	if ranks := b.ranksOf(n.x); ranks != nil {
		return truth(v.valid, ranks.toggleExact(newBitmap(b.rows), v, n.low, n.high))
	}
	var bits bitmap
	switch values := v.data.(type) {
	case []int8:
		bits = signedWithin(values, n.low, n.high)
	case []int16:
		bits = signedWithin(values, n.low, n.high)
	case []int32:
		bits = signedWithin(values, n.low, n.high)
	case []uint8:
		bits = signedWithin(values, n.low, n.high)
	case []uint16:
		bits = signedWithin(values, n.low, n.high)
	case []uint32:
		bits = signedWithin(values, n.low, n.high)
	case []uint64:
		bits = unsignedWithin(values, n.low, n.high)
	case []*big.Int:
		bits = newBitmap(b.rows)
		for row, value := range values {
			bits.add(row, value.Cmp(n.low) >= 0 && value.Cmp(n.high) <= 0)
		}
	default:
		small, _ := v.int64s(b.rows)
		bits = signedWithin(small, n.low, n.high)
	}
	return truth(v.valid, bits)
}

// floatRange tests whether a float is from low to high, which NaN never is.
type floatRange struct {
	x         node
	low, high float64
}

func floatRangeOf(r relation, x node, c float64) node {
	infinity := math.Inf(1)
	numbers, nothing := &floatRange{x, -infinity, infinity}, &floatRange{x, infinity, -infinity}
	switch {
	case math.IsNaN(c) && r == less:
		return numbers
	case math.IsNaN(c) && r == equal:
		return &negation{numbers}
	case math.IsNaN(c):
		return &negation{nothing}
	case r == equal:
		return &floatRange{x, c, c}
	case r == less && c == -infinity:
		return nothing
	case r == less:
		c = math.Nextafter(c, -infinity)
	}
	return &floatRange{x, -infinity, c}
}

func (n *floatRange) eval(b *batch, live bitmap) vector {
	v := n.x.eval(b, live)
	if singles, ok := v.data.([]float32); ok {
		return truth(v.valid, floatsWithin(b.ranksOf(n.x), singles, n.low, n.high))
	}
	return truth(v.valid, floatsWithin(b.ranksOf(n.x), v.data.([]float64), n.low, n.high))
}

// textComparison compares a string with a constant, byte by byte.
type textComparison struct {
	x        node
	relation relation
	constant string
}

func (n *textComparison) eval(b *batch, live bitmap) vector {
	v, bits := n.x.eval(b, live), newBitmap(b.rows)
	values := v.data.(*texts)
	switch ranks := b.ranksOf(n.x); {
	case ranks != nil:
		ranks.toggleTexts(bits, values, n.relation, n.constant)
	case n.relation == equal && values.narrow != nil:
		bits = textsEqual(values.data, values.narrow, n.constant)
	case n.relation == equal && values.wide != nil:
		bits = textsEqual(values.data, values.wide, n.constant)
	default:
		for row := range live.rows() {
			bits.add(row, n.relation.holds(strings.Compare(values.at(row), n.constant)))
		}
	}
	return truth(v.valid, bits)
}

// comparison compares two expressions.
type comparison struct {
	relation relation
	x, y     operand
}

func (n *comparison) eval(b *batch, live bitmap) vector {
	x, y, bits := n.x.node.eval(b, live), n.y.node.eval(b, live), newBitmap(b.rows)
	switch {
	case n.x.kind == stringKind:
		left, right := x.data.(*texts), y.data.(*texts)
		for row := range live.rows() {
			bits.add(row, n.relation.holds(strings.Compare(left.at(row), right.at(row))))
		}
	case n.x.kind == floatKind || n.y.kind == floatKind:
		width := max(n.x.width, n.y.width)
		bits = relate(n.relation, x.floats(n.x.sqlType, width, b.rows), y.floats(n.y.sqlType, width, b.rows))
	default:
		x, y = x.times(n.x.factor(n.y.sqlType), b.rows), y.times(n.y.factor(n.x.sqlType), b.rows)
		if left, right, ok := bothInt64s(x, y, b.rows); ok {
			bits = relate(n.relation, left, right)
			break
		}
		right := y.bigs(b.rows)
		for row, left := range x.bigs(b.rows) {
			bits.add(row, n.relation.holds(left.Cmp(right[row])))
		}
	}
	return truth(x.valid.and(y.valid), bits)
}
