package predicate

import (
	"encoding/json"
	"fmt"
	"math/big"
	"reflect"
	"strconv"
	"strings"
	"time"
)

// Text is a parameter from the command line. It takes the type that its context needs, and is never read
// as SQL. Where only a list will do, it is a JSON array.
type Text string

func (c *compiler) parameter(name token) operand {
	x, known := c.bound[name.text]
	if !known {
		value, given := c.params[name.text]
		if !given {
			refuse(name.at, "parameter $%s has no value", excerpt(name.text))
		}
		x = bind(name, value, true)
		c.bound[name.text] = x
		c.record(value)
	}
	return x.from(name.at)
}

// bind converts a parameter's value to a constant.
func bind(name token, value any, mayBeList bool) operand {
	var x operand
	switch v := reflect.ValueOf(value); {
	case value == nil:
		return nullConstant.from(name.at)
	case v.Type() == reflect.TypeFor[time.Time]():
		x = timeConstant(value.(time.Time))
	case v.Type() == reflect.TypeFor[json.Number]():
		var ok bool
		if x, ok = parseNumber(v.String()); !ok {
			refuse(name.at, "$%s is '%s', which is not a number", name.text, excerpt(v.String()))
		}
	case v.Kind() == reflect.String:
		x = stringConstant(v.String())
	case v.Kind() == reflect.Bool:
		x = boolConstant(v.Bool())
	case v.CanInt():
		x = newConstant(big.NewInt(v.Int()), integerType)
	case v.CanUint():
		x = newConstant(new(big.Int).SetUint64(v.Uint()), integerType)
	case v.CanFloat():
		x = newConstant(v.Float(), sqlType{kind: floatKind, width: v.Type().Bits()})
	case v.Kind() == reflect.Slice && mayBeList:
		items := make([]operand, v.Len())
		for i := range items {
			items[i] = bind(name, v.Index(i).Interface(), false)
		}
		x = newConstant(items, sqlType{kind: listKind})
	default:
		refuse(name.at, "$%s holds a %T; use a number, string, boolean or time, or a flat list of those", name.text, value)
	}
	x.node.(*constant).parameter = name.text
	return x.from(name.at)
}

// record adds a value that bind accepted to the digest.
func (c *compiler) record(value any) {
	switch v := reflect.ValueOf(value); v.Kind() {
	case reflect.Slice:
		fmt.Fprintf(c.digest, ";%T %d", value, v.Len())
		for i := range v.Len() {
			c.record(v.Index(i).Interface())
		}
	case reflect.Struct:
		t := value.(time.Time)
		fmt.Fprintf(c.digest, ";time %d %d", t.Unix(), t.Nanosecond())
	case reflect.String:
		fmt.Fprintf(c.digest, ";%T %s", value, strconv.Quote(v.String()))
	default:
		fmt.Fprintf(c.digest, ";%T %#v", value, value)
	}
}

// asList requires a list or NULL. It reads a string parameter as a JSON array.
func asList(x operand) operand {
	if s, ok := x.value().(string); ok && x.node.(*constant).parameter != "" {
		name := token{text: x.node.(*constant).parameter, at: x.at}
		decoder := json.NewDecoder(strings.NewReader(s))
		decoder.UseNumber()
		var items []any
		if !json.Valid([]byte(s)) || decoder.Decode(&items) != nil || items == nil {
			refuse(x.at, `$%s is '%s', which is not a list; write it as [1, 2] or ["a", "b"]`, name.text, excerpt(s))
		}
		return bind(name, items, true)
	}
	if x.kind != listKind && x.kind != nullKind {
		refuse(x.at, "expected a list, not %s", x.name())
	}
	return x
}
