package formats

import (
	"bytes"
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/adjoindb/adjoin/internal/columns"
	"github.com/adjoindb/adjoin/internal/fault"
)

// Layout sizes a Parquet file's parts.
type Layout struct{ pageBytes, groupBytes, groupRows int64 }

var (
	// FragmentLayout makes single rows cheap to take: a row group is one chunk.
	FragmentLayout = Layout{pageBytes: 64 << 10, groupBytes: chunkBytes / 2, groupRows: chunkRows}
	outputLayout   = Layout{pageBytes: 1 << 20, groupBytes: 64 << 20, groupRows: 1 << 20}
)

// ParquetWriter writes batches with statistics and a page index. Vectors are plain and uncompressed.
type ParquetWriter struct {
	file   *pqarrow.FileWriter
	layout Layout
	// rows and bytes measure the open row group.
	rows, bytes int64
}

// NewParquetWriter starts a file. Closing the writer leaves w open.
func NewParquetWriter(w io.Writer, schema *arrow.Schema, layout Layout) (*ParquetWriter, error) {
	properties := []parquet.WriterProperty{
		parquet.WithAllocator(columns.Allocator),
		parquet.WithCompression(compress.Codecs.Snappy),
		parquet.WithDataPageSize(layout.pageBytes),
		parquet.WithDictionaryPageSizeLimit(layout.pageBytes),
		parquet.WithPageIndexEnabled(true),
	}
	for name := range columns.NewDimensions(schema) {
		path := parquet.ColumnPath{name, "list", "element"}
		properties = append(properties, parquet.WithCompressionPath(path, compress.Codecs.Uncompressed),
			parquet.WithDictionaryPath(path, false), parquet.WithStatsPath(path, false))
	}
	for _, field := range schema.Fields() {
		if _, err := pqarrow.ToParquet(arrow.NewSchema([]arrow.Field{field}, nil), nil, pqarrow.DefaultWriterProps()); err != nil {
			return nil, fault.New(fault.ErrInput, "column %q, of type %s, cannot be stored as Parquet", field.Name, field.Type)
		}
	}
	writer := &ParquetWriter{layout: layout}
	return writer, fault.Guard(func() (err error) {
		writer.file, err = pqarrow.NewFileWriter(schema, struct{ io.Writer }{w}, parquet.NewWriterProperties(properties...),
			pqarrow.NewArrowWriterProperties(pqarrow.WithStoreSchema(), pqarrow.WithAllocator(columns.Allocator)))
		return err
	})
}

// Write implements Writer.
func (w *ParquetWriter) Write(batch arrow.RecordBatch) error {
	// The library ends a page only after a write or 1,024 values, so long texts are written a page at a time.
	rowBytes, pageRows := int64(1), batch.NumRows()
	for _, column := range batch.Columns() {
		bytes := columns.Bytes(column) / max(1, batch.NumRows())
		if rowBytes += bytes; arrow.IsBaseBinary(column.DataType().ID()) {
			pageRows = min(pageRows, w.layout.pageBytes/max(bytes, 1)+1)
		}
	}
	return fault.Guard(func() error {
		for start := int64(0); start < batch.NumRows(); {
			if w.rows == w.layout.groupRows || w.bytes >= w.layout.groupBytes {
				if err := w.file.NewBufferedRowGroupChecked(); err != nil {
					return err
				}
				w.rows, w.bytes = 0, 0
			}
			n := min(batch.NumRows()-start, pageRows, w.layout.groupRows-w.rows, (w.layout.groupBytes-w.bytes)/rowBytes+1)
			if err := w.file.WriteBuffered(batch.NewSlice(start, start+n)); err != nil {
				return err
			}
			start, w.rows, w.bytes = start+n, w.rows+n, w.bytes+n*rowBytes
		}
		return nil
	})
}

// Close implements Writer.
func (w *ParquetWriter) Close() error { return fault.Guard(w.file.Close) }

// Stored returns the schema as it reads back from Parquet, which lacks a few Arrow types.
func Stored(ctx context.Context, schema *arrow.Schema) (*arrow.Schema, error) {
	var empty bytes.Buffer
	w, err := NewParquetWriter(&empty, schema, FragmentLayout)
	if err == nil {
		err = w.Close()
	}
	if err != nil {
		return nil, err
	}
	p, err := OpenParquet(ctx, "the schema", int64(empty.Len()), func(_ context.Context, p []byte, offset int64) error {
		copy(p, empty.Bytes()[offset:])
		return nil
	})
	return p.Schema, err
}
