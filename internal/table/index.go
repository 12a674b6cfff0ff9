package table

import (
	"context"
	"slices"

	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/manifest"
	"github.com/adjoindb/adjoin/internal/store"
	"github.com/adjoindb/adjoin/internal/work"
)

// IndexStore returns where the files of a new index go. It refuses a snapshot that cannot be given one.
func (s *Snapshot) IndexStore() (store.Objects, error) {
	t, err := s.begin()
	if err != nil {
		return nil, err
	}
	return t.store, nil
}

// CommitIndex commits an index of the snapshot's rows, in place of any with the same column and metric. If it updates
// an older index, that must still be there. It takes over the files that were written for it, and removes them unless
// the commit succeeded or may have.
func (s *Snapshot) CommitIndex(
	ctx context.Context, added manifest.Index, written []string, updated *manifest.Index,
) (*Snapshot, error) {
	t, err := s.begin()
	if err != nil {
		return nil, err
	}
	t.written = written
	defer t.abort(ctx)
	return t.commit(ctx, "index", func(next *manifest.Manifest) error {
		if err := t.sameEpoch(next); err != nil {
			return err
		}
		at := slices.IndexFunc(next.Indexes, func(old manifest.Index) bool {
			return old.Column == added.Column && old.Metric == added.Metric
		})
		if at >= 0 {
			if updated != nil && next.Indexes[at].Model != updated.Model {
				return fault.New(fault.ErrConflict, "the index of %s was replaced by another writer meanwhile", s.Name)
			}
			next.Indexes = slices.Delete(next.Indexes, at, at+1)
		}
		next.Indexes = append(next.Indexes, added)
		return nil
	})
}

// WatchedIndex is an open index, and a watch on its files.
type WatchedIndex struct {
	index.Index
	Files *store.Watch
}

// OpenIndex opens one of the snapshot's indexes, or finds it in the cache. One whose files were written to is opened
// again, so that what is read of them is checked again.
func (s *Snapshot) OpenIndex(ctx context.Context, stored manifest.Index) (WatchedIndex, error) {
	if held := s.prewarmed.Load(); held != nil && (*held)[stored.Model.Name].Index != nil {
		return (*held)[stored.Model.Name], nil
	}
	key := store.Key{Object: s.objects.URI(stored.Model.Name), Part: "index"}
	for _, segment := range stored.Segments {
		key.Part += segment.Name
	}
	load := func() (WatchedIndex, int64, error) { return s.loadIndex(ctx, stored) }
	opened, err := store.Cached(ctx, key, load)
	if err == nil && opened.Files.Changed() {
		store.Forget(func(object string) bool { return object == key.Object })
		return store.Cached(ctx, key, load)
	}
	return opened, err
}

// loadIndex also returns the bytes that the index takes in memory.
func (s *Snapshot) loadIndex(ctx context.Context, stored manifest.Index) (WatchedIndex, int64, error) {
	kind, err := index.KindOf(stored.Spec)
	if err != nil {
		return WatchedIndex{}, 0, err
	}
	var names []string
	for _, segment := range stored.Segments {
		names = append(names, segment.Name)
	}
	if stored.Links != nil {
		names = append(names, stored.Links.Name)
	}
	watch := store.NewWatch(s.objects, names)
	model := func() (index.Model, error) { return index.ReadModel(ctx, s.objects, kind, stored.Model) }
	opened, err := kind.Open(ctx, s.objects, model, stored.Segments)
	if err != nil {
		return WatchedIndex{}, 0, err
	}
	if linked, ok := opened.(index.Linked); ok && stored.Links != nil {
		linked.UseLinks(s.objects, *stored.Links)
	}
	return WatchedIndex{Index: opened, Files: watch}, opened.Info().HeapBytes, nil
}

// Prewarm loads all that every index needs to find candidates.
func (s *Snapshot) Prewarm(ctx context.Context, env work.Env) error {
	var loaded int64
	held := map[string]WatchedIndex{}
	for _, stored := range s.Indexes {
		if !stored.Built() {
			continue
		}
		opened, err := s.OpenIndex(ctx, stored)
		if err != nil {
			return err
		}
		bytes, err := opened.Prewarm(ctx)
		if err != nil {
			return err
		}
		loaded += bytes
		if stored.Links != nil && s.objects.Remote("") {
			held[stored.Model.Name] = opened
		}
	}
	s.prewarmed.Store(&held)
	if _, most := store.CacheBytes(); loaded > most && s.objects.Remote("") {
		env.Notice("the partitions of %s take %d MiB, and the cache holds %d: raise %s to keep them all",
			s.Name, loaded>>20, most>>20, fault.Option("memory"))
	}
	return nil
}

// IndexesAtHand reports whether they are on disk, or the user has had them loaded. It does not ask the cache, so that
// a plan may depend on it.
func (s *Snapshot) IndexesAtHand() bool { return !s.objects.Remote("") || s.prewarmed.Load() != nil }

// verifyIndexFile reads one of an index's files whole, and checks its checksums.
func verifyIndexFile(ctx context.Context, st store.Store, file manifest.File) error {
	kind, err := index.KindOf(file.Index.Spec)
	if err != nil {
		return err
	}
	if file.Segment != nil {
		return kind.VerifySegment(ctx, st, *file.Segment)
	}
	if file.Links != nil {
		pieces, err := file.Links.Pieces(ctx, st)
		if err != nil {
			return err
		}
		return pieces.ReadAll(ctx)
	}
	_, err = index.ReadModel(ctx, st, kind, *file.Model)
	return err
}
