package formats

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/adjoindb/adjoin/internal/simd"
)

// cellText spells a value for CSV and tables: NULL is empty, and nested values are JSON.
func cellText(a arrow.Array, i int) string {
	if a.IsNull(i) || a.DataType().ID() == arrow.NULL {
		return ""
	}
	switch a := a.(type) {
	case *array.Float16:
		var wide [1]float32
		simd.HalfToFloat(wide[:], []uint16{a.Value(i).Uint16()})
		return floatText(float64(wide[0]), 32)
	case *array.Float32:
		return floatText(float64(a.Value(i)), 32)
	case *array.Float64:
		return floatText(a.Value(i), 64)
	case *array.Decimal128:
		return a.Value(i).ToString(a.DataType().(arrow.DecimalType).GetScale())
	case *array.Decimal256:
		return a.Value(i).ToString(a.DataType().(arrow.DecimalType).GetScale())
	case *array.Timestamp:
		t, layout := a.DataType().(*arrow.TimestampType), time.RFC3339Nano
		if t.TimeZone == "" {
			layout = "2006-01-02T15:04:05.999999999"
		}
		return a.Value(i).ToTime(t.Unit).Format(layout)
	case array.ListLike, *array.Struct:
		return string(appendJSON(nil, a, i))
	}
	return a.ValueStr(i)
}

// floatText gives the shortest digits that read back as the same value.
func floatText(value float64, bits int) string {
	if size := math.Abs(value); size == 0 || size >= 1e-6 && size < 1e15 {
		return strconv.FormatFloat(value, 'f', -1, bits)
	}
	return strconv.FormatFloat(value, 'e', -1, bits)
}

// appendJSON spells a value as JSON, which lacks NaN and the infinities: those become strings.
func appendJSON(out []byte, a arrow.Array, i int) []byte {
	id := a.DataType().ID()
	if a.IsNull(i) || id == arrow.NULL {
		return append(out, "null"...)
	}
	switch a := a.(type) {
	case array.ListLike:
		start, end := a.ValueOffsets(i)
		out = append(out, '[')
		for j := start; j < end; j++ {
			if j > start {
				out = append(out, ',')
			}
			out = appendJSON(out, a.ListValues(), int(j))
		}
		return append(out, ']')
	case *array.Struct:
		names, fields := make([]string, a.NumField()), make([]arrow.Array, a.NumField())
		for f := range fields {
			names[f], fields[f] = a.DataType().(*arrow.StructType).Field(f).Name, a.Field(f)
		}
		return appendObject(out, names, fields, i)
	}
	text := cellText(a, i)
	if id == arrow.BOOL || isNumber(id) && text[len(text)-1] <= '9' {
		return append(out, text...)
	}
	return appendString(out, text)
}

func isNumber(id arrow.Type) bool {
	return arrow.IsInteger(id) || arrow.IsFloating(id) || arrow.IsDecimal(id)
}

func appendObject(out []byte, names []string, arrays []arrow.Array, row int) []byte {
	out = append(out, '{')
	for i, name := range names {
		if i > 0 {
			out = append(out, ',')
		}
		out = appendJSON(append(appendString(out, name), ':'), arrays[i], row)
	}
	return append(out, '}')
}

func appendString(out []byte, text string) []byte {
	out = append(out, '"')
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case r < ' ':
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = append(out, string(r)...)
		}
	}
	return append(out, '"')
}
