package adjoin

import (
	"context"

	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/store"
)

// ReadLimits shapes how partitions, vectors and Parquet pages are read. A field that is 0 keeps the default for
// the kind of store; docs/s3.md has those.
type ReadLimits struct {
	// Gap is the most unwanted bytes between two ranges that one read still joins.
	Gap int64
	// Bytes is the most that one read joins. A partition or page is never split, so 1 reads each alone.
	Bytes int64
	// Requests is the most planned reads that the process has under way at once.
	Requests int
}

// SetReadLimits sets the limits for the whole process.
func SetReadLimits(limits ReadLimits) error {
	const mostRequests = 1 << 16
	if limits.Gap < 0 || limits.Bytes < 0 || limits.Requests < 0 || limits.Requests > mostRequests {
		return fault.New(ErrOption, "read limits cannot be negative, or allow over %d requests", mostRequests)
	}
	store.SetLimits(store.Limits(limits))
	return nil
}

// SetDiskCache keeps up to so many bytes of what is read from S3 in a folder, which later and concurrent processes
// may share. It applies to the whole process, and an empty folder name turns it off.
func SetDiskCache(folder string, bytes int64) error { return store.SetDiskCache(folder, bytes) }

// Prewarm loads every partition of the snapshot's indexes in a few large reads, so that no search waits for one.
// Exact vectors and other columns are still read on first use. But a graph index on S3 has its vectors and links copied
// to scratch files, and only then do this snapshot's searches walk.
func (s *Snapshot) Prewarm(ctx context.Context) error {
	return guard(func() error { return s.snap.Prewarm(ctx, s.env) })
}
