// Package store reads and writes immutable objects, and holds the process's cache.
package store

import (
	"context"
	"hash/crc32"
	"io"
	"sync/atomic"
	"time"
)

// Info identifies an object's content.
type Info struct {
	// Name is relative to the store, with forward slashes.
	Name string
	Size int64
	// Tag changes when the content does. Where it is empty, only the size is checked.
	Tag      string
	Modified time.Time
	// Reached, unless empty, is the path by which a user came to the file, before links were followed.
	Reached string
}

// Range is a span of bytes.
type Range struct {
	Offset int64 `json:"offset"`
	Length int64 `json:"length"`
}

// End returns the offset after the range.
func (r Range) End() int64 { return r.Offset + r.Length }

// Objects holds immutable objects. Reading one that no longer matches its Info is a fault.ErrDamaged.
type Objects interface {
	// URI names an object for messages and cache keys.
	URI(name string) string
	// Remote reports whether reading a name means a request over a network.
	Remote(name string) bool
	// Create starts an object, which appears, whole and durable, at Commit.
	Create(ctx context.Context, name string) (Writer, error)
	// ReadAt fills p.
	ReadAt(ctx context.Context, object Info, p []byte, offset int64) error
	// Delete succeeds on a missing object.
	Delete(ctx context.Context, name string) error
}

// Store is a folder of objects that outlives the process. A missing name is an fs.ErrNotExist.
type Store interface {
	Objects
	Stat(ctx context.Context, name string) (Info, error)
	Get(ctx context.Context, name string) ([]byte, error)
	// PutIfAbsent stores data whole and durably, or returns fs.ErrExist. After any other error it may have done so.
	PutIfAbsent(ctx context.Context, name string, data []byte) error
	// List returns every object below a folder, by name. A missing folder is empty.
	List(ctx context.Context, folder string) ([]Info, error)
}

// Writer is an object under way.
type Writer interface {
	io.Writer
	Commit() error
	// Abort discards the object. After Commit it does nothing.
	Abort()
}

// Put writes a whole object, replacing any of that name.
func Put(ctx context.Context, s Objects, name string, data []byte) error {
	w, err := s.Create(ctx, name)
	if err != nil {
		return err
	}
	defer w.Abort()
	if _, err := w.Write(data); err != nil {
		return err
	}
	return w.Commit()
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Checksum is the CRC-32C that guards all stored data.
func Checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

// Counts tallies one operation's reads.
type Counts struct{ Requests, Bytes, CacheHits atomic.Int64 }

type countsKey struct{}

// WithCounts returns a context whose reads add to counts.
func WithCounts(ctx context.Context, counts *Counts) context.Context {
	return context.WithValue(ctx, countsKey{}, counts)
}

func count(ctx context.Context, requests, bytes, cacheHits int64) {
	if counts, ok := ctx.Value(countsKey{}).(*Counts); ok {
		counts.Requests.Add(requests)
		counts.Bytes.Add(bytes)
		counts.CacheHits.Add(cacheHits)
	}
}

type readerAt func(p []byte, offset int64) (int, error)

func (f readerAt) ReadAt(p []byte, offset int64) (int, error) { return f(p, offset) }

// Section returns a reader of a whole object.
func Section(ctx context.Context, objects Objects, object Info) *io.SectionReader {
	return io.NewSectionReader(readerAt(func(p []byte, offset int64) (int, error) {
		if err := objects.ReadAt(ctx, object, p, offset); err != nil {
			return 0, err
		}
		return len(p), nil
	}), 0, object.Size)
}

type freshKey struct{}

// Fresh returns a context whose reads pass over the caches, and replace what the disk cache has.
func Fresh(ctx context.Context) context.Context { return context.WithValue(ctx, freshKey{}, true) }

func isFresh(ctx context.Context) bool { return ctx.Value(freshKey{}) != nil }
