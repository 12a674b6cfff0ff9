package server

import (
	"bufio"
	"context"
	"encoding/json"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/adjoindb/adjoin"
	"github.com/adjoindb/adjoin/internal/columns"
)

// summary is the line that follows a complete Arrow stream.
type summary struct {
	Version uint64        `json:"version"`
	Rows    int64         `json:"rows"`
	Stats   *adjoin.Stats `json:"stats,omitempty"`
	Notices []string      `json:"notices"`
	mu      sync.Mutex
}

// sendArrow streams batches, of which there is at least one, and then the summary. Until the first batch
// nothing is sent, so that an early error still has its status; a later one finds the stream between messages.
func (x *exchange) sendArrow(batches iter.Seq2[arrow.RecordBatch, error], end *summary) error {
	out := bufio.NewWriterSize(x, bufferBytes)
	var stream *ipc.Writer
	for batch, err := range batches {
		if err != nil {
			return err
		}
		if stream == nil {
			x.Header().Set("Content-Type", arrowType)
			stream = ipc.NewWriter(out, ipc.WithSchema(batch.Schema()), ipc.WithAllocator(columns.Allocator))
		}
		if err := stream.Write(batch); err != nil {
			return err
		}
		if err := out.Flush(); err != nil {
			return err
		}
		if err := x.flush(); err != nil {
			return err
		}
		end.Rows += batch.NumRows()
	}
	if end.Notices == nil {
		end.Notices = []string{}
	}
	line, err := json.Marshal(end)
	if err != nil {
		return err
	}
	if err := stream.Close(); err != nil {
		return err
	}
	_, _ = out.Write(append(line, '\n')) // Flush reports its error
	return out.Flush()
}

// admitStream is admit for a join or a scan, which must call release.
func (s *Server) admitStream(x *exchange) (t *table, release func(), err error) {
	if t, err = s.admit(x); err != nil {
		return nil, nil, err
	}
	select {
	case s.streams <- struct{}{}:
		return t, func() { <-s.streams }, nil
	default:
		return nil, nil, overloaded("joins and scans")
	}
}

// noting returns the version as a snapshot whose notices go to one request's summary.
func (s *Server) noting(ctx context.Context, v *version) (*adjoin.Snapshot, *summary, error) {
	end := &summary{Version: v.info.Version}
	own, err := adjoin.OpenSource(ctx, v.Snapshot, append(slices.Clone(s.Options), adjoin.WithNotices(func(message string) {
		end.mu.Lock()
		defer end.mu.Unlock()
		end.Notices = append(end.Notices, message)
	}))...)
	if err != nil {
		return nil, nil, err
	}
	snap, err := own.Latest(ctx)
	return snap, end, err
}

func (s *Server) scan(x *exchange) error {
	t, release, err := s.admitStream(x)
	if err != nil {
		return err
	}
	defer release()
	r, err := s.readJSON(x, onScan)
	if err != nil {
		return err
	}
	return t.with(x, r.version, func(v *version) error {
		snap, end, err := s.noting(x.request.Context(), v)
		if err != nil {
			return err
		}
		return x.sendArrow(export(x.request.Context(), snap, adjoin.ExportOptions{Where: r.Where, Params: r.Params, Select: r.Select,
			AllowRows: r.AllowRows, BlockRows: r.BlockRows, Part: r.part, Parts: r.parts}), end)
	})
}

// export is Snapshot.Export, except that an empty selection gives batches without columns, which count the rows.
func export(ctx context.Context, snap *adjoin.Snapshot, options adjoin.ExportOptions) iter.Seq2[arrow.RecordBatch, error] {
	if options.Select == nil || len(options.Select) > 0 {
		return snap.Export(ctx, options)
	}
	options.Select = []string{"_rowid"} // or a user's column of that name, which counts them as well
	return func(yield func(arrow.RecordBatch, error) bool) {
		for batch, err := range snap.Export(ctx, options) {
			if err == nil {
				batch = columns.Arrange(arrow.NewSchema(nil, nil), batch)
			}
			if !yield(batch, err) {
				return
			}
		}
	}
}

func (s *Server) join(x *exchange) error {
	t, release, err := s.admitStream(x)
	if err != nil {
		return err
	}
	defer release()
	var r *request
	var rows *spool
	if strings.HasPrefix(x.request.Header.Get("Content-Type"), jsonType) {
		if x.request.URL.RawQuery != "" {
			return badOption("the options are in both the body and the URL")
		}
		r, err = s.readJSON(x, onJoin)
	} else if rows, err = s.spoolBody(x); err == nil {
		defer rows.close()
		r, err = s.arrowOptions(x, rows)
	}
	switch {
	case err != nil:
		return err
	case (rows == nil) == (r.leftTable == ""):
		return badOption("a join takes either an Arrow stream of left rows, or JSON with left_table")
	case rows != nil && (r.leftVersion != "" || r.leftWhere != ""):
		return badOption("left_version and left_where need left_table")
	}
	return t.with(x, r.version, func(v *version) error {
		ctx := x.request.Context()
		snap, end, err := s.noting(ctx, v)
		if err != nil {
			return err
		}
		left, err := s.leftSide(ctx, t, v, r, rows)
		if err != nil {
			return err
		}
		run := snap.Join
		if r.asSearch {
			run = snap.SearchAll
		}
		r.Stats = &adjoin.Stats{}
		end.Stats = r.Stats
		if err = x.sendArrow(run(ctx, left, r.JoinOptions), end); err == nil {
			t.observe(r.Stats)
		}
		return err
	})
}

// leftSide returns the rows that came with a join, or those of the table that it names.
func (s *Server) leftSide(ctx context.Context, right *table, v *version, r *request, rows *spool) (adjoin.Source, error) {
	if rows != nil {
		reader, err := s.openArrow(rows)
		if err != nil {
			return nil, err
		}
		return adjoin.Records(reader), nil
	}
	if r.leftTable != right.name || r.leftVersion != "" {
		t, err := s.table(r.leftTable)
		if err != nil {
			return nil, err
		}
		if v, err = t.at(ctx, r.leftVersion); err != nil {
			return nil, err
		}
	}
	if r.leftWhere != "" {
		return v.Where(r.leftWhere, r.Params), nil
	}
	return v.Snapshot, nil
}
