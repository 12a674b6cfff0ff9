package indexing

import (
	"context"
	"math"
	"slices"

	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/search"
	"github.com/adjoindb/adjoin/internal/vector"
)

// StoredKs are the neighbour counts that a stored index is calibrated for.
var StoredKs = []int{1, 3, 10, 30, 100}

// An index is calibrated on up to mostQueries of a user's, all of which it keeps, and on none if there are under
// fewestQueries, which would tell too little. DrawnQueries is how many to choose those from, as logs repeat themselves.
const (
	mostQueries   = 600
	fewestQueries = 30
	DrawnQueries  = 4 * mostQueries
)

func withoutCopies(queries [][]float32) (different [][]float32) {
	var sample index.Sample
	for _, values := range queries {
		sample.Add(vector.Row{Values: values})
	}
	for _, row := range sample.Rows {
		different = append(different, row.Values)
	}
	return different
}

// mostCopies is the most copies of a sample row that are recognised as such.
const mostCopies = 64

// Calibrate opens a draft, and teaches its model which rules reach which recall for each of the ascending ks. The
// examples are the job's queries and the draft's sample rows. A kind that links its rows does so here, since that
// takes a calibrated index, and its links are then calibrated too.
func (j *Job) Calibrate(ctx context.Context, draft *Draft, ks []int) (index.Index, error) {
	idx, err := j.Kind.Open(ctx, j.Objects, func() (index.Model, error) { return draft.Model, nil }, draft.segments())
	if err != nil {
		return nil, err
	}
	examples, ks, err := j.examples(ctx, idx, draft.Sample, ks)
	if err != nil {
		return nil, err
	}
	if err := idx.Calibrate(ctx, j.Env, examples, ks); err != nil {
		return nil, err
	}
	linked, hasLinks := idx.(index.Linked)
	if !hasLinks {
		return idx, nil
	}
	if err := j.link(ctx, draft, linked); err != nil {
		return nil, err
	}
	return idx, linked.CalibrateWalks(ctx, j.Env, examples, ks)
}

// link stores a draft's links, and gives them to its open index.
func (j *Job) link(ctx context.Context, draft *Draft, idx index.Linked) error {
	var earlier *index.Links
	if len(draft.Kept) > 0 {
		earlier = draft.Updated.Links
	}
	links, err := idx.Link(ctx, j.Env, j.Objects, earlier)
	draft.Links = &links // which may be stored despite an error
	idx.UseLinks(j.Objects, links)
	return err
}

// examples finds the true neighbours of the job's queries and of some rows. It also returns the ks as far as the index
// has rows for them.
func (j *Job) examples(
	ctx context.Context, idx index.Index, rows []vector.Row, ks []int,
) ([]index.Example, []int, error) {
	corpus, err := search.IndexedRows(ctx, j.Env, j.Snapshot, j.Column, idx)
	if err != nil {
		return nil, nil, err
	}
	others := corpus.ScopeRows() - 1
	if others < 1 {
		return nil, ks, nil
	}
	ks = slices.Clone(ks)
	for i := range ks {
		ks[i] = min(ks[i], others)
	}
	ks = slices.Compact(ks)

	examples, err := corpus.Examples(ctx, j.Env, j.Queries, rows, slices.Max(ks)+mostCopies)
	for i := range examples {
		if examples[i].Self != index.NoSelf {
			examples[i].Copies = countCopies(j.Spec.Metric, &examples[i])
		}
	}
	return examples, ks, err
}

// countCopies counts the first neighbours of a sample row that are far nearer to it than the rest. Real queries have no
// such copies in the table, and would need more work than a row that has.
func countCopies(metric vector.Metric, example *index.Example) (copies int) {
	const squaredRatio = 0.06 // a copy is under a quarter as far as the next row
	self := float64(metric.Distance(example.Values, example.Values, 1))
	squared := func(rank int) float64 {
		distance := float64(example.Neighbors[rank].Distance)
		if metric == vector.L2 {
			return distance * distance
		}
		return math.Abs(distance - self)
	}
	farthest := 0.0
	for rank := range min(mostCopies, len(example.Neighbors)-1) {
		farthest = max(farthest, squared(rank))
		if farthest < squaredRatio*squared(rank+1) {
			copies = rank + 1
		}
	}
	return copies
}
