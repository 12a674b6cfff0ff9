package work

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/adjoindb/adjoin/internal/fault"
)

// For runs tasks 0 to n−1 and waits for all that began. The first error, panic or cancellation stops the rest.
// Calls with the same worker, which is below Workers, never overlap.
func (e Env) For(ctx context.Context, n int, task func(worker, i int) error) error {
	return e.Spans(ctx, n, 1, func(worker, i, _ int) error { return task(worker, i) })
}

// Spans is For over [0,n) in spans of at most size.
func (e Env) Spans(ctx context.Context, n, size int, task func(worker, lo, hi int) error) error {
	if n <= size || e.Workers() == 1 {
		var next atomic.Int64 // apart from the shared one, so that it stays off the heap
		return drain(ctx, &next, n, size, 0, task)
	}
	var next atomic.Int64
	group, groupCtx := errgroup.WithContext(ctx)
	for worker := range min(e.Workers(), (n+size-1)/size) {
		group.Go(func() error { return drain(groupCtx, &next, n, size, worker, task) })
	}
	return group.Wait()
}

// drain has a worker take the spans from the next on, until none is left.
func drain(ctx context.Context, next *atomic.Int64, n, size, worker int, task func(worker, lo, hi int) error) error {
	return fault.Guard(func() error {
		for ctx.Err() == nil {
			lo := int(next.Add(int64(size))) - size
			if lo >= n {
				return nil
			}
			if err := task(worker, lo, min(n, lo+size)); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
}
