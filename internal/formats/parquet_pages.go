package formats

import (
	"context"
	"errors"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/adjoindb/adjoin/internal/columns"
	"github.com/adjoindb/adjoin/internal/fault"
)

// Page is whole rows of one column that can be read and decoded alone.
type Page struct {
	// First is the place of its first row in the file.
	First int64
	Rows  int

	rowGroup     int
	offset, size int64
}

func (p *Parquet) leaf(column string) int {
	return leafColumns(&p.manifest.Fields[p.Schema.FieldIndices(column)[0]])[0]
}

// Pages lists the pages of a float-list column, or says why its rows cannot be read a few at a time.
func (p *Parquet) Pages(ctx context.Context, column string, read ReadAt) (pages []Page, err error) {
	src, leaf, obstacle := &source{ctx: ctx, read: read}, p.leaf(column), ""
	err = src.decode(p.name+" has a page index that is not valid", func() error {
		reader, err := p.reader(src)
		if err != nil {
			return err
		}
		first := int64(0)
		for g, group := range p.footer.RowGroups {
			switch chunk := group.Columns[leaf]; {
			case group.NumRows == 0:
				continue
			case !chunk.IsSetOffsetIndexOffset():
				obstacle = "it has no page index"
				return nil
			case chunk.MetaData.GetDictionaryPageOffset() > 0:
				obstacle = "it is dictionary-encoded"
				return nil
			}
			indexes, err := reader.ParquetReader().GetPageIndexReader().RowGroup(g)
			if err != nil {
				return err
			}
			index, err := indexes.GetOffsetIndex(leaf)
			if err != nil {
				return err
			}
			locations := index.GetPageLocations()
			for i, at := range locations {
				end := group.NumRows
				if i+1 < len(locations) {
					end = locations[i+1].FirstRowIndex
				}
				pages = append(pages, Page{first + at.FirstRowIndex, int(end - at.FirstRowIndex), g, at.Offset, int64(at.CompressedPageSize)})
			}
			first += group.NumRows
		}
		return nil
	})
	if obstacle != "" {
		return nil, fault.New(fault.ErrInput, "column %q of %s cannot be read row by row, as %s", column, p.name, obstacle)
	}
	return pages, err
}

var pageBuffers = sync.Pool{New: func() any { return memory.NewResizableBuffer(columns.Allocator) }}

// ReadPage decodes one of a column's Pages, with one read.
// The library deprecates the two constructors used here, but its other way reads the page index again for each page.
func (p *Parquet) ReadPage(ctx context.Context, column string, page Page, read ReadAt) (decoded arrow.Array, err error) {
	src, leaf := &source{ctx: ctx, read: read}, p.leaf(column)
	err = src.decode(p.name+" has a page that is not valid", func() error {
		chunk, err := p.footer.RowGroup(page.rowGroup).ColumnChunk(leaf)
		if err != nil {
			return err
		}
		stream, err := parquet.NewReaderProperties(columns.Allocator).GetStream(src, page.offset, page.size)
		if err != nil {
			return err
		}
		pager, err := file.NewPageReader(stream, chunk.NumValues(), chunk.Compression(), columns.Allocator, nil) //nolint:staticcheck // see above
		if err != nil {
			return err
		}
		values := file.NewColumnReader(p.footer.Schema.Column(leaf), &onePage{PageReader: pager}, columns.Allocator, &pageBuffers) //nolint:staticcheck // see above
		field := p.Schema.Field(p.Schema.FieldIndices(column)[0])
		if decoded, err = newListDecoder(field.Type, values).next(page.Rows); err == nil && decoded.Len() != page.Rows {
			return errors.New("it has fewer rows than the page index says")
		}
		return err
	})
	return decoded, err
}

// onePage ends a column after its first page.
type onePage struct {
	file.PageReader
	read bool
}

func (p *onePage) Next() bool {
	first := !p.read
	p.read = true
	return first && p.PageReader.Next()
}
