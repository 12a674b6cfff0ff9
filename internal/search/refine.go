package search

import (
	"context"
	"sync"
	"unsafe"

	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/simd"
	"github.com/adjoindb/adjoin/internal/topk"
	"github.com/adjoindb/adjoin/internal/vector"
	"github.com/adjoindb/adjoin/internal/work"
)

// refineBytes is the most exact vectors that all workers together hold at once.
const refineBytes = 32 << 20

// refineCandidates asks the index for the queries' candidates, and refines them.
func (st *stages) refineCandidates(ctx context.Context, queries []*query) error {
	found, err := st.findCandidates(ctx, queries)
	if err != nil {
		return err
	}
	return st.refine(ctx, queries, found)
}

// refine reads each distinct candidate once, and offers it only to the queries whose candidate it is.
func (st *stages) refine(ctx context.Context, queries []*query, found *candidates) error {
	if len(found.groups) == 0 {
		return nil
	}
	workers := min(st.env.Workers(), found.buckets)
	chunkRows := max(1, int(min(refineBytes, work.Memory()/batchShare))/workers/st.index.Info().VectorBytes)
	return st.env.For(ctx, found.buckets, func(_, bucket int) (err error) {
		r := refiners.Get().(*refiner)
		defer refiners.Put(r)
		refs := found.sorted(bucket, &r.sorter)
		st.counters.candidates.Add(int64(len(refs)))
		for len(refs) > 0 {
			refs, err = r.scoreChunk(ctx, st, queries, refs, chunkRows)
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// findCandidates returns those to score exactly. The index's own hits are kept at once.
func (st *stages) findCandidates(ctx context.Context, queries []*query) (*candidates, error) {
	asked := make([]*index.Query, len(queries))
	expected := 0
	for i, q := range queries {
		asked[i] = &q.Query
		expected += q.typicalCandidates
	}
	all := st.newCandidates(expected)
	return all, st.askIndex(ctx, asked, func(first int, found []index.Found) {
		estimates := 0
		for i := range found {
			q := queries[first+i]
			q.probes = found[i].Probes
			q.crowded = found[i].Crowded
			q.unlike = found[i].Unlike
			q.declined = found[i].Declined
			q.extraMisses = found[i].ExtraMisses
			for _, hit := range found[i].Hits {
				q.best.Push(hit)
			}
			if q.Pass.Rule.Refine == 0 {
				estimates += len(found[i].Hits)
			}
		}
		st.counters.candidates.Add(int64(estimates))
		all.add(first, found)
	})
}

// newCandidates has room for about so many.
func (st *stages) newCandidates(refs int) *candidates {
	mostBuckets := 256
	if st.Snapshot.Remote() { // each bucket may cost its worker a round trip
		mostBuckets = min(mostBuckets, st.env.Workers())
	}
	return newCandidates(refs, mostBuckets, st.index.Info().EndAddress)
}

// askIndex is the index's Candidates, whose work it counts.
func (st *stages) askIndex(ctx context.Context, queries []*index.Query, deliver func(int, []index.Found)) error {
	done, err := st.index.Candidates(ctx, st.env, queries, deliver)
	st.counters.partitions.Add(done.Partitions)
	st.counters.codes.Add(done.Codes)
	st.counters.vectors.Add(done.Vectors)
	st.counters.candidates.Add(done.Vectors)
	return err
}

// refiner is the buffers for one bucket of candidates. It serves one worker at a time.
type refiner struct {
	sorter    topk.Sorter
	addresses []uint32
}

var refiners = sync.Pool{New: func() any { return new(refiner) }}

// scoreChunk scores the sorted refs of up to so many rows, and returns the rest.
func (r *refiner) scoreChunk(
	ctx context.Context, st *stages, queries []*query, refs []uint64, rows int,
) ([]uint64, error) {
	// A query's values are fetched into the CPU's cache so many refs ahead, and its struct, which points to them, earlier.
	const valuesAhead, structAhead, mostPrefetchedValues = 2, 6, 512

	r.addresses = append(r.addresses[:0], addressOf(refs[0]))
	for i := 1; i < len(refs) && len(r.addresses) < rows; i++ {
		if addressOf(refs[i]) != addressOf(refs[i-1]) {
			r.addresses = append(r.addresses, addressOf(refs[i]))
		}
	}
	release := st.counters.holdVectors(len(r.addresses), st.index.Info().VectorBytes)
	defer release()

	metric := st.Metric
	err := st.vectors().Each(ctx, r.addresses, st.env.Workers(), func(row vector.Row) {
		rest := refs
		for address := addressOf(rest[0]); len(rest) > 0 && addressOf(rest[0]) == address; rest = rest[1:] {
			if len(rest) > structAhead {
				coming := queries[queryOf(rest[structAhead])]
				simd.Prefetch(unsafe.Slice((*byte)(unsafe.Pointer(coming)), unsafe.Offsetof(coming.key)))
			}
			if len(rest) > valuesAhead {
				coming := queries[queryOf(rest[valuesAhead])]
				simd.Prefetch(vector.Bytes(coming.Values[:min(len(row.Values), mostPrefetchedValues)]))
				coming.best.Prefetch()
			}
			queries[queryOf(rest[0])].offer(metric, &row)
		}
		refs = rest
	})
	return refs, err
}
