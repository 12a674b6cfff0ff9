package formats

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/adjoindb/adjoin/internal/columns"
	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/store"
)

const (
	chunkBytes = 16 << 20
	chunkRows  = 1 << 15
	readBuffer = 1 << 20
)

// ReadAt fills p from a file.
type ReadAt func(ctx context.Context, p []byte, offset int64) error

// Chunk is the unit of decoding: consecutive rows of one row group, few enough to hold in memory.
type Chunk struct {
	RowGroup int
	// First is the place of its first row in the file.
	First int64
	Rows  int
}

// Parquet is a file's footer. It is safe for concurrent use.
type Parquet struct {
	Schema *arrow.Schema
	Rows   int64
	Chunks []Chunk

	name     string
	size     int64
	footer   *metadata.FileMetaData
	manifest *pqarrow.SchemaManifest
}

// source adapts a ReadAt for the Parquet library, and remembers its error, which the library may reword.
type source struct {
	ctx  context.Context
	read ReadAt
	err  error
	// held has the bytes from heldAt on.
	held   []byte
	heldAt int64
}

// hold reads a range at once, for reads within it that are in no order.
func (s *source) hold(r store.Range) {
	held := make([]byte, r.Length)
	if _, err := s.ReadAt(held, r.Offset); err == nil {
		s.held, s.heldAt = held, r.Offset
	}
}

func (s *source) ReadAt(p []byte, offset int64) (int, error) {
	if at := offset - s.heldAt; at >= 0 && at+int64(len(p)) <= int64(len(s.held)) {
		return copy(p, s.held[at:]), nil
	}
	if s.err == nil {
		s.err = s.read(s.ctx, p, offset)
	}
	if s.err != nil {
		return 0, s.err
	}
	return len(p), nil
}

// decode runs f, and blames the file for any failure that is not the source's.
func (s *source) decode(problem string, f func() error) error {
	err := fault.Guard(f)
	if s.err != nil {
		return s.err
	}
	if err != nil {
		return fault.New(fault.ErrInput, "%s: %w", problem, err)
	}
	return nil
}

func (p *Parquet) reader(src *source) (*pqarrow.FileReader, error) {
	properties := parquet.NewReaderProperties(columns.Allocator)
	properties.BufferedStreamEnabled, properties.BufferSize = true, readBuffer
	raw, err := file.NewParquetReader(io.NewSectionReader(src, 0, p.size), file.WithReadProps(properties), file.WithMetadata(p.footer))
	if err != nil {
		return nil, err
	}
	reader, err := pqarrow.NewFileReader(raw, pqarrow.ArrowReadProperties{BatchSize: chunkRows}, columns.Allocator)
	if err != nil {
		return nil, err
	}
	// The library cannot read a duration, and would read JSON as bytes.
	for _, field := range reader.Manifest.Fields {
		switch id := field.Field.Type.ID(); {
		case id == arrow.DURATION:
			field.Field.Type = arrow.PrimitiveTypes.Int64
		case len(field.Children) == 0 && raw.MetaData().Schema.Column(field.ColIndex).LogicalType().Equals(schema.JSONLogicalType{}):
			field.Field.Type = arrow.BinaryTypes.String
		}
	}
	return reader, nil
}

// OpenParquet reads the footer of a file. Its name is for messages.
func OpenParquet(ctx context.Context, name string, size int64, read ReadAt) (*Parquet, error) {
	p, src := &Parquet{name: name, size: size}, &source{ctx: ctx, read: read}
	return p, src.decode(name+" is truncated or is not valid Parquet", func() error {
		reader, err := p.reader(src)
		if err != nil {
			return err
		}
		p.footer, p.manifest = reader.ParquetReader().MetaData(), reader.Manifest
		fields := make([]arrow.Field, len(p.manifest.Fields))
		for i, field := range p.manifest.Fields {
			fields[i] = *field.Field
		}
		if p.Schema, err = columns.Canonical(arrow.NewSchema(fields, nil)); err != nil {
			return err
		}
		return p.divide()
	})
}

