package query

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/adjoindb/adjoin/internal/columns"
	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/table"
	"github.com/adjoindb/adjoin/internal/work"
)

// Export passes the selected columns of a domain's rows to emit in order of id, in at least one batch.
// Nil selects them all, and _rowid may be among them.
func Export(ctx context.Context, env work.Env, snap *table.Snapshot, domain *table.Domain, selected []string, emit func(arrow.RecordBatch) error) error {
	l := &layout{taken: columns.Names(snap.Schema)}
	if err := l.choose(side{fromRight, snap.Name, snap.Schema, nil}, selected); err != nil {
		return err
	}
	if len(l.columns) == 0 || slices.ContainsFunc(l.columns, func(c outputColumn) bool { return c.origin != fromRight && c.origin != fromRowID }) {
		return fault.New(fault.ErrOption, "an export selects at least one of the table's columns or _rowid, and nothing else")
	}
	schema, names, nextID := l.schema(env.Notice), l.names(fromRight), uint64(0)
	if len(names) == 0 {
		names = l.taken[:1] // some column has to count the rows
	}
	write := func(rows int, column func(outputColumn) arrow.Array) error {
		arrays := make([]arrow.Array, len(l.columns))
		for i, c := range l.columns {
			arrays[i] = column(c)
		}
		return emit(array.NewRecordBatch(schema, arrays, int64(rows)))
	}
	progress := env.Stage("export", domain.Rows)
	for batch, err := range snap.Scan(ctx, env, names, domain).Batches {
		if err != nil {
			return err
		}
		ids := domain.Next(&nextID, int(batch.NumRows()))
		err := write(len(ids), func(c outputColumn) arrow.Array {
			if c.origin == fromRowID {
				return columns.Numbers(c.Type, ids, nil)
			}
			return columns.Of(batch, c.Name)
		})
		if err != nil {
			return err
		}
		progress(len(ids))
	}
	if domain.Rows > 0 {
		return nil
	}
	return write(0, func(c outputColumn) arrow.Array { return columns.Nulls(c.Type, 0) })
}
