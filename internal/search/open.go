package search

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/manifest"
	"github.com/adjoindb/adjoin/internal/rowset"
	"github.com/adjoindb/adjoin/internal/store"
	"github.com/adjoindb/adjoin/internal/table"
	"github.com/adjoindb/adjoin/internal/vector"
	"github.com/adjoindb/adjoin/internal/work"
)

// Open resolves options against a snapshot: it fixes the corpus, opens the index and plans the search.
func Open(ctx context.Context, env work.Env, snap *table.Snapshot, options Options) (*Searcher, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	if options.Replay != nil {
		options.Metric = options.Replay.Metric
		options.Recall = options.Replay.Recall
	}
	s := &Searcher{Env: env, start: time.Now()}
	ctx = s.Counting(ctx)

	column, err := snap.VectorColumn(options.Column)
	if err != nil {
		return nil, err
	}
	table.NoteRagged(env, snap.Schema, snap.Dimensions, options.Column, column)
	metric, err := chooseMetric(snap, column, &options)
	if err != nil {
		return nil, err
	}
	s.Plan = Plan{
		Corpus:   &Corpus{Snapshot: snap, Column: column, Dim: snap.Dimensions[column], Metric: metric},
		Options:  options,
		Settings: Settings{Plan: PlanExact, Metric: metric, Recall: cmp.Or(options.Recall, defaultRecall)},
	}
	stored, err := s.chooseIndex(env)
	if err != nil {
		return nil, err
	}

	var opened table.WatchedIndex
	err = store.Together(ctx, snap.Remote(),
		func() error {
			defer Timed(&s.Stats.Seconds.Filter)()
			return s.applyFilters(ctx, env)
		},
		func() error { return snap.LoadFooters(ctx) },
		func() (err error) {
			if stored == nil {
				return nil
			}
			defer Timed(&s.Stats.Seconds.Open)()
			opened, err = snap.OpenIndex(ctx, *stored)
			return err
		},
	)
	if err != nil {
		return nil, err
	}
	s.K = int(max(1, min(int64(cmp.Or(options.K, defaultK)), s.Domain.Rows)))
	s.files = opened.Files
	if opened.Index == nil || s.Domain.Rows == 0 {
		return s, nil
	}
	return s, s.useIndex(ctx, opened.Index)
}

// UseTemporaryIndex plans the search again, around an index of the snapshot that was built for it alone.
func (s *Searcher) UseTemporaryIndex(ctx context.Context, idx index.Index) error {
	s.Settings.TemporaryIndex = true
	return s.useIndex(ctx, idx)
}

func (s *Searcher) useIndex(ctx context.Context, idx index.Index) error {
	defer Timed(&s.Stats.Seconds.Filter)()
	if idx.Info().Rows == 0 {
		return nil
	}
	if err := s.setIndex(ctx, s.Env, idx); err != nil {
		return err
	}
	if s.Options.Replay != nil {
		return s.replayRules()
	}
	s.chooseRules(s.Env)
	return nil
}

// chooseMetric returns the one that was asked for, or else that of the column's only index, or else L2.
func chooseMetric(snap *table.Snapshot, column string, options *Options) (vector.Metric, error) {
	if options.Metric != "" {
		return options.Metric, nil
	}
	var indexed vector.Metric
	for _, stored := range snap.Indexes {
		if stored.Column != column {
			continue
		}
		if indexed != "" {
			return "", fault.New(fault.ErrOption, "column %q has indexes for several metrics: choose one with %s",
				column, fault.Option("metric"))
		}
		indexed = stored.Metric
	}
	if indexed == "" && (options.MinDistance != nil || options.MaxDistance != nil) {
		return "", fault.New(fault.ErrOption, "a distance bound needs %s, since column %q has no index",
			fault.Option("metric"), column)
	}
	return cmp.Or(indexed, vector.L2), nil
}

// chooseIndex returns the stored index that serves the column and metric, if one does and is wanted.
func (p *Plan) chooseIndex(env work.Env) (*manifest.Index, error) {
	if p.Options.Exact {
		return nil, nil
	}
	snap, replay := p.Snapshot, p.Options.Replay
	serves := func(x manifest.Index) bool { return x.Column == p.Column && x.Metric == p.Metric }
	i := slices.IndexFunc(snap.Indexes, serves)
	switch {
	case i >= 0 && snap.Indexes[i].Built():
		return &snap.Indexes[i], nil
	case i >= 0 && replay == nil:
		env.Notice("the index is not built since the table was overwritten, so every row is scanned: run optimize")
	case replay != nil && replay.indexed() && (snap.Stored() || !replay.TemporaryIndex):
		return nil, fault.New(fault.ErrOption, "the settings need a %s index on column %q, and %s has none",
			p.Metric, p.Column, snap.Name)
	case snap.Stored():
		env.Notice("column %q has no %s index, so every row is scanned", p.Column, p.Metric)
	}
	return nil, nil
}

// applyFilters sets Domain and PostFilter.
func (p *Plan) applyFilters(ctx context.Context, env work.Env) error {
	snap := p.Snapshot
	where, err := snap.Compile(p.Options.Where, p.Options.Params)
	if err != nil {
		return err
	}
	filter := table.Filter{Where: where, Allow: p.Options.Allow, Block: p.Options.Block}
	for _, mask := range []*rowset.Set{filter.Allow, filter.Block} {
		if mask != nil && (mask.IDs.IsEmpty() || mask.IDs.Minimum() >= snap.NextRowID) {
			env.Notice("a row mask has none of the row ids of %s", snap.Name)
		}
	}
	if p.Options.PostFilter {
		filter.Where = nil
		p.PostFilter, err = snap.Domain(ctx, env, table.Filter{Where: where})
		if err != nil {
			return err
		}
	}
	p.Domain, err = snap.Domain(ctx, env, filter)
	return err
}
