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
	// Filter marks what one filter gave. Those have a small cache of their own, as most are never asked for again.
	Filter bool
}

type entry struct {
	value any
	bytes int64
}

// weightUnit lets the cache's 32-bit weights cover large values.
const weightUnit = 256

// cacheShares divides the memory budget to give the size of the main cache, and of that for filters.
var cacheShares = [2]int64{3, 32}

func cacheWeight(i int) uint64 { return uint64(work.Memory() / cacheShares[i] / weightUnit) }

var caches = sync.OnceValue(func() (caches [2]*otter.Cache[Key, entry]) {
	for i := range caches {
		caches[i] = otter.Must(&otter.Options[Key, entry]{
			MaximumWeight: cacheWeight(i),
			Weigher:       func(_ Key, e entry) uint32 { return uint32(min(e.bytes/weightUnit+1, math.MaxUint32)) },
			Executor:      func(maintain func()) { maintain() }, // evict at once, so that the bound holds under load
		})
	}
	return caches
})

func (k Key) cache() *otter.Cache[Key, entry] {
	if k.Filter {
		return caches()[1]
	}
	return caches()[0]
}

// ResizeCache fits the cache to the memory budget.
func ResizeCache() {
	for i, cache := range caches() {
		cache.SetMaximum(cacheWeight(i))
	}
}

// CacheBytes returns what the cache holds, and the most that it may.
func CacheBytes() (held, most int64) {
	for i, cache := range caches() {
		held, most = held+int64(cache.WeightedSize())*weightUnit, most+int64(cacheWeight(i))*weightUnit
	}
	return held, most
}

// Forget removes all that was derived from some objects.
func Forget(unwanted func(object string) bool) {
	verdicts := map[string]bool{}
	for _, cache := range caches() {
		for key := range cache.Keys() {
			verdict, known := verdicts[key.Object]
			if !known {
				verdict = unwanted(key.Object)
				verdicts[key.Object] = verdict
			}
			if verdict {
				cache.Invalidate(key)
			}
		}
	}
}

// Has reports whether the cache has a value now. That does not count as a use.
func Has(key Key) bool {
	_, ok := key.cache().GetEntryQuietly(key)
	return ok
}

// Cached returns the value for key, calling load, which also gives its size in bytes, on a miss.
// Concurrent callers share one load; if it fails, as when its own caller is cancelled, the others load again.
func Cached[T any](ctx context.Context, key Key, load func() (T, int64, error)) (T, error) {
	for {
		led := false
		found, err := key.cache().Get(ctx, key, otter.LoaderFunc[Key, entry](func(context.Context, Key) (e entry, err error) {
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
