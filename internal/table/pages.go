package table

import (
	"context"
	"fmt"
	"slices"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/adjoindb/adjoin/internal/columns"
	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/formats"
	"github.com/adjoindb/adjoin/internal/store"
	"github.com/adjoindb/adjoin/internal/vector"
	"github.com/adjoindb/adjoin/internal/work"
)

// pages lists a column's pages, or returns nil where it cannot be read by page.
func (f *fragmentFile) pages(ctx context.Context, column string) ([]formats.Page, error) {
	const pageBytes = 56
	return store.Cached(ctx, store.Key{Object: f.key, Part: "pages " + column}, func() ([]formats.Page, int64, error) {
		pages, err := f.Pages(ctx, column, f.blocks.feed(f.PageIndex(column), true, 1).readAt)
		return pages, int64(pageBytes * len(pages)), err
	})
}

func pageOf(pages []formats.Page, offset int64) int {
	return sort.Search(len(pages), func(p int) bool { return pages[p].First > offset }) - 1
}

// pageReader decodes some of a column's pages, in order. It plans its reads only once one has to be read.
type pageReader struct {
	file   *fragmentFile
	column string
	wanted []formats.Page
	// part names what the caller makes of the pages in the cache. It is empty where nothing is kept.
	part   string
	share  int
	reader *formats.PageReader
}

func (r *pageReader) key(i int) store.Key {
	return store.Key{Object: r.file.key, Part: r.part, Index: r.wanted[i].First}
}

func (r *pageReader) read(ctx context.Context, i int) (arrow.Array, error) {
	if r.reader == nil {
		var expected []store.Range
		for j := i; j < len(r.wanted); j++ {
			if r.part == "" || !store.Has(r.key(j)) {
				expected = append(expected, r.wanted[j].Dictionary, r.wanted[j].Data)
			}
		}
		r.reader = r.file.PageReader(r.column, r.file.blocks.feed(expected, r.part != "", r.share).readAt)
	}
	return r.reader.Read(ctx, r.wanted[i])
}

// checkLean refuses a table whose vectors cannot be taken singly.
func (s *Snapshot) checkLean(ctx context.Context, column string) error {
	if s.NextRowID >= 1<<32 {
		return fault.New(fault.ErrInput, "a lean index needs row ids below 2^32")
	}
	return store.Each(ctx, s.Remote(), len(s.Fragments), func(f int) error {
		_, _, err := s.vectorPages(ctx, s.Fragments[f], column)
		return err
	})
}

func (s *Snapshot) vectorPages(ctx context.Context, fragment Fragment, column string) (*fragmentFile, []formats.Page, error) {
	file, err := openFragment(ctx, s.objects, fragment)
	if err != nil || fragment.Rows == 0 {
		return nil, nil, err
	}
	pages, err := file.pages(ctx, column)
	obstacle := "it has no page index"
	switch {
	case err != nil:
		return nil, nil, err
	case len(pages) > 0 && (fragment.TailOffset > 0 || !slices.ContainsFunc(pages, func(p formats.Page) bool { return p.Dictionary.Length > 0 })):
		return file, pages, nil
	case len(pages) > 0:
		obstacle = "it is dictionary-encoded"
	}
	return nil, nil, fault.New(fault.ErrInput, "a lean index takes single vectors from the table's files, but column %q of %s cannot be read row by row, as %s; import without --in-place",
		column, file.uri, obstacle)
}

// Vectors visits the rows with the given ascending ids, whose vectors must be usable. The values stay valid.
func (s *Snapshot) Vectors(ctx context.Context, env work.Env, column string, metric vector.Metric, ids []uint32, visit func(vector.Row)) error {
	for len(ids) > 0 {
		fragment := s.Fragments[s.fragmentOf(uint64(ids[0]))]
		file, pages, err := s.vectorPages(ctx, fragment, column)
		if err != nil {
			return err
		}
		reader := pageReader{file: file, column: column, part: fmt.Sprint("page ", metric, " ", column), share: env.Workers()}
		var ends []int // of each wanted page's ids
		for n, end := 0, int64(0); n < len(ids) && uint64(ids[n]) < fragment.EndID; n++ {
			if offset := file.offset(uint64(ids[n])); offset >= end {
				page := pages[pageOf(pages, offset)]
				reader.wanted, ends, end = append(reader.wanted, page), append(ends, 0), page.First+int64(page.Rows)
			}
			ends[len(ends)-1] = n + 1
		}
		done := 0
		for i, end := range ends {
			rows, err := reader.vectors(ctx, i, metric, s.Dimensions[column])
			if err != nil {
				return err
			}
			for ; done < end; done++ {
				row := rows[file.offset(uint64(ids[done]))-reader.wanted[i].First]
				row.ID = uint64(ids[done])
				visit(row)
			}
		}
		ids = ids[done:]
	}
	return nil
}

func (r *pageReader) vectors(ctx context.Context, i int, metric vector.Metric, dim int) ([]vector.Row, error) {
	return store.Cached(ctx, r.key(i), func() ([]vector.Row, int64, error) {
		decoded, err := r.read(ctx, i)
		if err != nil {
			return nil, 0, err
		}
		rows := make([]vector.Row, decoded.Len())
		for i, values := range columns.Floats(decoded) {
			rows[i], _ = metric.Row(0, values)
		}
		return rows, int64(len(rows) * (rowBytes + 4*dim)), nil
	})
}
