package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/adjoindb/adjoin/internal/fault"
)

// Local is a folder on disk. The empty one takes names as paths.
type Local string

// URI implements Objects.
func (l Local) URI(name string) string { return filepath.Join(string(l), filepath.FromSlash(name)) }

// Remote implements Objects.
func (Local) Remote(string) bool { return false }

func fileInfo(name string, info fs.FileInfo) Info {
	return Info{Name: name, Size: info.Size(), Tag: strconv.FormatInt(info.ModTime().UnixNano(), 10), Modified: info.ModTime()}
}

// Stat implements Store.
func (l Local) Stat(ctx context.Context, name string) (Info, error) {
	count(ctx, 1, 0, 0)
	info, err := os.Stat(l.URI(name))
	if err != nil {
		return Info{}, err
	}
	return fileInfo(name, info), nil
}

// Get implements Store.
func (l Local) Get(ctx context.Context, name string) ([]byte, error) {
	data, err := os.ReadFile(l.URI(name))
	count(ctx, 1, int64(len(data)), 0)
	return data, err
}

// Unchanged turns a Stat of an object into an error if it is not the object that was recorded.
func Unchanged(uri string, recorded, found Info, statErr error) error {
	switch {
	case errors.Is(statErr, fs.ErrNotExist):
		return fault.New(fault.ErrDamaged, "%s is part of the table, but is gone", uri)
	case statErr != nil:
		return statErr
	case found.Size != recorded.Size:
		return fault.New(fault.ErrDamaged, "%s has changed: it had %d bytes and now has %d", uri, recorded.Size, found.Size)
	case recorded.Tag != "" && found.Tag != recorded.Tag:
		return fault.New(fault.ErrDamaged, "%s has changed since it was recorded: put the old file back, or start afresh from the files with import --mode overwrite", uri)
	}
	return nil
}

// use opens the file for the length of one call, so that no descriptor outlives a read.
func (l Local) use(ctx context.Context, object Info, f func(*os.File) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	uri := l.URI(object.Name)
	file, err := os.Open(uri)
	if err != nil {
		return Unchanged(uri, object, Info{}, err)
	}
	defer file.Close()
	useErr := f(file)
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if err := Unchanged(uri, object, fileInfo(object.Name, info), nil); err != nil {
		return err
	}
	return useErr
}

// ReadAt implements Objects.
func (l Local) ReadAt(ctx context.Context, object Info, p []byte, offset int64) error {
	count(ctx, 1, int64(len(p)), 0)
	return l.use(ctx, object, func(file *os.File) error {
		_, err := file.ReadAt(p, offset)
		return err
	})
}

func (l Local) mapped(ctx context.Context, object Info) (*Mapping, error) {
	var mapped *Mapping
	err := l.use(ctx, object, func(file *os.File) (err error) {
		mapped, err = mapFile(file, object.Size)
		return err
	})
	return mapped, err
}

// Create implements Objects.
func (l Local) Create(_ context.Context, name string) (Writer, error) {
	return createPending(l.URI(name), l != "", os.Rename)
}

// PutIfAbsent implements Store. A hard link, unlike a rename, never replaces its target.
func (l Local) PutIfAbsent(_ context.Context, name string, data []byte) error {
	w, err := createPending(l.URI(name), true, os.Link)
	if err != nil {
		return err
	}
	defer w.Abort()
	if _, err := w.Write(data); err != nil {
		return err
	}
	return w.Commit()
}

// List implements Store.
func (l Local) List(ctx context.Context, folder string) ([]Info, error) {
	count(ctx, 1, 0, 0)
	found, err := l.walk(folder, nil)
	slices.SortFunc(found, func(a, b Info) int { return strings.Compare(a.Name, b.Name) })
	return found, err
}

// walk follows links, except back into the folders above. What vanishes meanwhile is left out.
func (l Local) walk(name string, above []fs.FileInfo) (found []Info, err error) {
	info, err := os.Stat(l.URI(name))
	if err == nil && !info.IsDir() {
		return []Info{fileInfo(name, info)}, nil
	}
	var entries []fs.DirEntry
	if err == nil && !slices.ContainsFunc(above, func(folder fs.FileInfo) bool { return os.SameFile(folder, info) }) {
		entries, err = os.ReadDir(l.URI(name))
	}
	for i := 0; i < len(entries) && err == nil; i++ {
		var below []Info
		below, err = l.walk(path.Join(name, entries[i].Name()), append(above, info))
		found = append(found, below...)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return found, err
}

// Delete implements Objects.
func (l Local) Delete(_ context.Context, name string) error {
	if err := step("delete", l.URI(name), func() error { return os.Remove(l.URI(name)) }); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
