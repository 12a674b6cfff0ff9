package store

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/adjoindb/adjoin/internal/fault"
)

// diskOrigin stands for a remote object.
type diskOrigin struct {
	uri, tag string
	data     []byte
}

func newDiskOrigin(seed byte, size int) diskOrigin {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return diskOrigin{uri: "s3://bucket/object", tag: "tag", data: data}
}

// read checks the bytes of a read, and returns what it fetched.
func (o diskOrigin) read(ctx context.Context, t *testing.T, offset, length int) (fetched []Range) {
	t.Helper()
	p := make([]byte, length)
	err := throughDisk(ctx, o.uri, Info{Size: int64(len(o.data)), Tag: o.tag}, p, int64(offset),
		func(_ context.Context, p []byte, offset int64) error {
			fetched = append(fetched, Range{offset, int64(len(p))})
			copy(p, o.data[offset:][:len(p)])
			return nil
		})
	if err != nil || !bytes.Equal(p, o.data[offset:][:length]) || len(fetched) > 1 {
		t.Errorf("%d bytes at %d: wrong, or fetched as %v, or failed: %v", length, offset, fetched, err)
	}
	return fetched
}

func (o diskOrigin) expect(t *testing.T, offset, length int, want ...Range) {
	t.Helper()
	if got := o.read(t.Context(), t, offset, length); !slices.Equal(got, want) {
		t.Errorf("%d bytes at %d fetched %v, want %v", length, offset, got, want)
	}
}

