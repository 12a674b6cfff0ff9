package columns

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/vector"
)

// IsSparkVector reports whether a type is the struct in which Spark ML stores a dense or sparse vector.
func IsSparkVector(t arrow.DataType) bool {
	s, ok := t.(*arrow.StructType)
	if !ok || s.NumFields() != 4 {
		return false
	}
	is := func(i int, name string, id arrow.Type, list bool) bool {
		t := s.Field(i).Type
		if list {
			t = element(t)
		}
		return s.Field(i).Name == name && t.ID() == id
	}
	return is(0, "type", arrow.INT8, false) && is(1, "size", arrow.INT32, false) &&
		is(2, "indices", arrow.INT32, true) && is(3, "values", arrow.FLOAT64, true)
}

// fromSparkVectors returns the vectors as lists, with zeros in the gaps of sparse ones.
func fromSparkVectors(a *array.Struct) (arrow.Array, error) {
	const sparse, dense = 0, 1
	kinds, sizes := a.Field(0).(*array.Int8), a.Field(1).(*array.Int32)
	indices, stored := a.Field(2).(array.ListLike), a.Field(3).(array.ListLike)
	places, numbers := indices.ListValues().(*array.Int32).Int32Values(), stored.ListValues().(*array.Float64)
	var nullRows, nullValues []int
	values, offsets := make([]float64, 0, numbers.Len()), make([]int32, 1, a.Len()+1)
	for row := range a.Len() {
		start, end := stored.ValueOffsets(row)
		given, at := numbers.Float64Values()[start:end], []int32(nil)
		first, last := indices.ValueOffsets(row)
		switch kind, size := kinds.Value(row), int(sizes.Value(row)); {
		case a.IsNull(row) || stored.IsNull(row):
			nullRows, given = append(nullRows, row), nil
		case kind == dense:
			values = append(values, given...)
		case kind != sparse || sizes.IsNull(row) || size < 0 || last-first != end-start:
			return nil, fault.New(fault.ErrInput, "a Spark ML vector is neither dense nor sparse")
		case size > vector.MaxDim:
			return nil, fault.New(fault.ErrInput, "a sparse Spark ML vector has %d dimensions, and the most is %d: drop the column", size, vector.MaxDim)
		default:
			at, values = places[first:last], append(values, make([]float64, size)...)
			for i, place := range at {
				if place < 0 || int(place) >= size {
					return nil, fault.New(fault.ErrInput, "a sparse Spark ML vector of %d dimensions has the index %d", size, place)
				}
				values[len(values)-size+int(place)] = given[i]
			}
		}
		for i := 0; numbers.NullN() > 0 && i < len(given); i++ {
			if place := i; numbers.IsNull(int(start) + i) {
				if at != nil {
					place = int(at[i])
				}
				nullValues = append(nullValues, int(offsets[row])+place)
			}
		}
		if len(values) > math.MaxInt32/8 {
			return nil, errTooLarge
		}
		offsets = append(offsets, int32(len(values)))
	}
	return FloatList(canonicalType(a.DataType()), offsets, vector.Bytes(values), nullRows, nullValues), nil
}
