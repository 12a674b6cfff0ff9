package columns

import (
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/vector"
)

// IsFloatList reports whether a column of this type can hold vectors.
func IsFloatList(t arrow.DataType) bool {
	switch t.ID() {
	case arrow.LIST, arrow.LARGE_LIST, arrow.FIXED_SIZE_LIST:
		return arrow.IsFloating(t.(arrow.ListLikeType).Elem().ID())
	default:
		return false
	}
}

func plainList(a array.ListLike) (arrow.Array, error) {
	values, offsets, nulls := a.ListValues(), make([]int32, a.Len()+1), nullMask{rows: a.Len()}
	if values.Len() > math.MaxInt32 {
		return nil, errTooLarge
	}
	for i := range a.Len() {
		start, end := a.ValueOffsets(i)
		offsets[i], offsets[i+1] = int32(start), int32(end)
		if a.IsNull(i) {
			nulls.set(i)
		}
	}
	buffers := []*memory.Buffer{nulls.buffer(), memory.NewBufferBytes(vector.Bytes(offsets))}
	return array.MakeFromData(array.NewData(canonicalType(a.DataType()), a.Len(), buffers, []arrow.ArrayData{values.Data()}, nulls.count, 0)), nil
}

// Ragged marks, among Dimensions, a list column whose rows differ in length.
const Ragged = -1

// Dimensions has the length of each float-list column's rows: 0 while only NULLs were seen, or Ragged.
type Dimensions map[string]int

// NewDimensions returns the dimensions of a schema's columns before any row is seen.
func NewDimensions(schema *arrow.Schema) Dimensions {
	d := Dimensions{}
	for _, field := range schema.Fields() {
		if IsFloatList(field.Type) {
			d[field.Name] = 0
		}
	}
	return d
}

// Learn takes a column's dimension from its first rows. Where other columns could hold the vectors, one with
// mixed lengths becomes Ragged, which makes it an ordinary column.
func (d Dimensions) Learn(name string, a arrow.Array) {
	if dim, ok := d[name]; !ok || dim != 0 {
		return
	}
	list := a.(*array.List)
	for i := 0; i < list.Len() && d[name] == 0; i++ {
		if start, end := list.ValueOffsets(i); list.IsValid(i) {
			d[name] = int(end - start)
		}
	}
	if len(d.Vectors()) > 1 && CheckLengths(name, a, d[name], 0) != nil {
		d[name] = Ragged
	}
}

// Vectors lists the columns that hold vectors, by name.
func (d Dimensions) Vectors() (names []string) {
	for name, dim := range d {
		if dim != Ragged {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Choose returns the vector column that name means or, where name is empty, the only one. Errors name flag
// as the way to choose.
func (d Dimensions) Choose(schema *arrow.Schema, name, flag string) (string, error) {
	if name != "" {
		field, err := Find(schema, name)
		switch {
		case err != nil:
			return "", err
		case !IsFloatList(field.Type):
			return "", fault.New(fault.ErrOption, "column %q is %s, not a list of floats", field.Name, TypeName(field.Type))
		case d[field.Name] == Ragged:
			return "", fault.New(fault.ErrInput, "column %q holds no vectors: its rows differ in length", field.Name)
		}
		return field.Name, nil
	}
	switch names := d.Vectors(); len(names) {
	case 0:
		return "", fault.New(fault.ErrInput, "no vector column (a list of floats) among %s", strings.Join(Names(schema), ", "))
	case 1:
		return names[0], nil
	default:
		return "", fault.New(fault.ErrOption, "several vector columns (%s): choose one with %s", strings.Join(names, ", "), flag)
	}
}

// CheckLengths returns an error for the first row, numbered from firstRow, that is neither NULL nor of length dim.
func CheckLengths(name string, a arrow.Array, dim int, firstRow int64) error {
	if dim > vector.MaxDim {
		return fault.New(fault.ErrInput, "column %q has vectors of %d values; the most is %d", name, dim, vector.MaxDim)
	}
	list := a.(*array.List)
	for i := range list.Len() {
		if start, end := list.ValueOffsets(i); int(end-start) != dim && list.IsValid(i) {
			return fault.New(fault.ErrInput, "row %d of column %q has %d values, but %d are expected", firstRow+int64(i), name, end-start, dim)
		}
	}
	return nil
}

// Floats returns each row of a vector column as float32, or nil for NULL. A NULL value becomes NaN.
// Float32 values are shared with the array.
func Floats(a arrow.Array) [][]float32 {
	list := a.(*array.List)
	if list.Len() == 0 {
		return nil
	}
	first, _ := list.ValueOffsets(0)
	_, last := list.ValueOffsets(list.Len() - 1)
	values := floats(array.NewSlice(list.ListValues(), first, last))
	rows := make([][]float32, list.Len())
	for i := range rows {
		if start, end := list.ValueOffsets(i); list.IsValid(i) {
			rows[i] = values[start-first : end-first : end-first]
		}
	}
	return rows
}

// floats returns the values as float32, with NaN for NULL.
func floats(a arrow.Array) []float32 {
	if a, ok := a.(*array.Float32); ok && a.NullN() == 0 {
		return a.Float32Values()
	}
	values := make([]float32, a.Len())
	switch a := a.(type) {
	case *array.Float16:
		simd.HalfToFloat(values, vector.View[uint16](arrow.Float16Traits.CastToBytes(a.Values())))
	case *array.Float32:
		copy(values, a.Float32Values())
	case *array.Float64:
		for i, value := range a.Float64Values() {
			values[i] = float32(value)
		}
	}
	if a.NullN() > 0 {
		for i := range values {
			if a.IsNull(i) {
				values[i] = float32(math.NaN())
			}
		}
	}
	return values
}

// Check learns from a batch whose first row has the given number, and checks its vectors' lengths. A column
// that earlier rows have not settled may still turn out Ragged, unless it is the last that could hold vectors.
func (d Dimensions) Check(batch arrow.RecordBatch, firstRow int64, settled Dimensions) error {
	for _, name := range d.Vectors() {
		if d.Learn(name, Of(batch, name)); d[name] == Ragged {
			continue
		}
		if err := CheckLengths(name, Of(batch, name), d[name], firstRow); err != nil {
			if settled[name] > 0 || len(d.Vectors()) == 1 {
				return err
			}
			d[name] = Ragged
		}
	}
	return nil
}
