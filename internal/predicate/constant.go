package predicate

import (
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"
)

// constant is a literal, a parameter or an expression of those. Its value is nil, a *big.Int for a boolean,
// exact number, date or time, a float64, a string, or the []operand of a list.
type constant struct {
	value any
	// parameter is the name that it was bound to, if any.
	parameter string
}

var nullConstant = operand{node: &constant{}}

func newConstant(value any, t sqlType) operand {
	return operand{node: &constant{value: value}, sqlType: t}
}

func stringConstant(s string) operand { return newConstant(s, stringType) }
func boolConstant(b bool) operand     { return newConstant(big.NewInt(int64(bit(b))), boolType) }

func timeConstant(t time.Time) operand {
	nanoseconds := new(big.Int).Mul(big.NewInt(t.Unix()), powersOfTen[9])
	return newConstant(nanoseconds.Add(nanoseconds, big.NewInt(int64(t.Nanosecond()))), sqlType{kind: timeKind, scale: 9})
}

func (o operand) isConstant() bool {
	_, ok := o.node.(*constant)
	return ok
}

// value is a constant's value, and nil for anything else.
func (o operand) value() any {
	if c, ok := o.node.(*constant); ok {
		return c.value
	}
	return nil
}

func (c *constant) eval(b *batch, _ bitmap) vector {
	switch value := c.value.(type) {
	case nil:
		return vector{newBitmap(b.rows), newBitmap(b.rows)}
	case *big.Int:
		if value.IsInt64() {
			return vector{b.all, slices.Repeat([]int64{value.Int64()}, b.rows)}
		}
		return vector{b.all, slices.Repeat([]*big.Int{value}, b.rows)}
	case float64:
		return vector{b.all, slices.Repeat([]float64{value}, b.rows)}
	case string:
		return vector{b.all, &texts{data: value}}
	}
	return vector{valid: b.all}
}

// fold computes x now if its inputs are constants.
func fold(x operand, inputs ...operand) operand {
	for _, input := range inputs {
		if !input.isConstant() {
			return x
		}
	}
	b := newBatch(nil, 1)
	v := x.node.eval(b, b.all)
	switch {
	case b.failure != nil:
		panic(b.failure)
	case !v.valid.has(0):
		return nullConstant.from(x.at)
	case x.kind == floatKind:
		x.node = &constant{value: v.floats(x.sqlType, x.width, 1)[0]}
	case x.kind == stringKind:
		x.node = &constant{value: v.data.(*texts).at(0)}
	default:
		x.node = &constant{value: v.bigs(1)[0]}
	}
	return x
}

// adapt reads a constant string as the type that its context needs. Anything else stays as it is.
func adapt(x operand, want sqlType) operand {
	s, ok := x.value().(string)
	if !ok {
		return x
	}
	var adapted operand
	var advice string
	switch trimmed := strings.TrimSpace(s); {
	case want.isNumber():
		adapted, ok = parseNumber(trimmed)
	case want.isTime():
		adapted, ok = parseTime(trimmed)
		advice = "; write it as 2024-01-31 or 2024-01-31 23:59:59.5+01:00"
	case want.kind == boolKind:
		adapted, ok = parseBool(trimmed)
		advice = "; write true or false"
	default:
		return x
	}
	if !ok {
		subject := "'" + excerpt(s) + "'"
		if name := x.node.(*constant).parameter; name != "" {
			subject = "$" + name + " is " + subject + ", which"
		}
		refuse(x.at, "%s is not %s%s", subject, want.name(), advice)
	}
	return adapted.from(x.at)
}

func parseBool(s string) (operand, bool) {
	switch strings.ToLower(s) {
	case "true", "t", "yes", "y", "1":
		return boolConstant(true), true
	case "false", "f", "no", "n", "0":
		return boolConstant(false), true
	}
	return operand{}, false
}

