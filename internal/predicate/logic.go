package predicate

import "slices"

// condition requires a boolean or NULL.
func condition(x operand) operand {
	if x = adapt(x, boolType); x.kind != boolKind && x.kind != nullKind {
		refuse(x.at, "expected a condition that is true or false, not %s", x.name())
	}
	return x
}

type negation struct{ x node }

func not(x operand) operand {
	x = condition(x)
	return fold(operand{&negation{x.node}, boolType, x.at}, x)
}

func (n *negation) eval(b *batch, live bitmap) vector {
	v := n.x.eval(b, live)
	return vector{v.valid, v.valid.without(v.bits())}
}

type nullTest struct{ x node }

func isNull(x operand) operand { return fold(operand{&nullTest{x.node}, boolType, x.at}, x) }

func (n *nullTest) eval(b *batch, live bitmap) vector {
	return vector{b.all, b.all.without(n.x.eval(b, live).valid)}
}

type trueTest struct{ x node }

func isTrue(x operand) operand {
	x = condition(x)
	return fold(operand{&trueTest{x.node}, boolType, x.at}, x)
}

func (n *trueTest) eval(b *batch, live bitmap) vector {
	return vector{b.all, n.x.eval(b, live).bits()}
}

// junction is a chain of OR or of AND. Each term is evaluated only for the rows that those before it left open.
type junction struct {
	or    bool
	terms []node
}

func anyOf(terms ...operand) operand { return join(true, terms) }
func allOf(terms ...operand) operand { return join(false, terms) }

func join(or bool, terms []operand) operand {
	var nodes []node
	for _, term := range terms {
		nodes = append(nodes, condition(term).node)
	}
	if nodes = gatherEqualities(or, nodes); !or {
		nodes = mergeRanges(nodes)
	}
	return fold(operand{&junction{or, nodes}, boolType, terms[0].at}, terms...)
}

func (n *junction) eval(b *batch, live bitmap) vector {
	if len(n.terms) == 1 {
		return n.terms[0].eval(b, live)
	}
	// A TRUE term decides an OR, and a FALSE term an AND.
	open, decided, valid := slices.Clone(live), newBitmap(b.rows), slices.Clone(b.all)
	for _, term := range n.terms {
		v := term.eval(b, open)
		var remaining uint64
		for i, word := range v.bits() {
			if !n.or {
				word = v.valid[i] &^ word
			}
			decided[i] |= word
			valid[i] = valid[i]&v.valid[i] | decided[i]
			open[i] &^= word
			remaining |= open[i]
		}
		if b.checkWanted(); remaining == 0 {
			break
		}
	}
	if n.or {
		return vector{valid, decided}
	}
	return vector{valid, valid.without(decided)}
}

// slot stands for a vector that an enclosing node provides. It has a size so that each has its own address.
type slot struct{ _ byte }

func (s *slot) eval(b *batch, _ bitmap) vector { return b.known[s] }

// binding evaluates value once for a body that uses it several times.
type binding struct {
	slot        *slot
	value, body node
}

// share returns the condition that body builds from x, without evaluating x more than once.
func share(x operand, body func(x operand) operand) operand {
	switch x.node.(type) {
	case *column, *constant, *slot:
		return body(x)
	}
	s := &slot{}
	return operand{&binding{s, x.node, body(operand{s, x.sqlType, x.at}).node}, boolType, x.at}
}

func (n *binding) eval(b *batch, live bitmap) vector {
	b.known[n.slot] = n.value.eval(b, live)
	defer delete(b.known, n.slot)
	return n.body.eval(b, live)
}
