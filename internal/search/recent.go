package search

import (
	"context"
	"sync/atomic"
	"time"
	"weak"

	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/table"
	"github.com/adjoindb/adjoin/internal/vector"
	"github.com/adjoindb/adjoin/internal/work"
)

// Recent spares a snapshot's search from being planned, where it has the options of the one before it. The zero value
// is ready, and it is safe for concurrent use.
type Recent struct {
	// last is weak, so that it keeps no index in memory that the cache has let go.
	last atomic.Pointer[weak.Pointer[recentPlan]]
}

type recentPlan struct {
	key  planKey
	plan Plan
}

// planKey is all that decides the plan of a search without filters, bounds, knobs or settings.
type planKey struct {
	k      int
	column string
	metric vector.Metric
	recall float64
	exact  bool
	atHand bool
}

// keyOf reports false for options that have more than a key holds.
func keyOf(snap *table.Snapshot, o *Options) (planKey, bool) {
	filtered := o.Where != "" || o.Params != nil || o.PostFilter || o.Allow != nil || o.Block != nil
	bounded := o.MinDistance != nil || o.MaxDistance != nil
	byHand := o.Knobs != index.Knobs{} || o.Replay != nil
	key := planKey{k: o.K, column: o.Column, metric: o.Metric, recall: o.Recall, exact: o.Exact}
	key.atHand = snap.IndexesAtHand()
	return key, !filtered && !bounded && !byHand
}

// Open is the package's Open, for a searcher whose corpus the caller leaves as it is.
func (r *Recent) Open(ctx context.Context, env work.Env, snap *table.Snapshot, options Options) (*Searcher, error) {
	key, plain := keyOf(snap, &options)
	if !plain {
		return Open(ctx, env, snap, options)
	}
	if last := r.find(key); last != nil {
		return &Searcher{Plan: last.plan, Env: env, start: time.Now()}, nil
	}

	noticed := false // a plan that comes with a notice is made again, so that every search gives it
	planning := env
	planning.OnNotice = func(message string) {
		noticed = true
		if env.OnNotice != nil {
			env.OnNotice(message)
		}
	}
	s, err := Open(ctx, planning, snap, options)
	if err != nil {
		return nil, err
	}
	s.Env = env
	if !noticed {
		r.last.Store(new(weak.Make(&recentPlan{key: key, plan: s.Plan})))
	}
	return s, nil
}

// find returns the last plan if it has the key, and still holds.
func (r *Recent) find(key planKey) *recentPlan {
	pointer := r.last.Load()
	if pointer == nil {
		return nil
	}
	last := pointer.Value()
	if last == nil || last.key != key || last.plan.files.Changed() {
		return nil
	}
	if scope := last.plan.scope; scope != nil {
		scope.Use()
	}
	return last
}
