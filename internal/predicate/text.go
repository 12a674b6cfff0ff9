package predicate

import (
	"strings"
	"unicode/utf8"
)

// textual requires a string or NULL.
func textual(x operand) operand {
	if x.kind != stringKind && x.kind != nullKind {
		refuse(x.at, "expected a string, not %s", x.name())
	}
	return x
}

type caseChange struct {
	x      node
	change func(string) string
}

func changeCase(x operand, change func(string) string) operand {
	if textual(x).kind == nullKind {
		return x
	}
	return fold(operand{&caseChange{x.node, change}, stringType, x.at}, x)
}

// toUpper also maps ß, for which Unicode has no simple mapping, to its capital.
func toUpper(s string) string { return strings.ReplaceAll(strings.ToUpper(s), "ß", "ẞ") }

func (n *caseChange) eval(b *batch, live bitmap) vector {
	v := n.x.eval(b, live)
	values := v.data.(*texts)
	return vector{v.valid, buildTexts(b.rows, func(row int) string {
		if !live.has(row) {
			return ""
		}
		return n.change(values.at(row))
	})}
}

// likeness is LIKE or ILIKE.
type likeness struct {
	x       node
	source  operand
	escape  string
	anyCase bool
	// fixed is the compiled source, if that is a constant.
	fixed pattern
}

const danglingEscape = "the pattern ends with its escape character"

func like(x, source, escape operand, anyCase bool) operand {
	x, source, escape = textual(x), textual(source), textual(escape)
	character, _ := escape.value().(string)
	if !escape.isConstant() || utf8.RuneCountInString(character) > 1 {
		refuse(escape.at, "ESCAPE takes one character in quotes")
	}
	if x.kind == nullKind || source.kind == nullKind || escape.kind == nullKind {
		return nullConstant.from(x.at)
	}
	if anyCase {
		x = changeCase(x, strings.ToLower)
	}
	n := &likeness{x: x.node, source: source, escape: character, anyCase: anyCase}
	if text, ok := source.value().(string); ok {
		if n.fixed = n.compile(text); n.fixed == nil {
			refuse(source.at, danglingEscape)
		}
	}
	return fold(operand{n, boolType, x.at}, x, source)
}

func (n *likeness) eval(b *batch, live bitmap) vector {
	x, source := n.x.eval(b, live), n.source.node.eval(b, live)
	values, sources := x.data.(*texts), source.data.(*texts)
	valid, bits := x.valid.and(source.valid), newBitmap(b.rows)
	for row := range valid.and(live).rows() {
		p := n.fixed
		if p == nil {
			if p = n.compile(sources.at(row)); p == nil {
				b.fail(n.source.at, danglingEscape)
				break
			}
		}
		bits.add(row, p.matches(values.at(row)))
	}
	return vector{valid, bits}
}

// pattern is the segments between the % signs. A segment is the literal pieces between its _ signs.
type (
	pattern []segment
	segment []string
)

// compile returns nil if text ends with the escape character.
func (n *likeness) compile(text string) (p pattern) {
	var current segment
	var piece []byte
	endPiece := func() {
		literal := string(piece)
		if n.anyCase {
			literal = strings.ToLower(literal)
		}
		current, piece = append(current, literal), piece[:0]
	}
	for escaped := false; text != "" || escaped; {
		_, size := utf8.DecodeRuneInString(text)
		switch character := text[:size]; {
		case size == 0:
			return nil
		case !escaped && character == n.escape:
			escaped = true
		case !escaped && character == "_":
			endPiece()
		case !escaped && character == "%":
			endPiece()
			p, current = append(p, current), nil
		default:
			piece, escaped = append(piece, character...), false
		}
		text = text[size:]
	}
	endPiece()
	return append(p, current)
}

// matches places each segment as early as it can, so it never has to go back.
func (p pattern) matches(s string) bool {
	s, ok := p[0].cutPrefix(s)
	if !ok || len(p) == 1 {
		return ok && s == ""
	}
	for _, middle := range p[1 : len(p)-1] {
		if s, ok = middle.cutFirst(s); !ok {
			return false
		}
	}
	return p[len(p)-1].isSuffix(s)
}

func (g segment) cutPrefix(s string) (rest string, ok bool) {
	for i, piece := range g {
		if i > 0 {
			if s == "" {
				return "", false
			}
			_, size := utf8.DecodeRuneInString(s)
			s = s[size:]
		}
		if s, ok = strings.CutPrefix(s, piece); !ok {
			return "", false
		}
	}
	return s, true
}

// cutFirst returns what follows the first match.
func (g segment) cutFirst(s string) (string, bool) {
	for {
		start := strings.Index(s, g[0])
		if start < 0 {
			return "", false
		}
		if rest, ok := g.cutPrefix(s[start:]); ok || start == len(s) {
			return rest, ok
		}
		_, size := utf8.DecodeRuneInString(s[start:])
		s = s[start+size:]
	}
}

func (g segment) isSuffix(s string) (ok bool) {
	for i := len(g) - 1; ; i-- {
		if s, ok = strings.CutSuffix(s, g[i]); !ok || i == 0 {
			return ok
		}
		if s == "" {
			return false
		}
		_, size := utf8.DecodeLastRuneInString(s)
		s = s[:len(s)-size]
	}
}
