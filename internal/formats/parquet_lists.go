package formats

import (
	"bytes"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/adjoindb/adjoin/internal/columns"
	"github.com/adjoindb/adjoin/internal/vector"
)

// levelBatch is how many values are decoded at once: few enough to stay in the CPU's cache.
const levelBatch = 8 << 10

// listDecoder turns a float-list column into Arrow a run of values at a time, where pqarrow goes value by value.
type listDecoder struct {
	listType arrow.DataType
	width    int
	column   file.ColumnChunkReader
	// read decodes the next levels and returns their count and the bytes of the values present.
	read func(definitions, repetitions []int16) (int64, []byte, error)
	// present and slot are the definition levels of a value, and of a list entry that may be NULL.
	present, slot int16

	buffers                  [2][levelBatch]int16
	definitions, repetitions []int16 // not consumed yet
	values                   []byte
	length                   int // of the last row: the guess for the next
}

func newListDecoder(t arrow.DataType, column file.ColumnChunkReader) *listDecoder {
	d := &listDecoder{listType: t, column: column, width: t.(*arrow.ListType).Elem().(arrow.FixedWidthDataType).Bytes()}
	d.present = column.Descriptor().MaxDefinitionLevel()
	if d.slot = d.present; column.Descriptor().SchemaNode().RepetitionType() == parquet.Repetitions.Optional {
		d.slot--
	}
	switch column := column.(type) {
	case *file.Float32ColumnChunkReader:
		d.read = readValues(column.ReadBatchInPage, vector.Bytes)
	case *file.Float64ColumnChunkReader:
		d.read = readValues(column.ReadBatchInPage, vector.Bytes)
	case *file.FixedLenByteArrayColumnChunkReader:
		halves := make([]byte, 2*levelBatch)
		d.read = readValues(column.ReadBatchInPage, func(values []parquet.FixedLenByteArray) []byte {
			for i, value := range values {
				*(*[2]byte)(halves[2*i:]) = [2]byte(value)
			}
			return halves[:2*len(values)]
		})
	}
	return d
}

func readValues[T any](read func(int64, []T, []int16, []int16) (int64, int, error), asBytes func([]T) []byte) func([]int16, []int16) (int64, []byte, error) {
	values := make([]T, levelBatch)
	return func(definitions, repetitions []int16) (int64, []byte, error) {
		levels, n, err := read(levelBatch, values, definitions, repetitions)
		return levels, asBytes(values[:n]), err
	}
}

// fill reports whether there are levels to consume, decoding more if need be.
func (d *listDecoder) fill() (bool, error) {
	if len(d.definitions) > 0 {
		return true, nil
	}
	if !d.column.HasNext() {
		return false, d.column.Err()
	}
	n, values, err := d.read(d.buffers[0][:], d.buffers[1][:])
	d.definitions, d.repetitions, d.values = d.buffers[0][:n], d.buffers[1][:n], values
	return n > 0, err
}

// run returns how many levels from the current one are values of one row, given that the row may have room more.
func (d *listDecoder) run(room int) int {
	n := min(max(room, 1), len(d.definitions))
	if uniform(d.definitions[:n], d.present) && uniform(d.repetitions[1:n], 1) {
		return n
	}
	for n = 1; n < len(d.definitions) && d.definitions[n] == d.present && d.repetitions[n] == 1; {
		n++
	}
	return n
}

func uniform(levels []int16, level int16) bool {
	raw := arrow.Int16Traits.CastToBytes(levels)
	return len(levels) == 0 || levels[0] == level && bytes.Equal(raw[2:], raw[:len(raw)-2])
}

func (d *listDecoder) next(rows int) (arrow.Array, error) {
	var values []byte
	var nullRows, nullValues []int
	offsets, count := make([]int32, 0, rows+1), 0
	for {
		if more, err := d.fill(); err != nil {
			return nil, err
		} else if !more || d.repetitions[0] == 0 && len(offsets) == rows {
			return columns.FloatList(d.listType, append(offsets, int32(count)), values, nullRows, nullValues), nil
		}
		if d.repetitions[0] == 0 {
			if len(offsets) > 0 {
				d.length = count - int(offsets[len(offsets)-1])
			}
			if len(offsets) == 1 {
				values = slices.Grow(values, min((rows-1)*d.length*d.width, 4*chunkBytes))
			}
			offsets = append(offsets, int32(count))
		}
		levels := 1
		switch definition := d.definitions[0]; {
		case definition == d.present:
			levels = d.run(d.length - (count - int(offsets[len(offsets)-1])))
			values, d.values = append(values, d.values[:levels*d.width]...), d.values[levels*d.width:]
			count += levels
		case definition == d.slot:
			nullValues, values = append(nullValues, count), append(values, make([]byte, d.width)...)
			count++
		case definition < d.slot-1:
			nullRows = append(nullRows, len(offsets)-1)
		}
		d.definitions, d.repetitions = d.definitions[levels:], d.repetitions[levels:]
	}
}
