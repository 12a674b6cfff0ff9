package predicate

import (
	"slices"
	"strings"
)

// The grammar has one method for each level of precedence, loosest first.

func (c *compiler) filter() operand {
	if c.peek().kind == endToken {
		refuse(c.peek().at, "the filter is empty")
	}
	result := c.disjunction()
	if next := c.peek(); next.is(")") {
		refuse(next.at, "this parenthesis closes nothing")
	} else if next.kind != endToken {
		c.unexpected("an operator or the end")
	}
	return condition(result)
}

func (c *compiler) disjunction() operand { return c.joined("OR", c.conjunction, anyOf) }
func (c *compiler) conjunction() operand { return c.joined("AND", c.negation, allOf) }

func (c *compiler) joined(keyword string, term func() operand, join func(...operand) operand) operand {
	first := term()
	if !c.peek().is(keyword) {
		return first
	}
	terms := []operand{first}
	for c.accept(keyword) {
		terms = append(terms, term())
	}
	return join(terms...)
}

func (c *compiler) negation() operand {
	if at := c.peek().at; c.accept("NOT") {
		return not(c.nested(at, c.negation)).from(at)
	}
	return c.test()
}

func (c *compiler) test() operand {
	x, outer := c.comparison(), c.depth
	for at := c.peek().at; c.accept("IS"); at = c.peek().at {
		c.descend(at)
		negated := c.accept("NOT")
		switch {
		case c.accept("NULL"):
			x = isNull(x)
		case c.accept("TRUE"):
			x = isTrue(x)
		case c.accept("FALSE"):
			x = isTrue(not(x))
		case c.accept("DISTINCT"):
			c.expect("FROM")
			x = not(same(x, c.comparison()))
		default:
			c.unexpected("NULL, TRUE, FALSE or DISTINCT FROM")
		}
		if negated {
			x = not(x)
		}
	}
	c.depth = outer
	return x
}

var relations = map[string]relation{
	"=": equal, "==": equal, "<>": less | greater, "!=": less | greater,
	"<": less, "<=": less | equal, ">": greater, ">=": greater | equal,
}

func (c *compiler) relation() relation {
	if next := c.peek(); next.kind == symbolToken {
		return relations[next.text]
	}
	return 0
}

func (c *compiler) comparison() operand {
	x := c.match()
	if r := c.relation(); r != 0 {
		c.take()
		if x = compare(r, x, c.match()); c.relation() != 0 {
			refuse(c.peek().at, "comparisons cannot be chained; use AND or BETWEEN")
		}
	}
	return x
}

func (c *compiler) match() operand {
	x := c.sum()
	negated := c.accept("NOT")
	switch next := c.peek(); {
	case c.accept("IN"):
		x = c.membership(x)
	case c.accept("BETWEEN"):
		low := c.sum()
		c.expect("AND")
		x = between(x, low, c.sum())
	case c.accept("LIKE"), c.accept("ILIKE"):
		pattern, escape := c.sum(), stringConstant("")
		if c.accept("ESCAPE") {
			escape = c.sum()
		}
		x = like(x, pattern, escape, next.is("ILIKE"))
	case negated:
		c.unexpected("IN, BETWEEN, LIKE or ILIKE")
	}
	if negated {
		return not(x)
	}
	return x
}

func (c *compiler) membership(x operand) operand {
	if c.peek().is("(") {
		items := c.arguments()
		if len(items) == 1 && items[0].kind == listKind {
			return inList(x, items[0])
		}
		return in(x, items)
	}
	return inList(x, c.sum())
}

func (c *compiler) sum() operand     { return c.operations("+-", c.product) }
func (c *compiler) product() operand { return c.operations("*/%", c.signed) }

func (c *compiler) operations(operators string, term func() operand) operand {
	x := term()
	for next := c.peek(); next.kind == symbolToken && strings.Contains(operators, next.text); next = c.peek() {
		c.take()
		x = calculate(next.text[0], next.at, x, term())
	}
	return x
}

