package store

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/adjoindb/adjoin/internal/fault"
)

const (
	// diskFolder is the cache's own folder in the user's. Its name changes with the format.
	diskFolder = "adjoin-blocks-1"
	// diskBlock is small enough that rounding a read out to whole blocks costs far less than its request.
	diskBlock    = 64 << 10
	diskChecksum = 4
	diskMinimum  = 1 << 20
)

// diskCache keeps aligned blocks of remote objects, one a file. Processes share it without locks, because nothing
// in it is trusted: a block that is half written, or gone, is a miss like any other.
type diskCache struct {
	folder   string
	limit    int64
	sweeping sync.Mutex
}

var activeDiskCache atomic.Pointer[diskCache]

// SetDiskCache makes the process keep what it reads from remote stores in dir, or nowhere if dir is empty.
//
// The least recently used blocks go, to keep the cache within bytes for all the processes that share it. Reads that
// are under way may take it over by their own size, and by a sixteenth of the limit while old blocks are being
// removed. A lowered limit holds once a sixteenth of it has been written.
func SetDiskCache(dir string, bytes int64) error {
	if dir == "" {
		activeDiskCache.Store(nil)
		return nil
	}
	if bytes < diskMinimum {
		return fault.New(fault.ErrOption, "the disk cache needs a size of at least 1 MiB, not %d bytes", bytes)
	}
	folder, err := filepath.Abs(filepath.Join(dir, diskFolder))
	if err == nil {
		err = makePrivate(folder)
	}
	if err != nil {
		return fmt.Errorf("cannot keep a disk cache in %s: %w", dir, err)
	}
	activeDiskCache.Store(&diskCache{folder: folder, limit: bytes})
	return nil
}

// makePrivate ensures a folder that only its owner may enter. On Windows it inherits its parent's permissions.
func makePrivate(folder string) error {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	info, err := os.Stat(folder)
	if err != nil || runtime.GOOS == "windows" || info.Mode().Perm()&0o077 == 0 {
		return err
	}
	return os.Chmod(folder, 0o700)
}

// throughDisk fills p from the disk cache, calling fetch at most once, for the span of the blocks that it lacks.
// Trouble with the disk is never an error.
func throughDisk(ctx context.Context, uri string, object Info, p []byte, offset int64,
	fetch func(ctx context.Context, p []byte, offset int64) error,
) error {
	c, end := activeDiskCache.Load(), offset+int64(len(p))
	if c == nil || offset < 0 || end <= offset || end > object.Size {
		return fetch(ctx, p, offset)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	key := sha256.Sum256(fmt.Appendf(nil, "%q %d %q", uri, object.Size, object.Tag))
	name := func(at int64) string { return fmt.Sprintf("%x-%d.block", key[:20], at/diskBlock) }
	deliver := func(data []byte, at int64) { copy(p[max(at-offset, 0):], data[max(offset-at, 0):]) }

	var from, to int64 // the missing span, empty while to is 0
	buffer := make([]byte, diskBlock+diskChecksum)
	for at := offset - offset%diskBlock; at < end; at += diskBlock {
		length := min(diskBlock, object.Size-at)
		if !isFresh(ctx) && c.load(name(at), buffer[:length+diskChecksum]) {
			deliver(buffer[:length], at)
			continue
		}
		if to == 0 {
			from = at
		}
		to = at + length
	}
	if to == 0 {
		count(ctx, 0, 0, 1)
		return nil
	}
	span := make([]byte, to-from)
	if err := fetch(ctx, span, from); err != nil {
		return err
	}
	deliver(span, from)
	var pages int64
	for at := from; at < to; at += diskBlock {
		block := span[at-from : min(at+diskBlock, to)-from]
		content := binary.LittleEndian.AppendUint32(append(buffer[:0], block...), blockChecksum(name(at), block))
		if c.save(name(at), content) {
			pages += diskPages(int64(len(content)))
		}
	}
	c.charge(pages)
	return nil
}

// blockChecksum covers the name too, so that one block cannot pass for another.
func blockChecksum(name string, block []byte) uint32 {
	return crc32.Update(Checksum([]byte(name)), castagnoli, block)
}

// load fills content with a block and its checksum, and reports whether they agree.
func (c *diskCache) load(name string, content []byte) bool {
	path := filepath.Join(c.folder, name)
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	_, err = io.ReadFull(file, content)
	_ = file.Close()
	length := len(content) - diskChecksum
	if err != nil || binary.LittleEndian.Uint32(content[length:]) != blockChecksum(name, content[:length]) {
		return false
	}
	_ = os.Chtimes(path, time.Time{}, time.Now()) // the time of modification stands for the last use
	return true
}

// save replaces a block's file, and reports whether it did.
func (c *diskCache) save(name string, content []byte) bool {
	path := filepath.Join(c.folder, name)
	_ = os.Remove(path) // a new file is private, and no link to another
	file, err := c.open(name, os.O_EXCL)
	if err != nil {
		return false
	}
	_, err = file.Write(content)
	if closing := file.Close(); err != nil || closing != nil {
		_ = os.Remove(path)
		return false
	}
	return true
}

// open opens or creates a file for writing, even if the folder has been deleted.
func (c *diskCache) open(name string, flag int) (*os.File, error) {
	path, flag := filepath.Join(c.folder, name), flag|os.O_WRONLY|os.O_CREATE
	file, err := os.OpenFile(path, flag, 0o600)
	if os.IsNotExist(err) && makePrivate(c.folder) == nil {
		return os.OpenFile(path, flag, 0o600)
	}
	return file, err
}
