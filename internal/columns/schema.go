// Package columns has the operations on Arrow arrays that the engine shares.
//
// Arrays made here belong to the garbage collector: nothing in the engine releases them.
package columns

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/adjoindb/adjoin/internal/fault"
)

// Allocator makes every array.
var Allocator = memory.NewGoAllocator()

// Canonical returns the schema that the engine works in: nullable columns without metadata, float vectors,
// Spark's too, as plain lists, dictionaries and views as their values, and durations, which Parquet lacks, as integers.
func Canonical(schema *arrow.Schema) (*arrow.Schema, error) {
	fields := make([]arrow.Field, schema.NumFields())
	for i, field := range schema.Fields() {
		if len(schema.FieldIndices(field.Name)) > 1 {
			return nil, fault.New(fault.ErrInput, "two columns are named %q", field.Name)
		}
		fields[i] = arrow.Field{Name: field.Name, Type: canonicalType(field.Type), Nullable: true}
	}
	return arrow.NewSchema(fields, nil), nil
}

func canonicalType(t arrow.DataType) arrow.DataType {
	switch t := t.(type) {
	case *arrow.DictionaryType:
		return canonicalType(t.ValueType)
	case *arrow.DurationType:
		return arrow.PrimitiveTypes.Int64
	case *arrow.StringViewType:
		return arrow.BinaryTypes.String
	case *arrow.BinaryViewType:
		return arrow.BinaryTypes.Binary
	}
	if IsSparkVector(t) {
		t = arrow.ListOf(arrow.PrimitiveTypes.Float64)
	}
	if IsFloatList(t) {
		return arrow.ListOfField(arrow.Field{Name: "element", Type: t.(arrow.ListLikeType).Elem(), Nullable: true})
	}
	return t
}

// Conform converts an array to its canonical type.
func Conform(a arrow.Array) (arrow.Array, error) {
	switch a := a.(type) {
	case *array.Dictionary:
		values, err := Conform(a.Dictionary())
		if err != nil {
			return nil, err
		}
		refs := make([]Ref, a.Len())
		for i := range refs {
			if refs[i] = Null; a.IsValid(i) {
				refs[i] = Ref{Row: int32(a.GetValueIndex(i))}
			}
		}
		return Gather(values.DataType(), []arrow.Array{values}, refs)
	case *array.Duration:
		data := a.Data()
		return array.MakeFromData(array.NewData(arrow.PrimitiveTypes.Int64, a.Len(), data.Buffers(), nil, a.NullN(), data.Offset())), nil
	case *array.StringView:
		return fromViews(a, func(i int) []byte { return []byte(a.Value(i)) }), nil
	case *array.BinaryView:
		return fromViews(a, a.Value), nil
	case *array.Struct:
		if IsSparkVector(a.DataType()) {
			return fromSparkVectors(a)
		}
	case array.ListLike:
		if IsFloatList(a.DataType()) {
			return plainList(a)
		}
	}
	return a, nil
}

func fromViews(a arrow.Array, value func(int) []byte) arrow.Array {
	b := array.NewBinaryBuilder(Allocator, canonicalType(a.DataType()).(arrow.BinaryDataType))
	for i := range a.Len() {
		if a.IsNull(i) {
			b.AppendNull()
		} else {
			b.Append(value(i))
		}
	}
	return array.MakeFromData(b.NewArray().Data())
}

// ownBatch checks a batch, and returns it in the canonical schema, made of what own makes of its columns.
func ownBatch(schema *arrow.Schema, batch arrow.RecordBatch, own func(arrow.Array) (arrow.Array, error)) (owned arrow.RecordBatch, err error) {
	err = fault.Guard(func() error {
		arrays := make([]arrow.Array, batch.NumCols())
		for i, column := range batch.Columns() {
			column = array.MakeFromData(mendNulls(column.Data()))
			if column.DataType().ID() == arrow.NULL {
				arrays[i] = column
				continue
			}
			err := validate(column)
			if err == nil {
				arrays[i], err = own(column)
			}
			if err != nil {
				return fault.New(fault.ErrInput, "column %q: %w", batch.ColumnName(i), err)
			}
		}
		owned = array.NewRecordBatch(schema, arrays, batch.NumRows())
		return nil
	})
	return owned, err
}

