package predicate

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"strings"
)

// row maps a column to nil, a bool, a string, a float32, a float64, a []any, or a *big.Rat for an exact
// number or for seconds since 1970.
type row map[string]any

// expression is SQL beside its meaning, worked out for one row at a time.
type expression struct {
	sql  string
	eval func(row) any
}

func fixed(sql string, value any) expression {
	return expression{sql, func(row) any { return value }}
}

func named(name string) expression { return expression{name, func(r row) any { return r[name] }} }

// lenient applies f to values that may be NULL.
func lenient(format string, x, y expression, f func(x, y any) any) expression {
	return expression{fmt.Sprintf(format, x.sql, y.sql), func(r row) any { return f(x.eval(r), y.eval(r)) }}
}

// strict is NULL if either side is.
func strict(format string, x, y expression, f func(x, y any) any) expression {
	return lenient(format, x, y, func(x, y any) any {
		if x == nil || y == nil {
			return nil
		}
		return f(x, y)
	})
}

func unary(format string, x expression, f func(any) any) expression {
	return strict(format+"%s", x, fixed("", true), func(x, _ any) any { return f(x) })
}

func rational(text string) *big.Rat {
	r, _ := new(big.Rat).SetString(text)
	return r
}

// asFloats converts two numbers to the wider float type among them, and returns its rounding.
func asFloats(x, y any) (a, b float64, round func(float64) any) {
	_, xDouble := x.(float64)
	_, yDouble := y.(float64)
	_, xSingle := x.(float32)
	_, ySingle := y.(float32)
	single := (xSingle || ySingle) && !xDouble && !yDouble
	convert := func(v any) (f float64) {
		switch v := v.(type) {
		case *big.Rat:
			f, _ = v.Float64()
		case float32:
			f = float64(v)
		case float64:
			f = v
		}
		if single {
			return float64(float32(f))
		}
		return f
	}
	if single {
		return convert(x), convert(y), func(f float64) any { return float32(f) }
	}
	return convert(x), convert(y), func(f float64) any { return f }
}

func order(x, y any) int {
	switch a := x.(type) {
	case string:
		return strings.Compare(a, y.(string))
	case bool:
		return cmp.Compare(fmt.Sprint(a), fmt.Sprint(y))
	case *big.Rat:
		if b, ok := y.(*big.Rat); ok {
			return a.Cmp(b)
		}
	}
	a, b, _ := asFloats(x, y)
	return cmp.Compare(-b, -a) // cmp puts NaN first
}

func arithmetic(operator string, x, y any) any {
	p, xExact := x.(*big.Rat)
	q, yExact := y.(*big.Rat)
	if r := new(big.Rat); xExact && yExact {
		switch operator {
		case "+":
			return r.Add(p, q)
		case "-":
			return r.Sub(p, q)
		case "*":
			return r.Mul(p, q)
		case "%%":
			r.Quo(p, q)
			return r.Sub(p, r.Mul(q, r.SetInt(new(big.Int).Quo(r.Num(), r.Denom()))))
		}
	}
	a, b, round := asFloats(x, y)
	return round(map[string]float64{"+": a + b, "-": a - b, "*": a * b, "/": a / b, "%%": math.Mod(a, b)}[operator])
}

func connect(keyword string, x, y expression) expression {
	decisive := keyword == "OR"
	return lenient("(%s "+keyword+" %s)", x, y, func(x, y any) any {
		if x == decisive || y == decisive {
			return decisive
		} else if x == nil || y == nil {
			return nil
		}
		return !decisive
	})
}

func related(operator string, x, y expression) expression {
	return strict("(%s "+operator+" %s)", x, y, func(x, y any) any {
		c := order(x, y)
		return map[string]bool{"=": c == 0, "<>": c != 0, "<": c < 0, "<=": c <= 0, ">": c > 0, ">=": c >= 0}[operator]
	})
}

type generator struct{ *rand.Rand }

func choose[T any](g generator, options ...T) T { return options[g.IntN(len(options))] }

var (
	numberLiterals = strings.Fields(`0 1 -1 2 3 7 0.1 0.5 -2.50 1.25 127 128 -128 255 256 16777217 9007199254740992 9007199254740993
		9007199254740992.5 9223372036854775807 -9223372036854775808 9223372036854775808 18446744073709551615 123456789012345678901234.5`)
	words    = []string{"", "a", "A", "ab", "aB", "abab", "b", "a%", "a_b", "é", "Éa", "日本"}
	patterns = []string{"", "%", "_", "a%", "%b", "%a%", "a_", "_a%", "%_b", "a%b", "%a_a%", "%ab%b", "é%", "__", "%_%_%", "A%"}
	instants = map[string]string{
		"'1970-01-01'": "0", "DATE '1969-12-31'": "-86400", "TIMESTAMP '1969-12-31 23:59:59.999'": "-0.001",
		"'1970-01-01T01:00:01+01:00'": "1", "'1970-01-01 00:00:00.000000001'": "0.000000001", "'9999-01-01'": "253370764800",
	}
)

