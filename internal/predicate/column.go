package predicate

import (
	"fmt"
	"math/big"
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/adjoindb/adjoin/internal/columns"
	"github.com/adjoindb/adjoin/internal/simd"
)

// column reads a column, or a field within it. A predicate has one node for each, however often it is named.
type column struct {
	// index is its place among the arrays, and path the places of the fields that lead from there.
	index int
	path  []int
}

func (c *compiler) column(names []token) operand {
	at := names[0].at
	field := find(c.schema, names[0], "")
	index := slices.IndexFunc(c.fields, func(f arrow.Field) bool { return f.Name == field.Name })
	if index < 0 {
		index, c.fields = len(c.fields), append(c.fields, field)
	}
	read := &column{index: index}
	for _, name := range names[1:] {
		parent, ok := field.Type.(*arrow.StructType)
		if !ok {
			refuse(name.at, "%q is %s, which has no fields", field.Name, typeOf(field.Type).name())
		}
		fields := arrow.NewSchema(parent.Fields(), nil)
		field = find(fields, name, fmt.Sprintf("struct %q has ", field.Name))
		read.path = append(read.path, fields.FieldIndices(field.Name)[0])
	}
	t := typeOf(field.Type)
	if t.kind == nullKind {
		return nullConstant.from(at)
	}
	key := fmt.Sprint(index, read.path)
	if c.columns[key] == nil {
		c.columns[key] = read
	}
	return operand{c.columns[key], t, at}
}

func find(schema *arrow.Schema, name token, context string) arrow.Field {
	const longestName = 1024
	if len(name.text) > longestName && !schema.HasField(name.text) {
		name.text = excerpt(name.text)
	}
	field, err := columns.Find(schema, name.text)
	if err != nil {
		refuse(name.at, "%s%v", context, err)
	}
	return field
}

func (c *column) eval(b *batch, _ bitmap) vector {
	v, ok := b.known[c]
	if !ok {
		a, valid := b.arrays[c.index], b.all
		for _, field := range c.path {
			a, valid = a.(*array.Struct).Field(field), validRows(a, valid)
		}
		v = decode(a, valid)
		b.known[c] = v
	}
	return v
}

// validRows returns the rows among some that are not NULL in a.
func validRows(a arrow.Array, among bitmap) bitmap {
	if len(a.NullBitmapBytes()) == 0 {
		return among
	}
	return copyBits(a.NullBitmapBytes(), a.Data().Offset(), a.Len()).and(among)
}

// decode views an array that is not empty as a vector, which is NULL outside present.
func decode(a arrow.Array, present bitmap) vector {
	if id := a.DataType().ID(); id == arrow.DICTIONARY || id == arrow.STRING_VIEW {
		var err error
		// Reading a dictionary changes its array, which others may be reading too, so make another.
		if a, err = columns.Conform(array.MakeFromData(a.Data())); err != nil {
			panic(err)
		}
	}
	v, data := vector{validRows(a, present), a}, a.Data()
	switch a.DataType().ID() {
	case arrow.BOOL:
		return truth(v.valid, copyBits(data.Buffers()[1].Bytes(), data.Offset(), data.Len()))
	case arrow.INT8:
		v.data = arrow.GetValues[int8](data, 1)
	case arrow.INT16:
		v.data = arrow.GetValues[int16](data, 1)
	case arrow.INT32, arrow.DATE32, arrow.DECIMAL32:
		v.data = arrow.GetValues[int32](data, 1)
	case arrow.INT64, arrow.DATE64, arrow.TIMESTAMP, arrow.DECIMAL64:
		v.data = arrow.GetValues[int64](data, 1)
	case arrow.UINT8:
		v.data = arrow.GetValues[uint8](data, 1)
	case arrow.UINT16:
		v.data = arrow.GetValues[uint16](data, 1)
	case arrow.UINT32:
		v.data = arrow.GetValues[uint32](data, 1)
	case arrow.UINT64:
		v.data = arrow.GetValues[uint64](data, 1)
	case arrow.FLOAT16:
		values := make([]float32, a.Len())
		simd.HalfToFloat(values, arrow.GetValues[uint16](data, 1))
		v.data = values
	case arrow.FLOAT32:
		v.data = arrow.GetValues[float32](data, 1)
	case arrow.FLOAT64:
		v.data = arrow.GetValues[float64](data, 1)
	case arrow.DECIMAL128:
		v.data = decimals(a.(*array.Decimal128).Values(), 2)
	case arrow.DECIMAL256:
		v.data = decimals(a.(*array.Decimal256).Values(), 4)
	case arrow.STRING:
		v.data = &texts{data: characters(data), narrow: a.(*array.String).ValueOffsets()}
	case arrow.LARGE_STRING:
		v.data = &texts{data: characters(data), wide: a.(*array.LargeString).ValueOffsets()}
	}
	return v
}

func characters(data arrow.ArrayData) string {
	if buffer := data.Buffers()[2]; buffer != nil {
		return unsafe.String(unsafe.SliceData(buffer.Bytes()), buffer.Len())
	}
	return ""
}

// decimals returns values of so many little-endian words as []int64 if they all fit, or else as []*big.Int.
func decimals[T interface{ BigInt() *big.Int }](values []T, width int) any {
	words := unsafe.Slice((*int64)(unsafe.Pointer(unsafe.SliceData(values))), width*len(values))
	small := make([]int64, len(values))
	var excess int64
	for place := 1; place < width; place++ {
		for i := range small {
			low := words[i*width]
			small[i], excess = low, excess|(words[i*width+place]^low>>63)
		}
	}
	if excess == 0 {
		return small
	}
	large := make([]*big.Int, len(values))
	for i, value := range values {
		large[i] = value.BigInt()
	}
	return large
}
