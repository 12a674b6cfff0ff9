// Package predicate compiles a SQL WHERE clause and evaluates it a column at a time.
// docs/predicates.md describes the language.
package predicate

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/adjoindb/adjoin/internal/columns"
	"github.com/adjoindb/adjoin/internal/fault"
)

// MaxDepth is how deeply parentheses, calls, NOT, signs and IS may nest. Chains of AND, OR and arithmetic,
// and IN lists, may have any length.
const MaxDepth = 256

// Predicate is a compiled filter. It is safe for concurrent use.
type Predicate struct {
	root   node
	fields []arrow.Field
	text   string
	key    string
}

// compiler turns tokens into typed nodes in one pass. Its methods report mistakes through refuse.
type compiler struct {
	tokens []token
	depth  int

	schema  *arrow.Schema
	fields  []arrow.Field
	columns map[string]*column

	params map[string]any
	bound  map[string]operand
	digest hash.Hash
}

// mistake is an error at a byte of the text.
type mistake struct {
	at      int
	message string
}

func (m *mistake) Error() string { return m.message }

// refuse abandons compiling. Compile recovers the mistake.
func refuse(at int, format string, args ...any) {
	panic(&mistake{at, fmt.Sprintf(format, args...)})
}

// Compile checks text against a schema and binds its $parameters. Every error is a fault.ErrOption.
func Compile(text string, params map[string]any, schema *arrow.Schema) (p *Predicate, err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *mistake:
			err = cause.locate(fault.ErrOption, text)
		default:
			err = fault.New(fault.ErrOption, "filter: unexpected failure: %v", cause)
		}
	}()
	c := &compiler{
		tokens: scan(text), schema: schema, columns: map[string]*column{},
		params: params, bound: map[string]operand{}, digest: sha256.New(),
	}
	fmt.Fprintf(c.digest, "%d:%s", len(text), text)
	root := c.filter()
	return &Predicate{root.node, c.fields, text, hex.EncodeToString(c.digest.Sum(nil))}, nil
}

// Columns lists the top-level columns that the predicate reads. There may be none.
func (p *Predicate) Columns() []string {
	names := make([]string, len(p.fields))
	for i, field := range p.fields {
		names[i] = field.Name
	}
	return names
}

// Key is a digest of the text, and of the values and types of the parameters that it uses.
func (p *Predicate) Key() string { return p.key }

// Eval returns a bitmap of the rows where the predicate is TRUE, with no bits beyond rows. The arrays are
// in the order of Columns, and so are their ranks, of which any or all may be nil. A value that cannot be computed is a fault.ErrInput.
func (p *Predicate) Eval(ctx context.Context, arrays []arrow.Array, ranks []*Ranks, rows int) (matches []uint64, err error) {
	if len(arrays) != len(p.fields) || rows < 0 {
		return nil, fault.New(fault.ErrInput, "the filter reads %d columns, but got %d of %d rows", len(p.fields), len(arrays), rows)
	}
	for i, field := range p.fields {
		if a := arrays[i]; a == nil || a.Len() != rows || a.DataType().ID() != field.Type.ID() ||
			typeOf(a.DataType()).scale != typeOf(field.Type).scale {
			return nil, fault.New(fault.ErrInput, "the filter needs %d rows of %s for column %q", rows, columns.TypeName(field.Type), field.Name)
		}
	}
	if rows == 0 {
		return []uint64{}, nil
	}
	err = fault.Guard(func() error {
		b := newBatch(arrays, rows)
		b.ranks, b.done = ranks, ctx.Done()
		result := p.root.eval(b, b.all)
		if b.failure != nil {
			return b.failure.locate(fault.ErrInput, p.text)
		}
		matches = result.bits()
		return nil
	})
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return matches, err
}

// CanMatch is false only if no row of a row group with these statistics can be TRUE.
func (p *Predicate) CanMatch(bounds func(column string) (columns.Bounds, bool)) bool {
	known := make(statistics, len(p.fields))
	for i, field := range p.fields {
		if b, ok := bounds(field.Name); ok {
			known[i] = b
		}
	}
	return possible(p.root, known)&canBeTrue != 0
}

// locate returns the mistake as one line, with its position and the text there.
func (m *mistake) locate(kind error, text string) error {
	before := text[:m.at]
	place := fmt.Sprintf("line %d, column %d", 1+strings.Count(before, "\n"),
		1+utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]))
	if rest := text[m.at:]; rest != "" {
		place += ", at `" + excerpt(rest) + "`"
	} else if before = strings.TrimSpace(before); before != "" {
		if tail := []rune(before); len(tail) > excerptRunes {
			before = "..." + string(tail[len(tail)-excerptRunes:])
		}
		place += ", after `" + before + "`"
	}
	return fault.New(kind, "%s", strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, "filter, "+place+": "+m.message))
}

const excerptRunes = 32

func excerpt(text string) string {
	count := 0
	for i := range text {
		if count++; count > excerptRunes {
			return text[:i] + "..."
		}
	}
	return text
}
