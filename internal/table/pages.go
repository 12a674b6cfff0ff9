package table

import (
	"context"
	"fmt"
	"sort"

	"github.com/adjoindb/adjoin/internal/columns"
	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/formats"
	"github.com/adjoindb/adjoin/internal/store"
	"github.com/adjoindb/adjoin/internal/vector"
)

// VectorReader takes single vectors from fragments, a page at a time. It serves one goroutine.
type VectorReader struct {
	snap   *Snapshot
	column string
	metric vector.Metric

	file  *fragmentFile
	pages []formats.Page
	part  string
}

// VectorReader starts reading a vector column.
func (s *Snapshot) VectorReader(column string, metric vector.Metric) *VectorReader {
	return &VectorReader{snap: s, column: column, metric: metric}
}

func (r *VectorReader) open(ctx context.Context, fragment Fragment) error {
	const pageBytes = 48
	file, err := openFragment(ctx, r.snap.objects, fragment)
	if err != nil {
		return err
	}
	r.pages, err = store.Cached(ctx, store.Key{Object: file.key, Part: "pages " + r.column}, func() ([]formats.Page, int64, error) {
		pages, err := file.Pages(ctx, r.column, file.read)
		return pages, int64(pageBytes * len(pages)), err
	})
	if err == nil {
		r.file, r.part = file, fmt.Sprint("page ", r.metric, " ", r.column)
	}
	return err
}

// checkLean refuses a table whose vectors cannot be taken singly.
func (s *Snapshot) checkLean(ctx context.Context, column string) error {
	if s.NextRowID >= 1<<32 {
		return fault.New(fault.ErrInput, "a lean index needs row ids below 2^32")
	}
	for _, fragment := range s.Fragments {
		if err := s.VectorReader(column, "").open(ctx, fragment); err != nil {
			return fmt.Errorf("a lean index takes single vectors from the table's files, but %w; import without --in-place", err)
		}
	}
	return nil
}

// Read visits the rows with the given ascending ids, whose vectors must be usable. The values stay valid.
func (r *VectorReader) Read(ctx context.Context, ids []uint32, visit func(vector.Row)) error {
	var page formats.Page
	var rows []vector.Row
	for _, id := range ids {
		if id := uint64(id); r.file == nil || id < r.file.Fragment.FirstID || id >= r.file.Fragment.EndID {
			if err := r.open(ctx, r.snap.Fragments[r.snap.fragmentOf(id)]); err != nil {
				return err
			}
			page = formats.Page{}
		}
		offset := r.file.offset(uint64(id))
		if offset >= page.First+int64(page.Rows) {
			page = r.pages[sort.Search(len(r.pages), func(p int) bool { return r.pages[p].First > offset })-1]
			var err error
			if rows, err = r.readPage(ctx, page); err != nil {
				return err
			}
		}
		row := rows[offset-page.First]
		row.ID = uint64(id)
		visit(row)
	}
	return nil
}

func (r *VectorReader) readPage(ctx context.Context, page formats.Page) ([]vector.Row, error) {
	return store.Cached(ctx, store.Key{Object: r.file.key, Part: r.part, Index: page.First}, func() ([]vector.Row, int64, error) {
		decoded, err := r.file.ReadPage(ctx, r.column, page, r.file.read)
		if err != nil {
			return nil, 0, err
		}
		rows := make([]vector.Row, page.Rows)
		for i, values := range columns.Floats(decoded) {
			rows[i], _ = r.metric.Row(0, values)
		}
		return rows, int64(page.Rows * (rowBytes + 4*r.snap.Dimensions[r.column])), nil
	})
}