func diskMust(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// useDiskCache returns the cache's own folder.
func useDiskCache(t *testing.T, dir string, limit int64) string {
	t.Helper()
	diskMust(t, SetDiskCache(dir, limit))
	t.Cleanup(func() { _ = SetDiskCache("", 0) })
	return filepath.Join(dir, diskFolder)
}

func diskBlocks(folder string) []string {
	paths, _ := filepath.Glob(filepath.Join(folder, "*-*.block"))
	return paths
}

func diskUsage(t *testing.T, folder string) (total int64) {
	t.Helper()
	entries, err := os.ReadDir(folder)
	diskMust(t, err)
	for _, entry := range entries {
		info, err := entry.Info()
		diskMust(t, err)
		total += info.Size()
	}
	return total
}

func TestDiskFetchesOnlyMissingBlocks(t *testing.T) {
	const b = diskBlock
	o, dir := newDiskOrigin(1, 5*b+100), t.TempDir()
	o.expect(t, 7, 9, Range{7, 9})
	useDiskCache(t, dir, 1<<30)
	o.expect(t, b+7, 9, Range{b, b})
	o.expect(t, b+500, b, Range{2 * b, b})
	o.expect(t, 5*b+1, 99, Range{5 * b, 100})
	o.expect(t, 1, 5*b+99, Range{0, 5 * b})
	useDiskCache(t, dir, 1<<30)
	var counts Counts
	if fetched := o.read(WithCounts(t.Context(), &counts), t, 0, len(o.data)); fetched != nil || counts.CacheHits.Load() != 1 {
		t.Errorf("fetched %v with %d hits, want one hit", fetched, counts.CacheHits.Load())
	}

	moved, retagged, grown := newDiskOrigin(2, len(o.data)), newDiskOrigin(3, len(o.data)), newDiskOrigin(4, 6*b)
	moved.uri, retagged.tag = "s3://bucket/other", "other"
	for _, other := range []diskOrigin{moved, retagged, grown} {
		other.expect(t, 0, 9, Range{0, b})
	}
	mended := newDiskOrigin(5, len(o.data))
	mended.read(Fresh(t.Context()), t, 0, 9)
	mended.expect(t, 0, b)
}

func TestDiskKeepsNothingOfAFailedFetch(t *testing.T) {
	folder, failure := useDiskCache(t, t.TempDir(), 1<<30), errors.New("cut")
	for _, offset := range []int64{0, 95, -1} {
		err := throughDisk(t.Context(), "uri", Info{Size: 100}, make([]byte, 10), offset,
			func(context.Context, []byte, int64) error { return failure })
		if !errors.Is(err, failure) || diskBlocks(folder) != nil {
			t.Errorf("at %d: got %v and blocks %v", offset, err, diskBlocks(folder))
		}
	}
}

func TestDiskHealsDamage(t *testing.T) {
	for name, damage := range map[string]func(a, b string) error{
		"truncated":   func(a, _ string) error { return os.Truncate(a, diskBlock) },
		"zeroed":      func(a, _ string) error { return os.WriteFile(a, make([]byte, diskBlock+diskChecksum), 0o600) },
		"swapped":     func(a, b string) error { return errors.Join(os.Rename(a, a+"~"), os.Rename(b, a), os.Rename(a+"~", b)) },
		"vanished":    func(a, _ string) error { return os.Remove(a) },
		"a folder":    func(a, _ string) error { return errors.Join(os.Remove(a), os.Mkdir(a, 0o700)) },
		"folder gone": func(a, _ string) error { return os.RemoveAll(filepath.Dir(a)) },
		"flipped": func(a, _ string) error {
			content, _ := os.ReadFile(a)
			content[1000] ^= 1
			return os.WriteFile(a, content, 0o600)
		},
	} {
		t.Run(name, func(t *testing.T) {
			o, folder := newDiskOrigin(1, 2*diskBlock), useDiskCache(t, t.TempDir(), 1<<30)
			o.read(t.Context(), t, 0, len(o.data))
			blocks := diskBlocks(folder)
			diskMust(t, damage(blocks[0], blocks[1]))
			if o.read(t.Context(), t, 0, len(o.data)) == nil {
				t.Error("the damage went unnoticed")
			}
			o.expect(t, 0, len(o.data))
		})
	}
}

func TestDiskThatCannotBeWritten(t *testing.T) {
	dir := t.TempDir()
	o, folder := newDiskOrigin(1, 100), useDiskCache(t, dir, 1<<30)
	diskMust(t, errors.Join(os.Remove(folder), os.WriteFile(folder, nil, 0o600))) // stops even the superuser
	o.expect(t, 0, 9, Range{0, 100})
	o.expect(t, 0, 9, Range{0, 100})
	if SetDiskCache(dir, 1<<30) == nil {
		t.Error("accepted a file as the folder")
	}
	if err := SetDiskCache(t.TempDir(), 1000); !errors.Is(err, fault.ErrOption) {
		t.Errorf("a tiny limit gave %v", err)
	}
}

func TestDiskEvictsOnlyItsLeastRecentlyUsed(t *testing.T) {
	dir := t.TempDir()
	o, folder := newDiskOrigin(1, 20*diskBlock), useDiskCache(t, dir, diskMinimum)
	foreign := []string{filepath.Join(dir, "notes"), filepath.Join(folder, "notes"), filepath.Join(folder, "my.block")}
	for _, path := range foreign {
		diskMust(t, os.WriteFile(path, nil, 0o600))
	}
	o.read(t.Context(), t, 0, 12*diskBlock)
	for _, path := range append(diskBlocks(folder), foreign...) {
		diskMust(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
	}
	o.expect(t, 3*diskBlock, 4*diskBlock)
	o.read(t.Context(), t, 12*diskBlock, 8*diskBlock)
	o.expect(t, 3*diskBlock, 4*diskBlock)
	o.expect(t, 12*diskBlock, 8*diskBlock)
	if used := diskUsage(t, folder); used > diskMinimum {
		t.Errorf("%d bytes are in use", used)
	}
	for _, path := range foreign {
		_, err := os.Stat(path)
		diskMust(t, err)
	}
}

func TestDiskLimitHoldsOverBriefProcesses(t *testing.T) {
	const limit = 4 << 20
	o, dir := newDiskOrigin(1, 2*limit), t.TempDir()
	for at := 0; at < len(o.data); at += diskBlock {
		folder := useDiskCache(t, dir, limit)
		if at > limit*3/2 {
			diskMust(t, os.Remove(filepath.Join(folder, diskTally)))
		}
		o.read(t.Context(), t, at, 1)
		if used := diskUsage(t, folder); used > limit || used < min(int64(at), limit*3/4) {
			t.Fatalf("%d bytes are in use after reading %d", used, at)
		}
	}
}

func TestDiskIsPrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("permissions are inherited")
	}
	dir := t.TempDir()
	diskMust(t, os.Mkdir(filepath.Join(dir, diskFolder), 0o755))
	folder := useDiskCache(t, dir, 1<<30)
	newDiskOrigin(1, 100).expect(t, 0, 9, Range{0, 100})
	for path, want := range map[string]fs.FileMode{folder: 0o700, diskBlocks(folder)[0]: 0o600} {
		info, err := os.Stat(path)
		diskMust(t, err)
		if info.Mode().Perm() != want {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
	}
}

func TestDiskSharedByProcesses(t *testing.T) {
	const limit, variable = 2 << 20, "ADJOIN_TEST_DISK_CACHE"
	var group sync.WaitGroup
	if dir := os.Getenv(variable); dir != "" {
		useDiskCache(t, dir, limit)
		o := newDiskOrigin(1, 2*limit+17)
		for seed := range uint64(4) {
			group.Go(func() {
				random := rand.New(rand.NewPCG(seed, 0))
				for range 60 {
					offset := random.IntN(len(o.data))
					o.read(t.Context(), t, offset, 1+random.IntN(min(len(o.data)-offset, 4*diskBlock)))
				}
			})
		}
		group.Wait()
		return
	}
	dir := t.TempDir()
	for range 3 {
		group.Go(func() {
			child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
			child.Env = append(os.Environ(), variable+"="+dir)
			if output, err := child.CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, output)
			}
		})
	}
	group.Wait()
	if used := diskUsage(t, filepath.Join(dir, diskFolder)); used == 0 || used > limit {
		t.Errorf("%d bytes are in use", used)
	}
}