// validate checks an array. The library reads a string before it has checked the offsets that follow, and so may panic.
func validate(a arrow.Array) (err error) {
	if fault.Guard(func() error { err = array.ValidateFull(a); return nil }) != nil {
		return errors.New("its offsets lie outside its values")
	}
	return err
}

// mendNulls gives arrays of the NULL type, at any depth, the buffer that validation wants and Arrow IPC leaves out.
func mendNulls(data arrow.ArrayData) arrow.ArrayData {
	if data.DataType().ID() == arrow.NULL {
		return array.NewNull(data.Len()).Data()
	}
	if len(data.Children()) == 0 {
		return data
	}
	children := make([]arrow.ArrayData, len(data.Children()))
	for i, child := range data.Children() {
		children[i] = mendNulls(child)
	}
	return array.NewData(data.DataType(), data.Len(), data.Buffers(), children, data.NullN(), data.Offset())
}

func adoptArray(a arrow.Array) (arrow.Array, error) {
	a.Retain()
	return Conform(a)
}

func copyArray(a arrow.Array) (_ arrow.Array, err error) {
	if _, encoded := a.(*array.Dictionary); !encoded {
		if a, err = array.Concatenate([]arrow.Array{a}, Allocator); err != nil {
			return nil, err
		}
	}
	return Conform(a)
}

// Difference describes how got differs from want, ignoring the order of columns. It is empty if they agree.
func Difference(want, got *arrow.Schema) string {
	var problems []string
	for _, field := range want.Fields() {
		if others, ok := got.FieldsByName(field.Name); !ok {
			problems = append(problems, fmt.Sprintf("column %q is missing", field.Name))
		} else if !arrow.TypeEqual(field.Type, others[0].Type) {
			problems = append(problems, fmt.Sprintf("column %q is %s, not %s", field.Name, TypeName(others[0].Type), TypeName(field.Type)))
		}
	}
	for _, field := range got.Fields() {
		if !want.HasField(field.Name) {
			problems = append(problems, fmt.Sprintf("column %q is extra", field.Name))
		}
	}
	return strings.Join(problems, "; ")
}

// TypeName spells a type for people.
func TypeName(t arrow.DataType) string {
	if IsFloatList(t) || t.ID() == arrow.LIST && IsIntegerList(t) {
		return "list<" + t.(arrow.ListLikeType).Elem().String() + ">"
	}
	return t.String()
}

// Names lists a schema's columns.
func Names(schema *arrow.Schema) []string {
	names := make([]string, schema.NumFields())
	for i := range names {
		names[i] = schema.Field(i).Name
	}
	return names
}

// Find returns the column that name means: the one of that name or, failing that, the only one that differs
// from it in letter case alone.
func Find(schema *arrow.Schema, name string) (arrow.Field, error) {
	if fields, ok := schema.FieldsByName(name); ok {
		return fields[0], nil
	}
	similar := slices.DeleteFunc(schema.Fields(), func(f arrow.Field) bool { return !strings.EqualFold(f.Name, name) })
	if len(similar) == 1 {
		return similar[0], nil
	}
	return arrow.Field{}, Unknown(name, Names(schema))
}

// Unknown returns the error for a name that is not among names, suggesting the nearest.
func Unknown(name string, names []string) error {
	hint, nearest := "", len(name)/3+2
	for _, other := range names {
		if distance := editDistance(strings.ToLower(name), strings.ToLower(other)); distance < nearest {
			hint, nearest = fmt.Sprintf(" (did you mean %q?)", other), distance
		}
	}
	return fault.New(fault.ErrOption, "no column %q%s; the columns are %s", name, hint, strings.Join(names, ", "))
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

// Bytes returns the memory behind an array.
func Bytes(a arrow.Array) int64 { return int64(a.Data().SizeInBytes()) }
