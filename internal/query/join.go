package query

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/adjoindb/adjoin/internal/columns"
	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/topk"
	"github.com/adjoindb/adjoin/internal/work"
)

// JoinOptions is what a join asks beyond its Options. The root package documents the fields.
type JoinOptions struct {
	LeftColumn               string
	Select, LeftSelect       []string
	KeepUnmatched            bool
	Match                    []Match
	ExcludeSelf, UniquePairs bool
	Audit                    Audit
	// AsSearch gives the result a search's columns, and never builds an index.
	AsSearch bool
}

// joiner is a join under way.
type joiner struct {
	*Searcher
	JoinOptions
	left       *leftReader
	leftColumn string
	layout     *layout
	schema     *arrow.Schema
	// outputRows is the size of the next batch of the result. It starts small, and follows the rows' real size.
	outputRows int
	emit       func(arrow.RecordBatch) error
}

// Join passes the result to emit in batches: at least one, so that an empty result still has its schema.
func (s *Searcher) Join(ctx context.Context, left Left, options JoinOptions, emit func(arrow.RecordBatch) error) error {
	ctx = s.counting(ctx)
	return s.withJoiner(ctx, left, options, func(j *joiner) error {
		j.emit = emit
		if worthwhile, err := j.worthIndexing(); err != nil {
			return err
		} else if worthwhile {
			if err := j.buildTemporary(ctx); err != nil {
				return err
			}
		}
		err := j.audit(ctx)
		if err != nil {
			return err
		}
		if j.UniquePairs {
			err = j.joinUnique(ctx)
		} else {
			err = j.eachBatch(ctx, "join", j.search, j.writeBatch)
		}
		if err == nil && s.stats.Rows == 0 {
			return j.write(ctx, nil, pairs{})
		}
		return err
	})
}

// withJoiner checks a join's options, opens its left side, and calls f.
func (s *Searcher) withJoiner(ctx context.Context, left Left, options JoinOptions, f func(*joiner) error) (err error) {
	if (options.ExcludeSelf || options.UniquePairs) && (left.Snapshot == nil || left.Snapshot.CommitID != s.snap.CommitID) {
		return fault.New(fault.ErrOption, "--exclude-self and --unique-pairs need the same table or files on both sides")
	}
	if !slices.Contains([]Audit{"", AuditAuto, AuditOn, AuditOff}, options.Audit) {
		return fault.New(fault.ErrOption, "unknown audit %q: use auto, on or off", options.Audit)
	}
	if options.UniquePairs {
		if s.post != nil || left.Domain != nil {
			return fault.New(fault.ErrOption, "--unique-pairs takes its rows from --where, and cannot filter either side in another way")
		}
		if options.KeepUnmatched {
			return fault.New(fault.ErrOption, "--unique-pairs cannot keep unmatched rows: a row may be only on the right of its pairs")
		}
		left.Domain = s.domain // either row of a pair may end up on the right, so both must qualify
	}
	j := &joiner{Searcher: s, JoinOptions: options, outputRows: 256}
	if j.left, err = openLeft(left); err != nil {
		return err
	}
	defer func() { j.left.stop() }()
	if err := j.resolve(); err != nil {
		return err
	}
	needed := append(j.layout.names(fromLeft), j.leftColumn)
	if len(j.Match) > 0 {
		if err := s.divide(ctx, j.left.side, j.Match); err != nil {
			return err
		}
		needed = append(needed, s.keys.left...)
	}
	if j.UniquePairs && (j.leftColumn != j.column || s.keys != nil && !slices.Equal(s.keys.left, s.keys.right)) {
		return fault.New(fault.ErrOption, "--unique-pairs needs the same vector and key columns on both sides")
	}
	j.left.start(ctx, s.env, needed)
	return f(j)
}

// rangeHits returns how many rows a range search may find for one batch, or 0 for other searches.
func rangeHits(options Options) int {
	const hitBytes = 64 // with room for its list to grow
	if !options.inRange() {
		return 0
	}
	return int(work.Memory() / 8 / hitBytes)
}

// eachBatch takes the left side in batches, and passes what find gives for each to use.
func (j *joiner) eachBatch(ctx context.Context, stage string, find func(context.Context, leftBatch) ([][]topk.Hit, error),
	use func(context.Context, leftBatch, [][]topk.Hit) error) error {
	p := j.firstPass()
	if j.mostHits = rangeHits(j.options); j.options.inRange() {
		p.k = defaultK
	}
	largest, progress := j.batchSize(p), j.env.Stage(stage, j.left.rows)
	for size := largest; ; {
		batch, err := j.left.take(size)
		if err != nil || batch.rows == 0 {
			return err
		}
		results, err := find(ctx, batch)
		if errors.Is(err, errTooManyHits) {
			j.left.giveBack(batch)
			size = max(1, batch.rows/8)
			continue
		}
		if err == nil {
			err = use(ctx, batch, results)
		}
		if err != nil {
			return err
		}
		size = min(size+size/8+1, largest)
		progress(batch.rows)
	}
}

