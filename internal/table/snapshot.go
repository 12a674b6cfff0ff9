package table

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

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
	live    *Domain
}

func newSnapshot(ctx context.Context, objects store.Objects, m *Manifest) (s *Snapshot, err error) {
	s = &Snapshot{Manifest: m, Name: objects.URI(""), objects: objects}
	if s.Schema, err = m.arrowSchema(); err == nil {
		s.live, err = liveRows(ctx, objects, m)
	}
	return s, err
}

// Latest opens the newest version.
func Latest(ctx context.Context, st store.Store) (*Snapshot, error) {
	m, err := existing(ctx, st)
	if err != nil {
		return nil, err
	}
	return open(ctx, st, m)
}

func open(ctx context.Context, st store.Store, m *Manifest) (*Snapshot, error) {
	if err := m.checkInPlace(ctx); err != nil {
		return nil, err
	}
	return newSnapshot(ctx, st, m)
}

// checkInPlace checks that the files that a version left in place are as they were.
func (m *Manifest) checkInPlace(ctx context.Context) error {
	for _, fragment := range m.Fragments {
		if fragment.InPlace {
			found, err := store.Local("").Stat(ctx, fragment.Name)
			if err := store.Unchanged(fragment.Name, fragment.info(), found, err); err != nil {
				return err
			}
		}
	}
	return nil
}

// Stored reports whether the snapshot has a stored manifest, rather than standing for plain files or a stream.
func (s *Snapshot) Stored() bool { return s.Version > 0 }

// Rows counts the rows.
func (s *Snapshot) Rows() int64 { return s.live.Rows }

// RowsFrom counts the rows whose id is at least id.
func (s *Snapshot) RowsFrom(id uint64) int64 { return s.live.Count(id, s.NextRowID) }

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

// within returns a view that reads only some of the fragments.
func (s *Snapshot) within(fragments []Fragment) *Snapshot {
	view := *s
	view.Manifest = s.clone()
	view.Fragments = fragments
	return &view
}