func (p *Parquet) divide() error {
	const mostRowsAGroup = 1 << 32
	for index, group := range p.footer.RowGroups {
		if group.NumRows < 0 || group.NumRows > mostRowsAGroup {
			return errors.New("a row group has an impossible row count")
		}
		if len(group.Columns) != p.footer.Schema.NumColumns() {
			return errors.New("a row group has other columns than the schema")
		}
		var decoded int64
		for _, column := range group.Columns {
			decoded += max(column.MetaData.TotalUncompressedSize, 2*column.MetaData.NumValues)
			if sizes := column.MetaData.SizeStatistics; sizes != nil { // strings that a dictionary has shrunk
				decoded += max(0, sizes.GetUnencodedByteArrayDataBytes()-column.MetaData.TotalUncompressedSize)
			}
		}
		step := min(chunkRows, max(1, chunkBytes*group.NumRows/max(decoded, 1)))
		for row := int64(0); row < group.NumRows; row += step {
			p.Chunks = append(p.Chunks, Chunk{index, p.Rows + row, int(min(step, group.NumRows-row))})
		}
		p.Rows += group.NumRows
	}
	return nil
}

// Cursor decodes one column. Reading chunks in order is cheapest, as a row group decodes only from its start.
type Cursor struct {
	file   *Parquet
	field  int
	source *source
	reader *pqarrow.FileReader
	// next decodes the rows that follow, which start at chunk.
	next  func(rows int) (arrow.Array, error)
	chunk int
}

// Cursor starts reading a column that the file has.
func (p *Parquet) Cursor(ctx context.Context, column string, read ReadAt) *Cursor {
	return &Cursor{file: p, field: p.Schema.FieldIndices(column)[0], source: &source{ctx: ctx, read: read}}
}

// Read decodes a chunk.
func (c *Cursor) Read(chunk int) (decoded arrow.Array, err error) {
	chunks := c.file.Chunks
	problem := fmt.Sprintf("column %q of %s is not valid or not supported", c.file.Schema.Field(c.field).Name, c.file.name)
	err = c.source.decode(problem, func() error {
		group := chunks[chunk].RowGroup
		if c.next == nil || chunk < c.chunk || chunks[c.chunk-1].RowGroup != group {
			if err := c.open(group); err != nil {
				return err
			}
			for c.chunk = chunk; c.chunk > 0 && chunks[c.chunk-1].RowGroup == group; {
				c.chunk--
			}
		}
		for ; c.chunk <= chunk; c.chunk++ {
			if decoded, err = c.next(chunks[c.chunk].Rows); err != nil {
				return err
			}
			if decoded.Len() != chunks[c.chunk].Rows {
				return errors.New("a column has fewer rows than its row group")
			}
		}
		return nil
	})
	return decoded, err
}

func (c *Cursor) open(group int) (err error) {
	if c.reader == nil {
		if c.reader, err = c.file.reader(c.source); err != nil {
			return err
		}
	}
	leaves := leafColumns(&c.file.manifest.Fields[c.field])
	if extent := c.file.Extent(group, c.file.Schema.Field(c.field).Name); len(leaves) > 1 && extent.Length <= chunkBytes {
		c.source.hold(extent) // the library reads them side by side
	}
	if columns.IsFloatList(c.file.manifest.Fields[c.field].Field.Type) && c.file.hasFloatEncodings(group, leaves[0]) {
		pages, err := c.reader.ParquetReader().RowGroup(group).GetColumnPageReader(leaves[0])
		if err == nil {
			c.next = newListDecoder(c.file.Schema.Field(c.field).Type, c.file.footer.Schema.Column(leaves[0]), pages).next
		}
		return err
	}
	included := map[int]bool{}
	for _, leaf := range leaves {
		included[leaf] = true
	}
	column, err := c.reader.GetFieldReader(c.source.ctx, c.field, included, []int{group})
	c.next = func(rows int) (arrow.Array, error) {
		pieces, err := column.NextBatch(int64(rows))
		if err != nil {
			return nil, err
		}
		whole, err := array.Concatenate(pieces.Chunks(), columns.Allocator)
		if err != nil {
			return nil, err
		}
		return columns.Conform(whole)
	}
	return err
}

func (p *Parquet) hasFloatEncodings(group, leaf int) bool {
	for _, encoding := range p.footer.RowGroups[group].Columns[leaf].MetaData.Encodings {
		if !slices.Contains(floatEncodings, parquet.Encoding(encoding)) {
			return false
		}
	}
	return true
}

func leafColumns(field *pqarrow.SchemaField) (leaves []int) {
	if len(field.Children) == 0 {
		return []int{field.ColIndex}
	}
	for i := range field.Children {
		leaves = append(leaves, leafColumns(&field.Children[i])...)
	}
	return leaves
}
