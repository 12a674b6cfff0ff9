package store

import (
	"io/fs"
	"os"
	"sync/atomic"
	"time"
)

// watchInterval is the least time between two looks. A look takes about 4 µs a file, and a small search 25 µs.
const watchInterval = 2 * time.Millisecond

// Watch notices writes to files on disk. A mapped file needs that, since each of its pieces is checked only once.
// It is safe for concurrent use.
type Watch struct {
	paths  []string
	before []fs.FileInfo
	// The next look is due so many nanoseconds after start.
	start   time.Time
	due     atomic.Int64
	changed atomic.Bool
}

// NewWatch starts to watch those of some objects that are files on disk.
func NewWatch(objects Objects, names []string) *Watch {
	w := &Watch{start: time.Now()}
	if objects.Remote("") {
		return w
	}
	for _, name := range names {
		path := objects.URI(name)
		if info, err := os.Stat(path); err == nil {
			w.paths = append(w.paths, path)
			w.before = append(w.before, info)
		}
	}
	return w
}

// Changed reports whether, at the last look, a file had been written to or replaced since the start. One that was
// removed has not changed: its mapping stays as it was. A nil watch has no files.
func (w *Watch) Changed() bool {
	if w == nil {
		return false
	}
	if elapsed := time.Since(w.start); int64(elapsed) >= w.due.Load() {
		w.due.Store(int64(elapsed + watchInterval))
		if w.look() {
			w.changed.Store(true)
		}
	}
	return w.changed.Load()
}

func (w *Watch) look() (changed bool) {
	for i, before := range w.before {
		now, err := os.Stat(w.paths[i])
		if err != nil {
			continue
		}
		if !now.ModTime().Equal(before.ModTime()) || now.Size() != before.Size() || !os.SameFile(now, before) {
			return true
		}
	}
	return false
}
