// Package work carries what every long operation shares: threads, the memory budget and reports to the user.
package work

import (
	"context"
	"fmt"
	"runtime"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sync/errgroup"

	"github.com/adjoindb/adjoin/internal/fault"
)

// DefaultMemory is the budget until SetMemory changes it.
const DefaultMemory = 4 << 30

var memory atomic.Int64

// Memory returns the process's budget in bytes.
func Memory() int64 {
	if set := memory.Load(); set > 0 {
		return set
	}
	return DefaultMemory
}

// SetMemory sets the process's budget; 0 restores the default.
func SetMemory(bytes int64) { memory.Store(bytes) }

// Env is an operation's surroundings. The zero value uses every core and reports nothing.
type Env struct {
	Threads int
	// OnProgress may be called from several goroutines. A total of 0 is unknown.
	OnProgress func(stage string, done, total int64)
	OnNotice   func(message string)
	// Batching lets concurrent searches share batches.
	Batching bool
}

// Workers returns how many goroutines may compute at once.
func (e Env) Workers() int {
	if e.Threads > 0 {
		return e.Threads
	}
	return runtime.GOMAXPROCS(0)
}

// Quiet returns e without its reports, for steps that are not the user's own.
func (e Env) Quiet() Env { return Env{Threads: e.Threads} }

// Notice tells the user something that is not an error.
func (e Env) Notice(format string, args ...any) {
	if e.OnNotice != nil {
		e.OnNotice(fmt.Sprintf(format, args...))
	}
}

// Stage starts a stage of total rows and returns a function, safe for concurrent use, that counts rows done.
func (e Env) Stage(name string, total int64) func(rows int) {
	if e.OnProgress == nil {
		return func(int) {}
	}
	var done atomic.Int64
	e.OnProgress(name, 0, total)
	return func(rows int) { e.OnProgress(name, done.Add(int64(rows)), total) }
}

// For runs tasks 0 to n−1 and waits for all that began. The first error, panic or cancellation stops the rest.
// Calls with the same worker, which is below Workers, never overlap.
func (e Env) For(ctx context.Context, n int, task func(worker, i int) error) error {
	var next atomic.Int64
	drain := func(ctx context.Context, worker int) error {
		return fault.Guard(func() error {
			for ctx.Err() == nil {
				i := int(next.Add(1)) - 1
				if i >= n {
					return nil
				}
				if err := task(worker, i); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	workers := min(e.Workers(), n)
	if workers <= 1 {
		return drain(ctx, 0)
	}
	group, ctx := errgroup.WithContext(ctx)
	for worker := range workers {
		group.Go(func() error { return drain(ctx, worker) })
	}
	return group.Wait()
}

// Spans is For over [0,n) in spans of at most size.
func (e Env) Spans(ctx context.Context, n, size int, task func(worker, lo, hi int) error) error {
	return e.For(ctx, (n+size-1)/size, func(worker, i int) error { return task(worker, i*size, min(n, (i+1)*size)) })
}

// Resize returns a slice of length n, reusing s where it is large enough. The contents are unspecified.
func Resize[T any](s []T, n int) []T {
	if cap(s) < n {
		s = make([]T, n)
		if bytes := n * int(unsafe.Sizeof(s[0])); bytes >= 2<<20 {
			preferHugePages(unsafe.Slice((*byte)(unsafe.Pointer(&s[0])), bytes))
		}
	}
	return s[:n]
}
