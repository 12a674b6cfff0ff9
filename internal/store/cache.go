package store

import (
	"context"
	"math"
	"sync"

	"github.com/maypok86/otter/v2"

	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/work"
)

// Key names a cached value by the immutable thing that it was derived from, never by a table's path or version.
type Key struct {
	Object string
	// Part says what was derived, and Index which piece of it.
	Part  string
	Index int64
}

type entry struct {
	value any
	bytes int64
}

// weightUnit lets the cache's 32-bit weights cover large values.
const weightUnit = 256

func cacheWeight() uint64 { return uint64(work.Memory() / 3 / weightUnit) }

var cache = sync.OnceValue(func() *otter.Cache[Key, entry] {
	return otter.Must(&otter.Options[Key, entry]{
		MaximumWeight: cacheWeight(),
		Weigher:       func(_ Key, e entry) uint32 { return uint32(min(e.bytes/weightUnit+1, math.MaxUint32)) },
		Executor:      func(maintain func()) { maintain() }, // evict at once, so that the bound holds under load
	})
})

// ResizeCache fits the cache to a third of the memory budget.
func ResizeCache() { cache().SetMaximum(cacheWeight()) }

// CacheBytes returns what the cache holds, and the most that it may.
func CacheBytes() (held, most int64) {
	return int64(cache().WeightedSize()) * weightUnit, int64(cacheWeight()) * weightUnit
}

// Has reports whether the cache has a value now. That does not count as a use.
func Has(key Key) bool {
	_, ok := cache().GetEntryQuietly(key)
	return ok
}

// Cached returns the value for key, calling load, which also gives its size in bytes, on a miss.
// Concurrent callers share one load; if it fails, as when its own caller is cancelled, the others load again.
func Cached[T any](ctx context.Context, key Key, load func() (T, int64, error)) (T, error) {
	for {
		led := false
		found, err := cache().Get(ctx, key, otter.LoaderFunc[Key, entry](func(context.Context, Key) (e entry, err error) {
			led = true
			err = fault.Guard(func() (err error) {
				e.value, e.bytes, err = load()
				return err
			})
			return e, err
		}))
		if err == nil {
			if !led {
				count(ctx, 0, 0, 1)
			}
			return found.value.(T), nil
		}
		if led || ctx.Err() != nil {
			var none T
			return none, err
		}
	}
}
