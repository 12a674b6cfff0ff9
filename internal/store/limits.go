package store

import (
	"cmp"
	"context"
	"sync/atomic"

	"github.com/adjoindb/adjoin/internal/work"
)

// Limits shapes planned reads. The root package documents the fields; 0 is the store's own default.
type Limits struct {
	Gap, Bytes int64
	Requests   int
}

// cost is the limits in force for one kind of store.
type cost struct {
	Limits
	window int64
	// turns has a token for each of the process's reads that are under way.
	turns chan struct{}
}

var localCost, remoteCost atomic.Pointer[cost]

func init() { SetLimits(Limits{}) }

// SetLimits applies to the reads that start afterwards.
func SetLimits(l Limits) {
	within := func(gap, bytes int64, requests int, window int64) *cost {
		requests = cmp.Or(l.Requests, requests)
		return &cost{Limits{cmp.Or(l.Gap, gap), cmp.Or(l.Bytes, bytes), requests}, max(window, min(l.Bytes, 1<<40)), make(chan struct{}, requests)}
	}
	localCost.Store(within(4<<10, 1<<20, 16, 8<<20))
	remoteCost.Store(within(256<<10, 4<<20, 128, 64<<20))
}

func costOf(remote bool) *cost {
	if remote {
		return remoteCost.Load()
	}
	return localCost.Load()
}

// Waiting returns env for tasks that mostly wait for a store: a remote one gets more goroutines than there are cores.
func Waiting(env work.Env, remote bool) work.Env {
	const mostTasks, taskBytes = 32, 32 << 20
	if remote {
		env.Threads = max(env.Workers(), min(mostTasks, costOf(true).Requests, int(work.Memory()/taskBytes)))
	}
	return env
}

// Each runs small reads, side by side if they are remote, and stops at the first error.
func Each(ctx context.Context, remote bool, n int, read func(i int) error) error {
	return Waiting(work.Env{Threads: 1}, remote).For(ctx, n, func(_, i int) error { return read(i) })
}

// Together is Each for reads of different kinds.
func Together(ctx context.Context, remote bool, reads ...func() error) error {
	return Each(ctx, remote, len(reads), func(i int) error { return reads[i]() })
}
