package table

import (
	"context"
	"math"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/adjoindb/adjoin/internal/columns"
	"github.com/adjoindb/adjoin/internal/formats"
	"github.com/adjoindb/adjoin/internal/work"
)

// NoRow is the id for which Take gives NULLs.
const NoRow = math.MaxUint64

// takePlan says which rows to take from which chunks, and where each then goes.
type takePlan struct {
	chunks []Chunk
	rows   [][]columns.Ref // of each chunk
	order  []int           // of the chunks in storage
	result []columns.Ref   // into what was taken from each chunk
}

// Take returns the named columns of the rows with the given ids, which the snapshot has, in that order.
// It decodes each chunk that it needs once.
func (s *Snapshot) Take(ctx context.Context, env work.Env, names []string, ids []uint64) ([]arrow.Array, error) {
	return s.take(ctx, env, names, ids, (*Column).Cached)
}

// Sample is Take for rows that are wanted once. It bypasses the cache.
func (s *Snapshot) Sample(ctx context.Context, env work.Env, names []string, ids []uint64) ([]arrow.Array, error) {
	return s.take(ctx, env, names, ids, (*Column).Read)
}

func (s *Snapshot) take(ctx context.Context, env work.Env, names []string, ids []uint64,
	read func(*Column, context.Context, Chunk) (arrow.Array, error)) ([]arrow.Array, error) {
	if len(names) == 0 {
		return nil, nil
	}
	plan, err := s.planTake(ctx, ids)
	if err != nil {
		return nil, err
	}
	schema, taken := s.Project(names), make([]arrow.Array, len(names))
	return taken, env.For(ctx, len(names), func(_, i int) (err error) {
		t, reader, pieces := schema.Field(i).Type, s.Column(names[i]), make([]arrow.Array, len(plan.chunks))
		for _, c := range plan.order {
			whole, err := read(reader, ctx, plan.chunks[c])
			if err != nil {
				return err
			}
			if pieces[c], err = columns.Gather(t, []arrow.Array{whole}, plan.rows[c]); err != nil {
				return err
			}
		}
		taken[i], err = columns.Gather(t, pieces, plan.result)
		return err
	})
}

func (s *Snapshot) planTake(ctx context.Context, ids []uint64) (*takePlan, error) {
	plan := &takePlan{result: make([]columns.Ref, len(ids))}
	files := make([]*fragmentFile, len(s.Fragments))
	places := make([][]int32, len(s.Fragments)) // of each chunk in the plan, from 1
	for i, id := range ids {
		if id == NoRow {
			plan.result[i] = columns.Null
			continue
		}
		f := s.fragmentOf(id)
		if files[f] == nil {
			var err error
			if files[f], err = openFragment(ctx, s.objects, s.Fragments[f]); err != nil {
				return nil, err
			}
			places[f] = make([]int32, len(files[f].Chunks))
		}
		number, row := findRow(files[f].Chunks, files[f].offset(id))
		if places[f][number] == 0 {
			plan.chunks, plan.rows = append(plan.chunks, Chunk{files[f], number}), append(plan.rows, nil)
			places[f][number] = int32(len(plan.chunks))
		}
		place := places[f][number] - 1
		plan.result[i] = columns.Ref{Array: place, Row: int32(len(plan.rows[place]))}
		plan.rows[place] = append(plan.rows[place], columns.Ref{Row: row})
	}
	for _, fragment := range places {
		for _, place := range fragment {
			if place > 0 {
				plan.order = append(plan.order, int(place-1))
			}
		}
	}
	return plan, nil
}

func findRow(chunks []formats.Chunk, offset int64) (number int, row int32) {
	number = sort.Search(len(chunks), func(c int) bool { return chunks[c].First > offset }) - 1
	return number, int32(offset - chunks[number].First)
}

// fragmentOf returns the place of the fragment that has a row.
func (s *Snapshot) fragmentOf(id uint64) int {
	return sort.Search(len(s.Fragments), func(f int) bool { return s.Fragments[f].EndID > id })
}
