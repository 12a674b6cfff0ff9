package adjoin

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/adjoindb/adjoin/internal/columns"
	"github.com/adjoindb/adjoin/internal/join"
	"github.com/adjoindb/adjoin/internal/search"
	"github.com/adjoindb/adjoin/internal/source"
	"github.com/adjoindb/adjoin/internal/table"
	"github.com/adjoindb/adjoin/internal/work"
)

// Snapshot is one version of a table. It never changes, is safe for concurrent use, and needs no closing.
type Snapshot struct {
	env  work.Env
	snap *table.Snapshot
	// origin identifies the files that the rows were copied from, if they were.
	origin   string
	recent   search.Recent
	recorder join.Recorder
}

func (s *Snapshot) unwrap() source.Source {
	return source.Func(func(context.Context, work.Env) (table.Input, error) {
		return table.Input{Snapshot: s.snap}, nil
	})
}

// Schema returns the table's columns.
func (s *Snapshot) Schema() *arrow.Schema { return s.snap.Schema }

// Info describes a version.
type Info struct {
	// Version counts from 1, and is 0 for rows that are not a stored table.
	Version   uint64 `json:"version"`
	Rows      int64  `json:"rows"`
	Fragments int    `json:"fragments"`
	// Bytes is the size of the fragments, those left in place included.
	Bytes int64 `json:"bytes"`
	// InPlace lists the files that are read where their owner keeps them.
	InPlace []string     `json:"in_place,omitempty"`
	Columns []ColumnInfo `json:"columns"`
	Indexes []IndexInfo  `json:"indexes"`
	// TableID tells apart tables that were at one path in turn. It is empty for rows that are not a stored table.
	TableID string `json:"table_id,omitempty"`
}

// ColumnInfo describes a column.
type ColumnInfo struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// Dimension is the length of the column's vectors, or 0 if it has none.
	Dimension int `json:"dimension,omitempty"`
}

// IndexInfo describes an index.
type IndexInfo struct {
	Column     string `json:"column"`
	Metric     Metric `json:"metric"`
	Kind       string `json:"kind"`
	Bits       int    `json:"bits"`
	Lean       bool   `json:"lean"`
	Partitions int    `json:"partitions"`
	Segments   int    `json:"segments"`
	Bytes      int64  `json:"bytes"`
	// UnindexedRows were added after it was built, and are scanned by every search.
	UnindexedRows int64 `json:"unindexed_rows"`
}

// Info describes the version. It reads nothing.
func (s *Snapshot) Info() Info {
	snap := s.snap
	info := Info{Version: snap.Version, Rows: snap.Rows(), Fragments: len(snap.Fragments), Indexes: []IndexInfo{}}
	if snap.Stored() {
		info.TableID = snap.TableID
	}
	for _, fragment := range snap.Fragments {
		info.Bytes += fragment.Size
		if fragment.InPlace {
			info.InPlace = append(info.InPlace, fragment.Name)
		}
	}
	for _, field := range snap.Schema.Fields() {
		info.Columns = append(info.Columns, ColumnInfo{
			Name:      field.Name,
			Type:      columns.TypeName(field.Type),
			Dimension: max(snap.Dimensions[field.Name], 0),
		})
	}
	for _, stored := range snap.Indexes {
		bytes := stored.Model.Size
		for _, segment := range stored.Segments {
			bytes += segment.Size
		}
		if stored.Links != nil {
			bytes += stored.Links.Size
		}
		info.Indexes = append(info.Indexes, IndexInfo{
			Column:        stored.Column,
			Metric:        Metric(stored.Metric),
			Kind:          stored.Kind,
			Bits:          stored.Bits,
			Lean:          stored.Lean,
			Partitions:    stored.PartitionCount,
			Segments:      len(stored.Segments),
			Bytes:         bytes,
			UnindexedRows: snap.RowsFrom(stored.EndID()),
		})
	}
	return info
}
