package query

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"github.com/adjoindb/adjoin/internal/vector"
	"github.com/adjoindb/adjoin/internal/work"
)

// share runs exact scans of the given numbers of pairs. A large one gets all workers in turn; small ones get
// one each. Calls with the same worker never overlap.
func (s *Searcher) share(ctx context.Context, pairs []int, scan func(env work.Env, worker, job int) error) error {
	const largeNanoseconds = 2e5
	var small []int
	for job, n := range pairs {
		if exactCost(float64(n), s.dim) < largeNanoseconds {
			small = append(small, job)
		} else if err := scan(s.env, 0, job); err != nil {
			return err
		}
	}
	return s.env.Spans(ctx, len(small), 16, func(worker, lo, hi int) (err error) {
		for i := lo; i < hi && err == nil; i++ {
			err = scan(work.Env{Threads: 1}, worker, small[i])
		}
		return err
	})
}

// scanScopes offers each group of queries every row of its scope, from the index's exact vectors.
func (s *Searcher) scanScopes(ctx context.Context, groups [][]*query) error {
	pairs, readers := make([]int, len(groups)), make([]vectorReader, s.env.Workers())
	for i, group := range groups {
		pairs[i] = len(group) * group[0].scope.rows()
	}
	return s.share(ctx, pairs, func(env work.Env, worker, i int) error {
		return s.scanScope(ctx, env, &readers[worker], groups[i], func(int) {})
	})
}

// scanScope is scanScopes for one group. It counts the rows done through progress.
func (s *Searcher) scanScope(ctx context.Context, env work.Env, reader *vectorReader, queries []*query, progress func(int)) error {
	defer runtime.KeepAlive(s.index)
	c := queries[0].scope
	window := max(1, int(min(refineBytes/4, work.Memory()/8))/s.index.VectorBytes())
	addresses, err := s.scopeAddresses(ctx, c)
	if err != nil {
		return err
	}
	var batch []uint32
	for first := 0; first < c.rows(); first += window {
		if end := min(first+window, c.rows()); addresses != nil {
			batch = addresses[first:end]
		} else {
			batch = work.Resize(batch, end-first)
			for i := range batch {
				batch[i] = uint32(first + i)
			}
		}
		release := s.counters.read(len(batch), s.index.VectorBytes())
		rows, err := reader.all(ctx, s, batch)
		if err == nil {
			err = scanExactly(ctx, env, s.settings.Metric, queries, rows)
		}
		if release(); err != nil {
			return err
		}
		progress(len(rows))
	}
	return nil
}

// scanUnindexed offers each group of queries its rows among those that the index, if any, does not cover.
func (s *Searcher) scanUnindexed(ctx context.Context, groups [][]*query) error {
	first := s.firstUnindexed()
	groupOf := make([]int32, groups[len(groups)-1][0].key+1) // by key, from 1
	for g, group := range groups {
		groupOf[group[0].key] = int32(g + 1)
	}
	members := make([][]vector.Row, len(groups))
	column, unusable := s.snap.Column(s.column, s.domain), int64(0)
	for chunk, err := range s.snap.Chunks(ctx, first) {
		if err != nil {
			return err
		}
		if !s.domain.Touches(chunk) {
			continue
		}
		rows, err := column.CachedVectors(ctx, chunk, s.settings.Metric)
		if err != nil {
			return err
		}
		for i := 0; i < chunk.Rows() && len(rows) < chunk.Rows(); i++ {
			if id := chunk.RowID(i); id >= first && s.domain.Has(id) {
				if _, usable := slices.BinarySearchFunc(rows, id, func(row vector.Row, id uint64) int { return cmp.Compare(row.ID, id) }); !usable {
					unusable++
				}
			}
		}
		var met, pairs []int
		for _, row := range rows {
			if key := s.keyOf(row.ID); row.ID >= first && key >= 0 && int(key) < len(groupOf) && groupOf[key] > 0 {
				g := int(groupOf[key] - 1)
				if members[g] = append(members[g], row); len(members[g]) == 1 {
					met = append(met, g)
				}
			}
		}
		for _, g := range met {
			pairs = append(pairs, len(groups[g])*len(members[g]))
		}
		err = s.share(ctx, pairs, func(env work.Env, _, i int) error {
			g := met[i]
			err := scanExactly(ctx, env, s.settings.Metric, groups[g], members[g])
			clear(members[g]) // so that the chunk can be freed
			members[g] = members[g][:0]
			return err
		})
		if err != nil {
			return err
		}
	}
	s.unusableRows = unusable
	return nil
}

// keyOf returns the key of the queries that may find a row, or noKey.
func (s *Searcher) keyOf(id uint64) int32 {
	switch {
	case s.keys != nil:
		return s.keys.byRow[id]
	case s.domain.Has(id):
		return 0
	}
	return noKey
}
