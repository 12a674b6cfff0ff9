package columns

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/adjoindb/adjoin/internal/fault"
)

// Stream is rows that can be read once, in a canonical schema. Its batches stay valid.
type Stream struct {
	// Name says in messages where the rows come from.
	Name   string
	Schema *arrow.Schema
	// Rows is how many there are, or 0 if that is unknown.
	Rows    int64
	Batches iter.Seq2[arrow.RecordBatch, error]
}

// FromReader streams copies of a reader's batches. It does not release the reader.
func FromReader(name string, reader array.RecordReader) (Stream, error) {
	return fromReader(name, reader, copyArray)
}

// Adopt is FromReader without the copies, for a reader that gets new memory from Allocator for each batch.
func Adopt(name string, reader array.RecordReader) (Stream, error) {
	return fromReader(name, reader, adoptArray)
}

func fromReader(name string, reader array.RecordReader, own func(arrow.Array) (arrow.Array, error)) (Stream, error) {
	schema, err := Canonical(reader.Schema())
	return Stream{Name: name, Schema: schema, Batches: func(yield func(arrow.RecordBatch, error) bool) {
		for reader.Next() {
			batch, err := ownBatch(schema, reader.RecordBatch(), own)
			if err != nil {
				err = fault.New(fault.ErrInput, "%s: %w", name, err)
			}
			if !yield(batch, err) || err != nil {
				return
			}
		}
		if err := reader.Err(); err != nil {
			yield(nil, fault.New(fault.ErrInput, "cannot read %s: %w", name, blameText(reader.Schema(), err)))
		}
	}}, err
}

// blameText names the columns that could have caused the IPC reader's complaint about offsets, which names none.
func blameText(schema *arrow.Schema, err error) error {
	var suspects []string
	for _, field := range schema.Fields() {
		if holdsText(field.Type) {
			suspects = append(suspects, strconv.Quote(field.Name))
		}
	}
	if len(suspects) == 0 || !strings.Contains(err.Error(), "offsets out of bounds of data buffer") {
		return err
	}
	return fmt.Errorf("column %s: its offsets lie outside its values", strings.Join(suspects, " or "))
}

func holdsText(t arrow.DataType) bool {
	if nested, ok := t.(arrow.NestedType); ok {
		return slices.ContainsFunc(nested.Fields(), func(f arrow.Field) bool { return holdsText(f.Type) })
	}
	return arrow.IsBaseBinary(t.ID()) || t.ID() == arrow.DICTIONARY || t.ID() == arrow.EXTENSION
}

// Overlap reads batches on the caller's goroutine while consume takes them on another. It waits for consume.
func Overlap(batches iter.Seq2[arrow.RecordBatch, error], consume func(iter.Seq2[arrow.RecordBatch, error]) error) (err error) {
	handed, done := make(chan arrow.RecordBatch, 1), make(chan struct{})
	var readErr error
	go func() {
		defer close(done)
		err = fault.Guard(func() error {
			return consume(func(yield func(arrow.RecordBatch, error) bool) {
				for batch := range handed {
					if !yield(batch, nil) {
						return
					}
				}
				if readErr != nil {
					yield(nil, readErr)
				}
			})
		})
	}()
	readErr = fault.Guard(func() error {
		for batch, err := range batches {
			if err != nil {
				return err
			}
			select {
			case handed <- batch:
			case <-done:
				return nil
			}
		}
		return nil
	})
	close(handed)
	<-done
	return err
}

// Arrange returns the batch's columns that schema names, in that order.
func Arrange(schema *arrow.Schema, batch arrow.RecordBatch) arrow.RecordBatch {
	arrays := make([]arrow.Array, schema.NumFields())
	for i := range arrays {
		arrays[i] = Of(batch, schema.Field(i).Name)
	}
	return array.NewRecordBatch(schema, arrays, batch.NumRows())
}

// Of returns a column that the batch is known to have.
func Of(batch arrow.RecordBatch, name string) arrow.Array {
	return batch.Column(batch.Schema().FieldIndices(name)[0])
}
