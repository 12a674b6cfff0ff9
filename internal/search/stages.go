package search

import (
	"context"

	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/topk"
	"github.com/adjoindb/adjoin/internal/work"
)

// stages offers queries the rows of a corpus. It needs no plan, as each query carries its own pass and collects its
// own hits, so the queries of different searches can go through it together.
type stages struct {
	*Corpus
	env      work.Env
	counters *counters
	// pooled lets the queries join other searches' batches.
	pooled bool
}

// run is one pass. Each query gets the rows of its scope from the index's candidates or from an exact scan, and then
// scans the rows that no index covers. Its hits go to its place in results.
func (st *stages) run(ctx context.Context, pass *index.Pass, queries []*query, results [][]topk.Hit) error {
	const sortedPerTask = 1024
	groups := groupByKey(queries)
	indexed, scanned := st.divide(pass, groups)
	unanswered, err := st.searchIndex(ctx, pass, indexed)
	if err != nil {
		return err
	}
	scanned = append(scanned, groupByKey(unanswered)...)
	if len(scanned) > 0 {
		if err := st.scan(ctx, scanScopes, pass.K, scanned); err != nil {
			return err
		}
	}
	if st.unindexedRows() > 0 {
		if err := st.scan(ctx, scanUnindexed, pass.K, groups); err != nil {
			return err
		}
	}
	return st.env.Spans(ctx, len(queries), sortedPerTask, func(_, lo, hi int) error {
		for _, q := range queries[lo:hi] {
			results[q.ID] = q.best.Sorted()
		}
		return nil
	})
}

// divide returns the queries that ask the index for candidates, and the groups whose scopes are scanned instead.
func (st *stages) divide(pass *index.Pass, groups [][]*query) (indexed []*query, scanned [][]*query) {
	if st.index == nil {
		return nil, nil
	}
	for _, group := range groups {
		scope := group[0].Scope
		if scope.Rows() == 0 {
			continue
		}
		if pass.Rule.Exact() {
			scanned = append(scanned, group)
			continue
		}
		price := st.index.Price(scope, pass.Rule, pass.K)
		if !st.indexPays(scope, price) {
			scanned = append(scanned, group)
			continue
		}
		for _, q := range group {
			q.Pass = pass
			q.typicalCandidates = min(price.Refined, scope.Rows())
		}
		if len(groups) == 1 {
			return group, nil
		}
		indexed = append(indexed, group...)
	}
	return indexed, scanned
}

// stage names the work that a pool can do for several searches at once.
type stage int

const (
	refineCandidates stage = iota
	scanScopes
	scanUnindexed
)

// do runs a stage. An exact one takes a group for each key, and refineCandidates one of all the queries.
func (st *stages) do(ctx context.Context, which stage, groups [][]*query) error {
	switch which {
	case refineCandidates:
		return st.refineCandidates(ctx, groups[0])
	case scanScopes:
		return st.scanScopes(ctx, groups)
	default:
		return st.scanUnindexed(ctx, groups)
	}
}

// searchIndex offers queries the index's candidates. It returns those that need an exact scan after all.
func (st *stages) searchIndex(ctx context.Context, pass *index.Pass, queries []*query) (rest []*query, err error) {
	if len(queries) == 0 {
		return nil, nil
	}
	candidates := st.index.Price(st.scope, pass.Rule, pass.K).Candidates
	if err := st.share(ctx, refineCandidates, candidates, queries); err != nil {
		return nil, err
	}
	var declined []*query
	for _, q := range queries {
		if q.declined {
			declined = append(declined, q)
		}
	}
	if len(declined) > 0 {
		rest, err = st.searchDeeply(ctx, pass, declined)
	}
	st.counters.indexedQueries += len(queries)
	for _, q := range queries {
		st.counters.probes += q.probes
	}
	return rest, err
}

// scan runs an exact stage. Without keys there is one group, which other searches of the domain may join.
func (st *stages) scan(ctx context.Context, which stage, k int, groups [][]*query) error {
	if st.Keys != nil {
		return st.do(ctx, which, groups)
	}
	return st.share(ctx, which, k, groups[0])
}
