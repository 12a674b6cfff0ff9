package table

import (
	"context"
	"errors"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/adjoindb/adjoin/internal/columns"
	"github.com/adjoindb/adjoin/internal/store"
	"github.com/adjoindb/adjoin/internal/work"
)

// lostReply stores each manifest, and then reports a failure.
type lostReply struct{ store.Local }

func (s lostReply) PutIfAbsent(ctx context.Context, name string, data []byte) error {
	return errors.Join(s.Local.PutIfAbsent(ctx, name, data), errors.New("500"))
}

func TestAStoredManifestCountsDespiteAnError(t *testing.T) {
	schema := arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Int64}}, nil)
	stream := columns.Stream{Schema: schema, Batches: func(yield func(arrow.RecordBatch, error) bool) {
		yield(array.NewRecordBatch(schema, []arrow.Array{columns.Numbers(arrow.PrimitiveTypes.Int64, []int64{7}, nil)}, 1), nil)
	}}
	st := lostReply{store.Local(t.TempDir())}
	if _, err := Import(t.Context(), work.Env{}, st, Append, nil, stream); err != nil {
		t.Fatal(err)
	}
	if versions, files, err := Verify(t.Context(), work.Env{}, st); versions != 1 || files != 1 || err != nil {
		t.Fatalf("%d versions and %d files: %v", versions, files, err)
	}
}
