package store

import (
	"context"
	"sync/atomic"
)

// Counts tallies one operation's reads.
type Counts struct{ Requests, Bytes, CacheHits atomic.Int64 }

type countsKey struct{}

// WithCounts returns a context whose reads add to counts.
func WithCounts(ctx context.Context, counts *Counts) context.Context {
	if ctx.Value(countsKey{}) == counts {
		return ctx
	}
	return context.WithValue(ctx, countsKey{}, counts)
}

// countRequest counts one request, and the bytes that it reads if those are known by now.
func countRequest(ctx context.Context, bytes int64) {
	if counts, ok := ctx.Value(countsKey{}).(*Counts); ok {
		counts.Requests.Add(1)
		counts.Bytes.Add(bytes)
	}
}

// countBytes counts the bytes of a request that was counted without them.
func countBytes(ctx context.Context, bytes int64) {
	if counts, ok := ctx.Value(countsKey{}).(*Counts); ok {
		counts.Bytes.Add(bytes)
	}
}

func countCacheHits(ctx context.Context, hits int64) {
	if counts, ok := ctx.Value(countsKey{}).(*Counts); ok {
		counts.CacheHits.Add(hits)
	}
}

type freshKey struct{}

// Fresh returns a context whose reads pass over the caches, and replace what the disk cache has.
func Fresh(ctx context.Context) context.Context { return context.WithValue(ctx, freshKey{}, true) }

func isFresh(ctx context.Context) bool { return ctx.Value(freshKey{}) != nil }

type expectedSizeKey struct{}

// ExpectSize returns a context for creating an object of at most about so many bytes. A bucket can then be sent even
// a huge one in parts of one size.
func ExpectSize(ctx context.Context, bytes int64) context.Context {
	return context.WithValue(ctx, expectedSizeKey{}, bytes)
}

// expectedSize returns 0 where nothing is expected.
func expectedSize(ctx context.Context) int64 {
	bytes, _ := ctx.Value(expectedSizeKey{}).(int64)
	return bytes
}
