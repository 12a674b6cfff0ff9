package predicate

import (
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/adjoindb/adjoin/internal/columns"
)

type kind uint8

const (
	nullKind kind = iota
	boolKind
	exactKind // integers and decimals
	floatKind
	dateKind // days since 1970
	timeKind // seconds since 1970
	stringKind
	listKind
	otherKind // allows only IS NULL
)

// sqlType is the type of an expression.
type sqlType struct {
	kind kind
	// scale is how many digits of an exact number or a time follow the point.
	scale int
	// width is the bits of a float.
	width int
	// stored is the Arrow type, if the expression is a column.
	stored arrow.DataType
}

var (
	boolType    = sqlType{kind: boolKind}
	integerType = sqlType{kind: exactKind}
	doubleType  = sqlType{kind: floatKind, width: 64}
	stringType  = sqlType{kind: stringKind}
)

// operand is a compiled expression. One of nullKind is always a constant.
type operand struct {
	node node
	sqlType
	// at is where its text starts.
	at int
}

func (o operand) from(at int) operand {
	o.at = at
	return o
}

func typeOf(stored arrow.DataType) sqlType {
	t := sqlType{kind: otherKind, stored: stored}
	switch id := stored.ID(); {
	case id == arrow.NULL:
		t.kind = nullKind
	case id == arrow.BOOL:
		t.kind = boolKind
	case arrow.IsInteger(id):
		t.kind = exactKind
	case id == arrow.DECIMAL32, id == arrow.DECIMAL64, id == arrow.DECIMAL128, id == arrow.DECIMAL256:
		if scale := int(stored.(arrow.DecimalType).GetScale()); max(scale, -scale) <= mostDigits {
			t.kind, t.scale = exactKind, scale
		}
	case id == arrow.FLOAT16, id == arrow.FLOAT32, id == arrow.FLOAT64:
		t.kind, t.width = floatKind, stored.(arrow.FixedWidthDataType).BitWidth()
	case id == arrow.DATE32:
		t.kind = dateKind
	case id == arrow.DATE64:
		t.kind, t.scale = timeKind, 3
	case id == arrow.TIMESTAMP:
		t.kind, t.scale = timeKind, 3*int(stored.(*arrow.TimestampType).Unit-arrow.Second)
	case id == arrow.STRING, id == arrow.LARGE_STRING, id == arrow.STRING_VIEW:
		t.kind = stringKind
	case id == arrow.LIST, id == arrow.LARGE_LIST, id == arrow.FIXED_SIZE_LIST:
		t.kind = listKind
	case id == arrow.DICTIONARY:
		return typeOf(stored.(*arrow.DictionaryType).ValueType)
	}
	return t
}

func (t sqlType) isNumber() bool { return t.kind == exactKind || t.kind == floatKind }
func (t sqlType) isTime() bool   { return t.kind == dateKind || t.kind == timeKind }

// name spells the type for a message.
func (t sqlType) name() string {
	if t.kind == otherKind {
		return "a value of type " + columns.TypeName(t.stored)
	}
	return [...]string{"NULL", "a boolean", "a number", "a number", "a date", "a timestamp", "a string", "a list"}[t.kind]
}

// mostDigits bounds exact arithmetic. It is the precision of Arrow's widest decimal.
const mostDigits = 76

// powersOfTen is shared, as is every *big.Int in this package: none changes once it is made.
var powersOfTen = func() (powers [2*mostDigits + 1]*big.Int) {
	powers[0] = big.NewInt(1)
	for i := 1; i < len(powers); i++ {
		powers[i] = new(big.Int).Mul(powers[i-1], big.NewInt(10))
	}
	return powers
}()

const secondsADay = 24 * 60 * 60

// factor is what the stored integers of t must be multiplied by to reach the finer unit of t and other.
func (t sqlType) factor(other sqlType) *big.Int {
	factor := powersOfTen[max(0, other.scale-t.scale)]
	if t.kind == dateKind && other.kind == timeKind {
		return new(big.Int).Mul(factor, big.NewInt(secondsADay))
	}
	return factor
}
