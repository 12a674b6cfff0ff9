package predicate

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	wordToken
	quotedToken
	stringToken
	numberToken
	paramToken
	symbolToken
)

// token is a piece of the text, without its quotes or dollar sign.
type token struct {
	kind tokenKind
	text string
	at   int
}

// is tells whether the token is a symbol or a keyword, in any letter case.
func (t token) is(text string) bool {
	return (t.kind == symbolToken || t.kind == wordToken) && len(t.text) == len(text) && strings.EqualFold(t.text, text)
}

// symbols has each symbol before its prefixes.
var symbols = []string{",", "(", ")", "==", "=", "<>", "<=", "<", ">=", ">", "!=", "+", "-", "*", "/", "%", "."}

// scan splits text into tokens, of which the last is an endToken.
func scan(text string) (tokens []token) {
	for at := skipBlanks(text, 0); at < len(text); {
		next, size := scanToken(text[at:], at)
		tokens = append(tokens, next)
		at = skipBlanks(text, at+size)
	}
	return append(tokens, token{kind: endToken, at: len(text)})
}

// skipBlanks passes over white space and comments.
func skipBlanks(text string, at int) int {
	for {
		rest := strings.TrimLeftFunc(text[at:], unicode.IsSpace)
		at = len(text) - len(rest)
		switch {
		case strings.HasPrefix(rest, "--"):
			rest = strings.TrimLeftFunc(rest, func(r rune) bool { return r != '\n' && r != '\r' })
		case strings.HasPrefix(rest, "/*"):
			var closed bool
			if _, rest, closed = strings.Cut(rest[2:], "*/"); !closed {
				refuse(at, "this comment is never closed")
			}
		default:
			return at
		}
		at = len(text) - len(rest)
	}
}

func scanToken(text string, at int) (token, int) {
	first, _ := utf8.DecodeRuneInString(text)
	switch {
	case first == '\'':
		return scanQuoted(stringToken, text, at)
	case first == '"' || first == '`':
		return scanQuoted(quotedToken, text, at)
	case first == '$':
		size := 1 + wordLength(text[1:])
		if size == 1 {
			refuse(at, "a parameter needs a name, as in $limit")
		}
		return token{paramToken, text[1:size], at}, size
	case first == '_' || unicode.IsLetter(first):
		size := wordLength(text)
		return token{wordToken, text[:size], at}, size
	}
	if size := numberLength(text); size > 0 {
		if wordLength(text[size:]) > 0 {
			refuse(at, "this is not a number; a name that starts with a digit needs double quotes")
		}
		return token{numberToken, text[:size], at}, size
	}
	for _, symbol := range symbols {
		if strings.HasPrefix(text, symbol) {
			return token{symbolToken, symbol, at}, len(symbol)
		}
	}
	refuse(at, "unexpected character %q%s", first, hints[first])
	return token{}, 0
}

var hints = map[rune]string{'&': "; use AND", '|': "; use OR", '!': "; use NOT", '[': "; write a list as (1, 2)", '?': "; write a parameter as $name"}

// scanQuoted reads to the closing quote. A doubled quote stands for itself.
func scanQuoted(kind tokenKind, text string, at int) (token, int) {
	quote := text[:1]
	for end := 1; ; end++ {
		length := strings.Index(text[end:], quote)
		if length < 0 {
			refuse(at, "this quote is never closed")
		}
		if end += length + 1; !strings.HasPrefix(text[end:], quote) {
			return token{kind, strings.ReplaceAll(text[1:end-1], quote+quote, quote), at}, end
		}
	}
}

func wordLength(text string) int {
	return len(text) - len(strings.TrimLeftFunc(text, func(r rune) bool {
		return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
	}))
}

// numberLength measures the unsigned number that starts text, if any.
func numberLength(text string) int {
	end := skipDigits(text, 0)
	if strings.HasPrefix(text[end:], ".") {
		if fraction := skipDigits(text, end+1); fraction > 1 {
			end = fraction
		}
	}
	if end > 0 && end+1 < len(text) && (text[end] == 'e' || text[end] == 'E') {
		start := end + 1
		if text[start] == '+' || text[start] == '-' {
			start++
		}
		if exponent := skipDigits(text, start); exponent > start {
			end = exponent
		}
	}
	return end
}

// skipDigits passes over digits, and single underscores between them.
func skipDigits(text string, start int) int {
	digit := func(i int) bool { return i < len(text) && '0' <= text[i] && text[i] <= '9' }
	end := start
	for digit(end) || end > start && digit(end+1) && text[end] == '_' {
		end++
	}
	return end
}
