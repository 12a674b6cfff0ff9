package columns

import (
	"bytes"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/vector"
)

// Ref is a row of one of several arrays.
type Ref struct{ Array, Row int32 }

// Null is the Ref of a NULL.
var Null = Ref{Array: -1}

var errTooLarge = fault.New(fault.ErrInput, "one batch of a column is over 2 GiB")

// Gather returns the referenced rows of arrays, which all have type t, as one new array.
func Gather(t arrow.DataType, arrays []arrow.Array, refs []Ref) (arrow.Array, error) {
	nulls := nullMask{rows: len(refs)}
	for i, ref := range refs {
		if ref == Null || arrays[ref.Array].IsNull(int(ref.Row)) {
			nulls.set(i)
		}
	}
	buffers := []*memory.Buffer{nulls.buffer()}
	switch id := t.ID(); {
	case id == arrow.BOOL:
		bits := make([]byte, bitutil.BytesForBits(int64(len(refs))))
		for i, ref := range refs {
			bitutil.SetBitTo(bits, i, ref != Null && arrays[ref.Array].(*array.Boolean).Value(int(ref.Row)))
		}
		buffers = append(buffers, memory.NewBufferBytes(bits))
	case arrow.IsPrimitive(id) || arrow.IsDecimal(id) || id == arrow.FIXED_SIZE_BINARY:
		buffers = append(buffers, gatherFixed(t.(arrow.FixedWidthDataType).Bytes(), arrays, refs, &nulls))
	case arrow.IsBinaryLike(id):
		offsets, data := gatherBytes[int32](arrays, refs, &nulls)
		if data.Len() > math.MaxInt32 {
			return nil, errTooLarge
		}
		buffers = append(buffers, offsets, data)
	case arrow.IsLargeBinaryLike(id):
		offsets, data := gatherBytes[int64](arrays, refs, &nulls)
		buffers = append(buffers, offsets, data)
	default:
		return gatherRuns(t, arrays, refs)
	}
	return array.MakeFromData(array.NewData(t, len(refs), buffers, nil, nulls.count, 0)), nil
}

func gatherFixed(width int, arrays []arrow.Array, refs []Ref, nulls *nullMask) *memory.Buffer {
	sources := make([][]byte, len(arrays))
	for i, a := range arrays {
		if values := a.Data().Buffers()[1]; values != nil {
			sources[i] = values.Bytes()[a.Data().Offset()*width:]
		}
	}
	out := Allocator.Allocate(len(refs) * width)
	for i, ref := range refs {
		if !nulls.has(i) {
			copy(out[i*width:][:width], sources[ref.Array][int(ref.Row)*width:])
		}
	}
	return memory.NewBufferBytes(out)
}

func gatherBytes[Offset int32 | int64](arrays []arrow.Array, refs []Ref, nulls *nullMask) (offsets, data *memory.Buffer) {
	ends, out := make([]Offset, len(refs)+1), []byte{}
	for i, ref := range refs {
		if !nulls.has(i) {
			source := arrays[ref.Array].Data()
			if at := vector.View[Offset](source.Buffers()[1].Bytes())[source.Offset()+int(ref.Row):]; at[1] > at[0] {
				out = append(out, source.Buffers()[2].Bytes()[at[0]:at[1]]...)
			}
		}
		ends[i+1] = Offset(len(out))
	}
	return memory.NewBufferBytes(vector.Bytes(ends)), memory.NewBufferBytes(out)
}

// gatherRuns serves every other type by joining slices.
func gatherRuns(t arrow.DataType, arrays []arrow.Array, refs []Ref) (arrow.Array, error) {
	var runs []arrow.Array
	for len(refs) > 0 {
		first, n := refs[0], 1
		for n < len(refs) && refs[n].Array == first.Array && (first == Null || refs[n].Row == first.Row+int32(n)) {
			n++
		}
		if first == Null {
			runs = append(runs, Nulls(t, n))
		} else {
			runs = append(runs, array.NewSlice(arrays[first.Array], int64(first.Row), int64(first.Row)+int64(n)))
		}
		refs = refs[n:]
	}
	if len(runs) == 0 {
		return Nulls(t, 0), nil
	}
	return array.Concatenate(runs, Allocator)
}

// Nulls returns n NULLs of type t.
func Nulls(t arrow.DataType, n int) arrow.Array {
	b := array.NewBuilder(Allocator, t)
	b.AppendNulls(n)
	return b.NewArray()
}

// Numbers wraps values as an array of type t, with NULL where valid, unless nil, is false.
func Numbers[T vector.Number](t arrow.DataType, values []T, valid []bool) arrow.Array {
	nulls := nullMask{rows: len(values)}
	for i, ok := range valid {
		if !ok {
			nulls.set(i)
		}
	}
	buffers := []*memory.Buffer{nulls.buffer(), memory.NewBufferBytes(vector.Bytes(values))}
	return array.MakeFromData(array.NewData(t, len(values), buffers, nil, nulls.count, 0))
}

// nullMask builds a validity bitmap, which exists only once there is a NULL.
type nullMask struct {
	rows, count int
	valid       []byte
}

func (m *nullMask) set(i int) {
	if m.valid == nil {
		m.valid = bytes.Repeat([]byte{0xff}, (m.rows+7)/8)
	}
	bitutil.ClearBit(m.valid, i)
	m.count++
}

func (m *nullMask) has(i int) bool { return m.valid != nil && bitutil.BitIsNotSet(m.valid, i) }

func (m *nullMask) buffer() *memory.Buffer {
	if m.valid == nil {
		return nil
	}
	return memory.NewBufferBytes(m.valid)
}

// FloatList builds a canonical list column from offsets, raw values and the places of the NULLs among each.
func FloatList(t arrow.DataType, offsets []int32, values []byte, nullRows, nullValues []int) arrow.Array {
	build := func(t arrow.DataType, n int, content []byte, nullAt []int, children ...arrow.ArrayData) arrow.ArrayData {
		nulls := nullMask{rows: n}
		for _, i := range nullAt {
			nulls.set(i)
		}
		return array.NewData(t, n, []*memory.Buffer{nulls.buffer(), memory.NewBufferBytes(content)}, children, nulls.count, 0)
	}
	rows := len(offsets) - 1
	elements := build(t.(*arrow.ListType).Elem(), int(offsets[rows]), values, nullValues)
	return array.MakeFromData(build(t, rows, vector.Bytes(offsets), nullRows, elements))
}