// parseNumber returns an exact number, or a double if s has an exponent or too many digits.
func parseNumber(s string) (operand, bool) {
	if small, err := strconv.ParseInt(s, 10, 64); err == nil {
		return newConstant(big.NewInt(small), integerType), true
	}
	unsigned := s
	if s != "" && (s[0] == '-' || s[0] == '+') {
		unsigned = s[1:]
	}
	if unsigned == "" || numberLength(unsigned) < len(unsigned) {
		special, err := strconv.ParseFloat(s, 64)
		return newConstant(special, doubleType), err == nil && (math.IsNaN(special) || math.IsInf(special, 0))
	}
	s = strings.ReplaceAll(s, "_", "")
	whole, fraction, _ := strings.Cut(s, ".")
	if digits := whole + fraction; len(strings.TrimLeft(digits, "+-")) <= mostDigits {
		if n, ok := new(big.Int).SetString(digits, 10); ok {
			return newConstant(n, sqlType{kind: exactKind, scale: len(fraction)}), true
		}
	}
	double, err := strconv.ParseFloat(s, 64)
	return newConstant(double, doubleType), err == nil
}

var timeLayouts = func() []string {
	layouts := []string{"2006-1-2"}
	for _, clock := range []string{"15:04:05", "15:04"} {
		for _, zone := range []string{"", "Z07:00", "Z07", "Z0700", " Z07:00", " Z07", " Z0700", " UTC"} {
			layouts = append(layouts, "2006-1-2 "+clock+zone)
		}
	}
	return layouts
}()

// parseTime reads an ISO 8601 date or time, in UTC unless it has an offset.
func parseTime(s string) (operand, bool) {
	if i := strings.IndexByte(s, 'T'); i > 0 && s[i-1] != 'U' {
		s = s[:i] + " " + s[i+1:]
	}
	for _, layout := range timeLayouts {
		if t, err := time.ParseInLocation(layout, s, time.UTC); err == nil {
			return timeConstant(t), true
		}
	}
	return operand{}, false
}

// timeLiteral is DATE x or TIMESTAMP x, for a constant x.
func timeLiteral(x operand, date bool) operand {
	want := sqlType{kind: timeKind}
	if date {
		want.kind = dateKind
	}
	if x = adapt(x, want); x.kind != timeKind && x.kind != nullKind {
		refuse(x.at, "expected %s, not %s", want.name(), x.name())
	}
	if date && x.kind == timeKind {
		days, _ := x.inUnitsOf(want)
		return newConstant(days, want)
	}
	return x
}

// inUnitsOf returns the greatest integer that t can store without exceeding a constant, and whether the two
// are equal. A double counts as the shortest decimal that identifies it.
func (o operand) inUnitsOf(t sqlType) (floor *big.Int, exact bool) {
	var numerator, denominator *big.Int
	switch value := o.value().(type) {
	case *big.Int:
		if o.kind == t.kind && o.scale == t.scale {
			return value, true
		}
		numerator, denominator = new(big.Int).Mul(value, o.factor(t)), t.factor(o.sqlType)
	case float64:
		if math.IsNaN(value) {
			value = math.Inf(1)
		}
		r := new(big.Rat).SetFloat64(max(-math.MaxFloat64, min(value, math.MaxFloat64)))
		if !r.IsInt() {
			r.SetString(strconv.FormatFloat(value, 'e', -1, o.width))
		}
		numerator = new(big.Int).Mul(r.Num(), integerType.factor(t))
		denominator = new(big.Int).Mul(r.Denom(), t.factor(integerType))
	}
	floor, remainder := new(big.Int).DivMod(numerator, denominator, new(big.Int))
	return floor, remainder.Sign() == 0
}

// asFloat rounds a constant number to a float of some width, so that it equals what storing it would have
// stored. A number beyond the range of that width stays as it is.
func (o operand) asFloat(width int) float64 {
	value, ok := o.value().(float64)
	if !ok {
		value = bigToFloat(o.value().(*big.Int), o.scale)
	}
	if rounded := narrow(value, width); rounded != 0 && !math.IsInf(rounded, 0) {
		return rounded
	}
	return value
}

// narrow rounds to the nearest float of 16, 32 or 64 bits.
func narrow(value float64, width int) float64 {
	const greatestHalf, halfPrecision, leastHalfExponent = 65504, 11, -24
	switch width {
	case 32:
		return float64(float32(value))
	case 16:
		_, exponent := math.Frexp(value)
		step := math.Ldexp(1, max(exponent-halfPrecision, leastHalfExponent))
		if value = math.RoundToEven(value/step) * step; math.Abs(value) > greatestHalf {
			return value * math.Inf(1)
		}
	}
	return value
}