func (g generator) numberLiteral() expression {
	text := choose(g, numberLiterals...)
	return fixed("("+text+")", rational(text))
}

func (g generator) number(depth int) expression {
	if depth == 0 || g.IntN(3) > 0 {
		return named(choose(g, "i8", "i32", "i64", "u8", "u64", "f32", "f64", "money", "huge", "s.n"))
	}
	operator, y := choose(g, "+", "-", "*", "/", "%%"), choose(g, g.numberLiteral(), g.number(0))
	if operator == "%%" {
		y = choose(g, fixed("3", rational("3")), fixed("-0.75", rational("-0.75")), named("f64"))
	}
	return strict("(%s "+operator+" %s)", g.number(depth-1), y, func(x, y any) any { return arithmetic(operator, x, y) })
}

func (g generator) text() expression {
	x := named(choose(g, "name", "large"))
	return choose(g, x, x, x,
		unary("lower(%s)", x, func(s any) any { return strings.ToLower(s.(string)) }),
		unary("upper(%s)", x, func(s any) any { return strings.ToUpper(s.(string)) }))
}

// family returns generators of expressions and of literals that can be compared with each other.
func (g generator) family(depth int) (variable, literal func() expression) {
	switch g.IntN(7) {
	case 0, 1:
		return g.text, func() expression { w := choose(g, words...); return fixed("'"+w+"'", w) }
	case 2:
		return func() expression { return named(choose(g, "day", "seconds", "millis", "nanos")) },
			func() expression { text := choose(g, instantLiterals...); return fixed(text, rational(instants[text])) }
	case 3:
		return func() expression { return g.condition(depth - 1) },
			func() expression { return choose(g, fixed("TRUE", true), fixed("false", false)) }
	}
	return func() expression { return g.number(2) }, g.numberLiteral
}

func (g generator) condition(depth int) expression {
	if depth < 0 {
		return named("flag")
	}
	variable, literal := g.family(depth)
	other := func() expression {
		return choose(g, literal, literal, literal, literal, literal, variable, variable, func() expression { return fixed("NULL", nil) })()
	}
	operator := choose(g, "=", "<>", "<", "<=", ">", ">=")
	switch g.IntN(9 + 4*depth) {
	case 0, 1:
		return related(operator, variable(), other())
	case 2:
		return related(operator, other(), variable())
	case 3:
		x, low, high := variable(), other(), other()
		both := connect("AND", related(">=", x, low), related("<=", x, high))
		return expression{fmt.Sprintf("(%s BETWEEN %s AND %s)", x.sql, low.sql, high.sql), both.eval}
	case 4:
		x, found := variable(), fixed("", false)
		var items, terms []string
		for range choose(g, 1, 3, 12) {
			item := choose(g, literal, literal, other)()
			items, terms = append(items, item.sql), append(terms, x.sql+" = "+item.sql)
			found = connect("OR", found, related("=", x, item))
		}
		chain := strings.Join(terms, " OR ")
		found.sql = "(" + choose(g, x.sql+" IN ("+strings.Join(items, ", ")+")", chain) + ")"
		return found
	case 5:
		x := variable()
		return expression{"(" + x.sql + " IS NULL)", func(r row) any { return x.eval(r) == nil }}
	case 6:
		return lenient("(%s IS DISTINCT FROM %s)", variable(), other(), func(x, y any) any {
			return (x == nil) != (y == nil) || x != nil && order(x, y) != 0
		})
	case 7:
		p, keyword := choose(g, patterns...), choose(g, "LIKE", "ILIKE")
		matcher := regexp.MustCompile(map[string]string{"ILIKE": "(?i)"}[keyword] + "^" + strings.NewReplacer("%", ".*", "_", ".").Replace(p) + "$")
		return strict("(%s "+keyword+" %s)", g.text(), fixed("'"+p+"'", p), func(s, _ any) any { return matcher.MatchString(s.(string)) })
	case 8:
		x := choose(g, g.numberLiteral(), g.number(1), fixed("NULL", nil))
		return lenient("list_contains(%s, %s)", named("list"), x, func(list, x any) any {
			if list == nil || x == nil && len(list.([]any)) > 0 {
				return nil
			}
			found := false
			for _, element := range list.([]any) {
				found = found || element != nil && order(element, x) == 0
			}
			return found
		})
	case 9, 13:
		return unary("(NOT %s)", g.condition(depth-1), func(x any) any { return x == false })
	case 10:
		x, want := g.condition(depth-1), g.IntN(2) == 0
		return expression{fmt.Sprintf("(%s IS NOT %t)", x.sql, want), func(r row) any { return x.eval(r) != want }}
	}
	return connect(choose(g, "AND", "OR"), g.condition(depth-1), g.condition(depth-1))
}