func (c *compiler) signed() operand {
	switch at := c.peek().at; {
	case c.accept("-"):
		return negate(c.nested(at, c.signed)).from(at)
	case c.accept("+"):
		return numeric(c.nested(at, c.signed)).from(at)
	}
	return c.primary()
}

var reserved = []string{"AND", "OR", "NOT", "IN", "IS", "BETWEEN", "LIKE", "ILIKE", "DISTINCT", "FROM", "SELECT", "WHERE"}

func (c *compiler) primary() operand {
	t := c.peek()
	switch {
	case t.kind == numberToken:
		number, ok := parseNumber(c.take().text)
		if !ok {
			refuse(t.at, "this number is out of range")
		}
		return number.from(t.at)
	case t.kind == stringToken:
		return stringConstant(c.take().text).from(t.at)
	case t.kind == paramToken:
		return c.parameter(c.take())
	case c.accept("("):
		x := c.nested(t.at, c.disjunction)
		c.expect(")")
		return x.from(t.at)
	case c.accept("NULL"):
		return nullConstant.from(t.at)
	case c.accept("TRUE"), c.accept("FALSE"):
		return boolConstant(t.is("TRUE")).from(t.at)
	case t.kind != quotedToken && (t.kind != wordToken || slices.ContainsFunc(reserved, t.is)):
		c.unexpected("a column or a value")
	}
	c.take()
	next := c.peek()
	switch {
	case t.kind == wordToken && next.is("("):
		return c.call(t).from(t.at)
	case (t.is("DATE") || t.is("TIMESTAMP") || t.is("TIMESTAMPTZ")) && (next.kind == stringToken || next.kind == paramToken):
		return timeLiteral(c.primary(), t.is("DATE")).from(t.at)
	}
	path := []token{t}
	for c.accept(".") {
		if next := c.peek(); next.kind != wordToken && next.kind != quotedToken {
			c.unexpected("the name of a field")
		}
		path = append(path, c.take())
	}
	return c.column(path)
}

func (c *compiler) call(name token) operand {
	arguments := func(count int, usage string) []operand {
		given := c.arguments()
		if len(given) != count {
			refuse(name.at, "%s takes %s", name.text, usage)
		}
		return given
	}
	switch strings.ToLower(name.text) {
	case "lower":
		return changeCase(arguments(1, "one string")[0], strings.ToLower)
	case "upper":
		return changeCase(arguments(1, "one string")[0], toUpper)
	case "list_contains", "array_contains", "array_has", "list_has":
		given := arguments(2, "a list and a value")
		return contains(given[0], given[1])
	}
	refuse(name.at, "no function %q; the functions are lower, upper and list_contains", excerpt(name.text))
	return operand{}
}

// arguments reads a list in parentheses, which may be empty or end with a comma.
func (c *compiler) arguments() (items []operand) {
	at := c.take().at
	for !c.accept(")") {
		items = append(items, c.nested(at, c.disjunction))
		if !c.accept(",") && !c.peek().is(")") {
			c.unexpected("a comma or )")
		}
	}
	return items
}

func (c *compiler) nested(at int, parse func() operand) operand {
	c.descend(at)
	x := parse()
	c.depth--
	return x
}

func (c *compiler) descend(at int) {
	if c.depth++; c.depth > MaxDepth {
		refuse(at, "the filter nests more than %d levels deep", MaxDepth)
	}
}

func (c *compiler) peek() token { return c.tokens[0] }

// take consumes the next token, which must not be the end.
func (c *compiler) take() token {
	t := c.tokens[0]
	c.tokens = c.tokens[1:]
	return t
}

func (c *compiler) accept(text string) bool {
	found := c.peek().is(text)
	if found {
		c.take()
	}
	return found
}

func (c *compiler) expect(text string) {
	if !c.accept(text) {
		c.unexpected(text)
	}
}

func (c *compiler) unexpected(wanted string) { refuse(c.peek().at, "expected %s", wanted) }
