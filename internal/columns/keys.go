package columns

import (
	"encoding/binary"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
)

// KeyKind names the kind of value that a type holds as a key, or is empty if it cannot be one.
// Columns of one kind can be compared by AppendKey.
func KeyKind(t arrow.DataType) string {
	switch id := t.ID(); {
	case arrow.IsInteger(id) || arrow.IsFloating(id) || arrow.IsDecimal(id):
		return "number"
	case id == arrow.STRING || id == arrow.LARGE_STRING:
		return "string"
	case arrow.IsBaseBinary(id) || id == arrow.FIXED_SIZE_BINARY:
		return "binary"
	case id == arrow.DATE32 || id == arrow.TIMESTAMP:
		return "time"
	case id == arrow.BOOL || id == arrow.EXTENSION:
		return t.String()
	}
	return ""
}

// AppendKey appends bytes that are equal exactly where rows' values are. It reports false if one is NULL.
func AppendKey(key []byte, arrays []arrow.Array, row int) ([]byte, bool) {
	for _, a := range arrays {
		start := len(key)
		switch value := Value(a, row).(type) {
		case nil:
			return key, false
		case bool:
			key = strconv.AppendBool(key, value)
		case int64:
			key = strconv.AppendInt(key, value, 10)
		case uint64:
			key = strconv.AppendUint(key, value, 10)
		case float64:
			digits := -1
			if value == math.Trunc(value) {
				digits = 0 // all of a large integer's
			}
			key = strconv.AppendFloat(key, value+0, 'f', digits, 64) // adding 0 turns −0 into 0
		case time.Time:
			key = value.AppendFormat(key, time.RFC3339Nano)
		case []byte:
			key = append(key, value...)
		case string:
			if arrow.IsDecimal(a.DataType().ID()) && strings.Contains(value, ".") {
				value = strings.TrimSuffix(strings.TrimRight(value, "0"), ".")
			}
			key = append(key, value...)
		}
		key = binary.LittleEndian.AppendUint32(key, uint32(len(key)-start))
	}
	return key, true
}
