package predicate

import (
	"fmt"
	"math"
	"math/big"
	"math/bits"
)

// chain is arithmetic from left to right. It is flat, so that its length costs no stack.
type chain struct {
	first operand
	steps []step
}

// step applies an operator to the result so far and y.
type step struct {
	operator byte
	at       int
	y        operand
	result   sqlType
}

// numeric requires a number or NULL.
func numeric(x operand) operand {
	if x = adapt(x, doubleType); !x.isNumber() && x.kind != nullKind {
		refuse(x.at, "expected a number, not %s", x.name())
	}
	return x
}

func negate(x operand) operand {
	x = numeric(x)
	if n, ok := x.value().(*big.Int); ok {
		return newConstant(new(big.Int).Neg(n), x.sqlType)
	}
	negated := calculate('*', x.at, x, newConstant(big.NewInt(-1), integerType))
	negated.width = x.width
	return negated
}

func calculate(operator byte, at int, x, y operand) operand {
	x, y = adapt(x, doubleType), adapt(y, doubleType)
	result := resultType(operator, at, x.sqlType, y.sqlType)
	if result.kind == nullKind {
		return nullConstant.from(x.at)
	}
	c, ok := x.node.(*chain)
	if !ok {
		c = &chain{first: x}
	}
	c.steps = append(c.steps, step{operator, at, y, result})
	return fold(operand{c, result, x.at}, x, y)
}

func resultType(operator byte, at int, x, y sqlType) sqlType {
	whole := func(t sqlType) bool { return t.kind == exactKind && t.scale == 0 }
	nullable := func(t sqlType) bool { return t.isNumber() || t.kind == dateKind || t.kind == nullKind }
	switch {
	case (x.kind == nullKind || y.kind == nullKind) && nullable(x) && nullable(y):
		return sqlType{}
	case x.kind == dateKind && whole(y) && (operator == '+' || operator == '-'), whole(x) && y.kind == dateKind && operator == '+':
		return sqlType{kind: dateKind}
	case x.kind == dateKind && y.kind == dateKind && operator == '-':
		return integerType
	case !x.isNumber() || !y.isNumber():
		refuse(at, "cannot apply %c to %s and %s", operator, x.name(), y.name())
	case x.kind == floatKind || y.kind == floatKind:
		return sqlType{kind: floatKind, width: max(32, x.width, y.width)}
	case operator == '/':
		return doubleType
	case operator == '*':
		scale := x.scale + y.scale
		if max(scale, -scale) > mostDigits {
			refuse(at, "this product has more than %d decimal places", mostDigits)
		}
		return sqlType{kind: exactKind, scale: scale}
	}
	return sqlType{kind: exactKind, scale: max(x.scale, y.scale)}
}

func (c *chain) eval(b *batch, live bitmap) vector {
	x, t := c.first.node.eval(b, live), c.first.sqlType
	for _, s := range c.steps {
		b.checkWanted()
		y := s.y.node.eval(b, live)
		valid := x.valid.and(y.valid)
		if width := s.result.width; s.result.kind == floatKind {
			values := floatArithmetic(s.operator, x.floats(t, width, b.rows), y.floats(s.y.sqlType, width, b.rows))
			x = vector{valid, roundAll(values, width)}
		} else {
			if s.operator != '*' {
				x, y = x.times(t.factor(s.y.sqlType), b.rows), y.times(s.y.factor(t), b.rows)
			}
			x = vector{valid, s.exactly(b, x, y, valid.and(live))}
		}
		t = s.result
	}
	return x
}

func floatArithmetic(operator byte, x, y []float64) []float64 {
	result := make([]float64, len(x))
	switch operator {
	case '+':
		for i := range result {
			result[i] = x[i] + y[i]
		}
	case '-':
		for i := range result {
			result[i] = x[i] - y[i]
		}
	case '*':
		for i := range result {
			result[i] = x[i] * y[i]
		}
	case '/':
		for i := range result {
			result[i] = x[i] / y[i]
		}
	case '%':
		for i := range result {
			result[i] = math.Mod(x[i], y[i])
		}
	}
	return result
}

// exactly computes the needed rows in int64 if it can, and otherwise in big integers.
func (s step) exactly(b *batch, x, y vector, needed bitmap) any {
	if left, right, ok := bothInt64s(x, y, b.rows); ok {
		if result, ok := int64Arithmetic(s.operator, left, right, needed); ok {
			return result
		}
	}
	left, right := x.bigs(b.rows), y.bigs(b.rows)
	result := make([]*big.Int, b.rows)
	for row := range result {
		n := new(big.Int)
		result[row] = n
		switch {
		case !needed.has(row):
		case s.operator == '+':
			n.Add(left[row], right[row])
		case s.operator == '-':
			n.Sub(left[row], right[row])
		case s.operator == '*':
			n.Mul(left[row], right[row])
		case right[row].Sign() == 0:
			b.fail(s.at, "division by zero; test the divisor first, as in b <> 0 AND a % b = 1")
		default:
			n.Rem(left[row], right[row])
		}
		if n.CmpAbs(powersOfTen[mostDigits]) >= 0 {
			b.fail(s.at, fmt.Sprintf("overflow: the result has more than %d digits; multiply by 1e0 first to use floats", mostDigits))
			n.SetInt64(0)
		}
	}
	return result
}

func bothInt64s(x, y vector, rows int) (left, right []int64, ok bool) {
	if left, ok = x.int64s(rows); ok {
		right, ok = y.int64s(rows)
	}
	return left, right, ok
}

// int64Arithmetic gives up on an overflow, or if a needed row divides by zero.
func int64Arithmetic(operator byte, x, y []int64, needed bitmap) (result []int64, ok bool) {
	result = make([]int64, len(x))
	var overflow int64
	switch operator {
	case '+':
		for i := range result {
			result[i] = x[i] + y[i]
			overflow |= (x[i] ^ result[i]) & (y[i] ^ result[i]) >> 63
		}
	case '-':
		for i := range result {
			result[i] = x[i] - y[i]
			overflow |= (x[i] ^ y[i]) & (x[i] ^ result[i]) >> 63
		}
	case '*':
		for i := range result {
			product, excess := multiply(x[i], y[i])
			result[i], overflow = product, overflow|excess
		}
	case '%':
		for i := range needed.rows() {
			if y[i] == 0 {
				return nil, false
			}
			result[i] = x[i] % y[i]
		}
	}
	return result, overflow == 0
}

// multiply returns an excess of zero if the product fits.
func multiply(x, y int64) (product, excess int64) {
	high, low := bits.Mul64(uint64(x), uint64(y))
	return int64(low), (int64(high) - x>>63&y - y>>63&x) ^ int64(low)>>63
}

// times multiplies the stored integers by a positive factor.
func (v vector) times(factor *big.Int, rows int) vector {
	if factor.BitLen() == 1 {
		return v
	}
	if small, ok := v.int64s(rows); ok && factor.IsInt64() {
		scaled, by, overflow := make([]int64, rows), factor.Int64(), int64(0)
		for i, value := range small {
			product, excess := multiply(value, by)
			scaled[i], overflow = product, overflow|excess
		}
		if overflow == 0 {
			return vector{v.valid, scaled}
		}
	}
	scaled := make([]*big.Int, rows)
	for i, value := range v.bigs(rows) {
		scaled[i] = new(big.Int).Mul(value, factor)
	}
	return vector{v.valid, scaled}
}
