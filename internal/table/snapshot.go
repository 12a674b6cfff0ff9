package table

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/manifest"
	"github.com/adjoindb/adjoin/internal/store"
)

// Snapshot is one version of a table. It is immutable, but for Prewarm, and safe for concurrent use.
type Snapshot struct {
	*manifest.Manifest
	// Name says in messages which table this is.
	Name   string
	Schema *arrow.Schema
	// objects holds the table's own files. It is a store.Store for a stored table, and scratch space for any other.
	objects store.Objects
	// live is the rows that are not deleted.
	live *Domain
	// prewarmed is set by Prewarm. It has the remote indexes with links, by their models' names, whose copies on disk
	// must outlast the cache.
	prewarmed atomic.Pointer[map[string]WatchedIndex]
}

// Latest opens the newest version. A right guess at its number saves a round trip; 0 is no guess.
func Latest(ctx context.Context, st store.Store, guess uint64) (*Snapshot, error) {
	m, err := requireLatest(ctx, st, guess)
	if err != nil {
		return nil, err
	}
	return open(ctx, st, m)
}

// open is newSnapshot that also checks the files left in place.
func open(ctx context.Context, st store.Store, m *manifest.Manifest) (*Snapshot, error) {
	var snap *Snapshot
	err := store.Together(ctx, st.Remote(""),
		func() error { return checkInPlace(ctx, m.Fragments) },
		func() (err error) {
			snap, err = newSnapshot(ctx, st, m, rowFiles{})
			return err
		},
	)
	if err != nil {
		return nil, err
	}
	return snap, nil
}

func newSnapshot(ctx context.Context, objects store.Objects, m *manifest.Manifest, files rowFiles) (*Snapshot, error) {
	schema, err := m.ArrowSchema()
	if err != nil {
		return nil, err
	}
	live, err := liveRows(ctx, objects, m, files)
	if err != nil {
		return nil, err
	}
	return &Snapshot{Manifest: m, Name: objects.URI(""), Schema: schema, objects: objects, live: live}, nil
}

// checkInPlace checks that those of some fragments that were left in place are as they were.
func checkInPlace(ctx context.Context, fragments []manifest.Fragment) error {
	return store.Each(ctx, anyRemoteInPlace(fragments), len(fragments), func(i int) error {
		fragment := fragments[i]
		if !fragment.InPlace {
			return nil
		}
		found, err := store.Anywhere.Stat(ctx, fragment.Name)
		return store.Unchanged(fragment.Name, fragment.Info(), found, err)
	})
}

// anyRemoteInPlace reports whether any fragment is a file left in place on a remote store.
func anyRemoteInPlace(fragments []manifest.Fragment) bool {
	return slices.ContainsFunc(fragments, func(f manifest.Fragment) bool {
		return f.InPlace && store.Anywhere.Remote(f.Name)
	})
}

// Remote reports whether reading the snapshot takes round trips.
func (s *Snapshot) Remote() bool { return s.objects.Remote("") || anyRemoteInPlace(s.Fragments) }

// mostFootersAhead is the most fragments for which LoadFooters reads them all, without knowing which are needed.
const mostFootersAhead = 32

// LoadFooters reads the footers of a remote table's fragments. Called beside other reads, it saves the first Take a
// round trip.
func (s *Snapshot) LoadFooters(ctx context.Context) error {
	if !s.Remote() || len(s.Fragments) > mostFootersAhead {
		return nil
	}
	_, err := s.openFragments(ctx, 0)
	return err
}

// Stored reports whether the snapshot has a stored manifest, rather than standing for plain files or a stream.
func (s *Snapshot) Stored() bool { return s.Version > 0 }

// Rows counts the rows.
func (s *Snapshot) Rows() int64 { return s.live.Rows }

// RowsFrom counts the rows whose id is at least id.
func (s *Snapshot) RowsFrom(id uint64) int64 { return s.live.Count(id, s.NextRowID) }

// Project returns the schema of the named columns, which the table has.
func (s *Snapshot) Project(names []string) *arrow.Schema {
	fields := make([]arrow.Field, len(names))
	for i, name := range names {
		fields[i] = s.Schema.Field(s.Schema.FieldIndices(name)[0])
	}
	return arrow.NewSchema(fields, nil)
}

// VectorColumn returns the vector column that name means or, where it is empty, the only one.
func (s *Snapshot) VectorColumn(name string) (string, error) {
	column, err := s.Dimensions.Choose(s.Schema, name, fault.Option("on"))
	if err != nil {
		return "", fmt.Errorf("%s: %w", s.Name, err)
	}
	return column, nil
}

// within returns a view that reads only some of the fragments.
func (s *Snapshot) within(fragments []manifest.Fragment) *Snapshot {
	view := &Snapshot{Manifest: s.Clone(), Name: s.Name, Schema: s.Schema, objects: s.objects, live: s.live}
	view.Fragments = fragments
	return view
}
