package search

import (
	"context"

	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/store"
	"github.com/adjoindb/adjoin/internal/table"
	"github.com/adjoindb/adjoin/internal/vector"
	"github.com/adjoindb/adjoin/internal/work"
)

// Corpus is what is searched: the vectors of some of a snapshot's rows. It does not change once a search has begun.
type Corpus struct {
	Snapshot *table.Snapshot
	Column   string
	// Dim is the length of the vectors, or 0 if the table has none yet.
	Dim    int
	Metric vector.Metric
	// Domain is the rows that may be found.
	Domain *table.Domain
	// Keys, unless nil, divides the domain, and a query finds only the rows of its own key.
	Keys *Keys

	// index is nil where none is used. Otherwise scope is the part of the domain that the index holds.
	index index.Index
	scope index.Scope
	// files watches those of a stored index.
	files *store.Watch
}

// setIndex makes the corpus use an index. Even where no rule of it is followed, it serves the domain's vectors.
func (c *Corpus) setIndex(ctx context.Context, env work.Env, idx index.Index) error {
	scope, err := c.scopeIn(ctx, env, idx)
	if err != nil {
		return err
	}
	scope.Use()
	c.index = idx
	c.scope = scope
	return nil
}

// scopeIn returns the domain's scope in an index, from the cache if it is there.
func (c *Corpus) scopeIn(ctx context.Context, env work.Env, idx index.Index) (index.Scope, error) {
	if c.Domain.Rows == int64(c.Snapshot.NextRowID) {
		return idx.Whole(), nil
	}
	info := idx.Info()
	key := store.Key{Object: c.Domain.Key, Part: "scope " + info.ID, Filter: true}
	return store.Cached(ctx, key, func() (index.Scope, int64, error) {
		domain := index.Selection{
			IDs:    c.Domain.Between(0, info.EndID),
			Bitmap: c.Domain.Bitmap(),
			Count:  int(c.Domain.Rows),
		}
		scopes, err := idx.Scopes(ctx, env, []index.Selection{domain})
		if err != nil {
			return nil, 0, err
		}
		scope := scopes[0]
		if scope.Rows() == info.Rows {
			return idx.Whole(), scope.HeapBytes(), nil
		}
		return scope, scope.HeapBytes(), nil
	})
}

// firstUnindexed returns the row id from which rows are in no index.
func (c *Corpus) firstUnindexed() uint64 {
	if c.index == nil {
		return 0
	}
	return c.index.Info().EndID
}

// unindexedRows counts the snapshot's rows that are in no index, whether or not they are in the domain.
func (c *Corpus) unindexedRows() int64 { return c.Snapshot.RowsFrom(c.firstUnindexed()) }

// TypicalRows returns how many rows a query may find, on average.
func (c *Corpus) TypicalRows() int64 {
	if c.Keys != nil {
		return c.Keys.typicalRows
	}
	return c.Domain.Rows
}

// keyOf returns the key of the queries that may find a row, or NoKey. Without keys, all have the key 0.
func (c *Corpus) keyOf(id uint64) int32 {
	switch {
	case c.Keys != nil:
		return c.Keys.ofRow(id)
	case c.Domain.Has(id):
		return 0
	}
	return NoKey
}

// scanCost estimates the nanoseconds for one query to score so many rows exactly.
func (c *Corpus) scanCost(rows int64) float64 { return index.ScanCost(float64(rows), c.Dim) }

// indexPays reports whether a scope is searched through the index at a price, rather than scanned exactly. The batch
// plays no part, or a query's answer would depend on it.
func (c *Corpus) indexPays(scope index.Scope, price index.Price) bool {
	const worthwhile = 0.75 // at nearly the same cost, the exact answer is better
	return scope.Whole() || price.Nanoseconds < worthwhile*c.scanCost(int64(scope.Rows()))
}

// rulePays is indexPays for a rule's price.
func (c *Corpus) rulePays(scope index.Scope, rule index.Rule, k int) bool {
	return scope.Whole() || c.indexPays(scope, c.index.Price(scope, rule, k))
}