// joinUnique goes through the left side twice: to find the pairs, and to write them.
func (j *joiner) joinUnique(ctx context.Context) error {
	const guessInRange = 100
	each := j.k
	if j.options.inRange() {
		each = guessInRange
	}
	unique := newUniquePairs(j.snap.NextRowID, each)
	defer unique.close()
	err := j.eachBatch(ctx, "join", j.search, func(_ context.Context, batch leftBatch, results [][]topk.Hit) (err error) {
		for i := 0; i < batch.rows && err == nil; i++ {
			err = unique.add(batch.ids[i], results[i])
		}
		return err
	})
	if err != nil {
		return err
	}
	names := j.layout.names(fromLeft)
	if len(names) == 0 {
		names = []string{j.leftColumn} // some column has to count the rows
	}
	j.left.start(ctx, j.env, names)
	return j.eachBatch(ctx, "write", func(_ context.Context, batch leftBatch) (results [][]topk.Hit, err error) {
		results = make([][]topk.Hit, batch.rows)
		for i := 0; i < batch.rows && err == nil; i++ {
			results[i], err = unique.take(batch.ids[i])
		}
		return results, err
	}, j.writeBatch)
}

func (j *joiner) resolve() (err error) {
	name := j.LeftColumn
	if name == "" && len(j.left.vectors) > 1 && j.left.dimensions[j.column] > 0 {
		name = j.column
	}
	if j.leftColumn, err = j.left.vectorColumn(name); err != nil {
		return err
	}
	noteRagged(j.env, j.left.schema, j.left.dimensions, name, j.leftColumn)
	if dim := j.left.dimensions[j.leftColumn]; dim > 0 && j.dim > 0 && dim != j.dim {
		return fault.New(fault.ErrInput, "the vectors of %s (column %q) have %d values from their first row on, but those of %s (column %q) have %d",
			j.left.name, j.leftColumn, dim, j.snap.Name, j.column, j.dim)
	}
	if j.AsSearch {
		j.layout, err = j.searchLayout(j.Select)
	} else {
		j.layout, err = j.joinLayout(j.left.side, j.LeftSelect, j.Select)
	}
	if err == nil {
		j.schema = j.layout.schema(j.env.Notice)
	}
	return err
}

// worthIndexing reports whether the join finishes sooner with a temporary index over plain files.
func (j *joiner) worthIndexing() (bool, error) {
	o := j.options
	if j.snap.Stored() || j.AsSearch || o.Exact || o.Recall == 1 || o.MinDistance != nil || j.dim == 0 || j.domain.Rows == 0 {
		return false, nil
	}
	if o.Settings != nil {
		return o.Settings.Plan == PlanIndex, nil
	}
	scanned := j.domain.Rows
	if j.keys != nil {
		scanned = j.keys.typicalRows()
	}
	queries := temporaryIndexQueries(j.snap.Rows(), scanned, j.dim, j.k)
	switch {
	case o.byHand() || queries == 0:
		return o.byHand() && (j.domain.Whole() && j.keys == nil || scanned >= fewestToProbe), nil
	case j.left.rows > 0:
		return j.left.rows >= int64(queries), nil
	}
	return j.left.has(queries)
}

// vectorsOf returns the queries of left rows.
func (j *joiner) vectorsOf(left leftBatch) (batch vectorBatch, err error) {
	for _, record := range left.records {
		vectors := columns.Of(record, j.leftColumn)
		if j.dim > 0 {
			if err := columns.CheckLengths(j.leftColumn, vectors, j.dim, left.first+int64(len(batch.vectors))); err != nil {
				return batch, fmt.Errorf("%s: %w", j.left.name, err)
			}
		}
		if batch.vectors = append(batch.vectors, columns.Floats(vectors)...); j.keys != nil {
			batch.keys = append(batch.keys, j.keys.of(record)...)
		}
	}
	if j.ExcludeSelf || j.UniquePairs {
		batch.selves = left.ids
	}
	return batch, nil
}

func (j *joiner) search(ctx context.Context, left leftBatch) ([][]topk.Hit, error) {
	batch, err := j.vectorsOf(left)
	if err != nil {
		return nil, err
	}
	return j.searchBatch(ctx, batch)
}
