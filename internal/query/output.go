package query

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/adjoindb/adjoin/internal/columns"
	"github.com/adjoindb/adjoin/internal/table"
	"github.com/adjoindb/adjoin/internal/topk"
	"github.com/adjoindb/adjoin/internal/work"
)

// pairs is rows of a result before their columns are fetched.
type pairs struct {
	// runs divides the rows by query.
	runs      []run
	ids       []uint64 // table.NoRow where the left row is unmatched
	distances []float32
}

// run is consecutive hits of one query, from the given rank on.
type run struct {
	left       columns.Ref
	query      int64
	rank, rows int
}

func (p *pairs) add(left columns.Ref, query int64, rank int, hits []topk.Hit) {
	p.runs = append(p.runs, run{left, query, rank, len(hits)})
	for _, hit := range hits {
		p.ids, p.distances = append(p.ids, hit.RowID), append(p.distances, hit.Distance)
	}
}

// expand returns a value for each row, given its run and its place in that.
func expand[T any](p pairs, value func(r *run, i int) T) []T {
	values := make([]T, 0, len(p.ids))
	for r := range p.runs {
		for i := range p.runs[r].rows {
			values = append(values, value(&p.runs[r], i))
		}
	}
	return values
}

// assemble fetches the columns of pairs, whose left refs are into the given batches.
func (s *Searcher) assemble(ctx context.Context, l *layout, schema *arrow.Schema, left []arrow.RecordBatch, p pairs) (arrow.RecordBatch, error) {
	defer timed(&s.stats.Seconds.Take)()
	right, err := s.snap.Take(s.counting(ctx), s.env, l.names(fromRight), p.ids)
	if err != nil {
		return nil, err
	}
	var matched []bool
	if slices.Contains(p.ids, table.NoRow) {
		for _, id := range p.ids {
			matched = append(matched, id != table.NoRow)
		}
	}
	var refs []columns.Ref
	if len(l.names(fromLeft)) > 0 {
		refs = expand(p, func(r *run, _ int) columns.Ref { return r.left })
	}
	arrays := make([]arrow.Array, len(l.columns))
	for i, column := range l.columns {
		switch column.origin {
		case fromLeft:
			pieces := make([]arrow.Array, len(left))
			for b, batch := range left {
				pieces[b] = columns.Of(batch, column.Name)
			}
			if arrays[i], err = columns.Gather(column.Type, pieces, refs); err != nil {
				return nil, err
			}
		case fromRight:
			arrays[i], right = right[0], right[1:]
		case fromQuery:
			arrays[i] = columns.Numbers(column.Type, expand(p, func(r *run, _ int) int64 { return r.query }), nil)
		case fromRowID:
			arrays[i] = columns.Numbers(column.Type, p.ids, matched)
		case fromRank:
			arrays[i] = columns.Numbers(column.Type, expand(p, func(r *run, i int) int64 { return int64(r.rank + i) }), matched)
		case fromDistance:
			arrays[i] = columns.Numbers(column.Type, p.distances, matched)
		}
	}
	return array.NewRecordBatch(schema, arrays, int64(len(p.ids))), nil
}

// Record returns the hits of a Search as rows with the selected columns.
func (s *Searcher) Record(ctx context.Context, selected []string, results [][]topk.Hit) (arrow.RecordBatch, error) {
	l, err := s.searchLayout(selected)
	if err != nil {
		return nil, err
	}
	rows := 0
	for _, hits := range results {
		rows += len(hits)
	}
	p := pairs{make([]run, 0, len(results)), make([]uint64, 0, rows), make([]float32, 0, rows)}
	for query, hits := range results {
		p.add(columns.Null, int64(query), 1, hits)
	}
	return s.assemble(ctx, l, l.schema(s.env.Notice), nil, p)
}

func (j *joiner) writeBatch(ctx context.Context, batch leftBatch, results [][]topk.Hit) error {
	refs := make([]columns.Ref, 0, batch.rows)
	for b, record := range batch.records {
		for row := range int32(record.NumRows()) {
			refs = append(refs, columns.Ref{Array: int32(b), Row: row})
		}
	}
	var p pairs
	for i, hits := range results {
		if len(hits) == 0 && j.KeepUnmatched {
			hits = []topk.Hit{{RowID: table.NoRow}}
		}
		for done := 0; done < len(hits); {
			n := min(len(hits)-done, j.outputRows-len(p.ids))
			p.add(refs[i], batch.first+int64(i), done+1, hits[done:done+n])
			if done += n; len(p.ids) == j.outputRows {
				if err := j.write(ctx, batch.records, p); err != nil {
					return err
				}
				p = pairs{}
			}
		}
	}
	if len(p.ids) == 0 {
		return nil
	}
	return j.write(ctx, batch.records, p)
}

func (j *joiner) write(ctx context.Context, left []arrow.RecordBatch, p pairs) error {
	batch, err := j.assemble(ctx, j.layout, j.schema, left, p)
	if err != nil {
		return err
	}
	const mostBytes = 64 << 20
	bytes := 64*batch.NumRows() + 1
	for _, column := range batch.Columns() {
		bytes += columns.Bytes(column)
	}
	j.outputRows = int(max(1, min(4*int64(j.outputRows), 1<<24, batch.NumRows()*min(mostBytes, work.Memory()/16)/bytes)))
	defer timed(&j.stats.Seconds.Write)()
	j.stats.Rows += batch.NumRows()
	return j.emit(batch)
}
