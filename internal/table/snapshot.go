package table

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/ivf"
	"github.com/adjoindb/adjoin/internal/store"
)

// Snapshot is one version of a table. It is immutable and safe for concurrent use.
type Snapshot struct {
	*Manifest
	// Name says in messages which table this is.
	Name    string
	Schema  *arrow.Schema
	objects store.Objects
}

func newSnapshot(objects store.Objects, m *Manifest) (*Snapshot, error) {
	schema, err := m.arrowSchema()
	return &Snapshot{Manifest: m, Name: objects.URI(""), Schema: schema, objects: objects}, err
}

// Latest opens the newest version, and checks that the files that it left in place are as they were.
func Latest(ctx context.Context, st store.Store) (*Snapshot, error) {
	m, err := latestManifest(ctx, st)
	if err != nil {
		return nil, err
	}
	if m == nil {
		return nil, fault.New(fault.ErrNotFound, "%s is not a table", st.URI(""))
	}
	for _, fragment := range m.Fragments {
		if fragment.InPlace {
			found, err := store.Local("").Stat(ctx, fragment.Name)
			if err := store.Unchanged(fragment.Name, fragment.info(), found, err); err != nil {
				return nil, err
			}
		}
	}
	return newSnapshot(st, m)
}

// Stored reports whether the snapshot has a stored manifest, rather than standing for plain files or a stream.
func (s *Snapshot) Stored() bool { return s.Version > 0 }

// Rows counts the rows.
func (s *Snapshot) Rows() int64 { return s.RowsFrom(0) }

// RowsFrom counts the rows whose id is at least id.
func (s *Snapshot) RowsFrom(id uint64) (rows int64) {
	for _, fragment := range s.Fragments {
		if fragment.endID() > id {
			rows += int64(fragment.endID() - max(fragment.FirstID, id))
		}
	}
	return rows
}

// OpenIndex opens one of the snapshot's indexes, or finds it in the cache.
func (s *Snapshot) OpenIndex(ctx context.Context, index Index) (*ivf.Index, error) {
	key := store.Key{Object: s.objects.URI(index.Model.Name), Part: "index"}
	for _, segment := range index.Segments {
		key.Part += segment.Name
	}
	return store.Cached(ctx, key, func() (*ivf.Index, int64, error) {
		model, err := ivf.ReadModel(ctx, s.objects, index.Model)
		if err != nil {
			return nil, 0, err
		}
		opened, err := ivf.Open(ctx, s.objects, model, index.Segments)
		if err != nil {
			return nil, 0, err
		}
		return opened, opened.Bytes(), nil
	})
}

// VectorColumn returns the vector column that name means or, where it is empty, the only one.
func (s *Snapshot) VectorColumn(name string) (string, error) {
	column, err := s.Dimensions.Choose(s.Schema, name, "--on")
	if err != nil {
		return "", fmt.Errorf("%s: %w", s.Name, err)
	}
	return column, nil
}
