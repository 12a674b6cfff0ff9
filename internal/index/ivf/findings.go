package ivf

import (
	"context"
	"slices"

	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/topk"
	"github.com/adjoindb/adjoin/internal/work"
)

// findings turns the positions that a group's scan kept into what index.Found promises. It keeps its buffers from
// group to group.
type findings struct {
	found []index.Found
	// The slices of found are cut from these.
	addresses []uint32
	estimates []topk.Hit
	// unnamed has, for each estimate, its position in the high half and its place in estimates in the low one.
	unnamed    topk.Sorter
	partitions []int32
	ranked     topk.Sorter
}

// collect returns what each query of a prober found, which is valid until the next call. It takes the result of
// addressesByPosition.
func (f *findings) collect(ctx context.Context, p *prober, byPosition []uint32) ([]index.Found, error) {
	var addresses, estimates int
	for i, q := range p.queries {
		if kept := len(p.states[i].Top.Keys()); q.Pass.Rule.Refine > 0 {
			addresses += kept
		} else {
			estimates += kept
		}
	}
	f.found = work.Resize(f.found, len(p.queries))
	f.addresses = work.Resize(f.addresses, addresses)[:0]
	f.estimates = work.Resize(f.estimates, estimates)[:0]
	f.unnamed.Values = f.unnamed.Values[:0]

	for i, q := range p.queries {
		o := &p.orders[i]
		found := index.Found{Probes: p.routes[i].probes, Unlike: o.unlike, Declined: o.declined, ExtraMisses: o.extraMisses}
		if o.walks() {
			f.found[i] = found
			continue
		}
		if q.Pass.Bound != nil {
			found.Crowded = p.crowded(i, *q.Pass.Bound)
		}
		kept := p.states[i].Top.Keys()
		if q.Pass.Deep {
			kept = f.ranked.SortKeys(kept)
		}
		if q.Pass.Rule.Refine > 0 {
			found.Addresses = f.addAddresses(kept, byPosition)
		} else {
			found.Hits = f.addEstimates(kept, p.index.model, q)
		}
		f.found[i] = found
	}
	if estimates == 0 {
		return f.found, nil
	}
	return f.found, f.nameEstimates(ctx, p)
}

func (f *findings) addAddresses(kept []topk.Key, byPosition []uint32) []uint32 {
	first := len(f.addresses)
	f.addresses = f.addresses[:first+len(kept)]
	added := f.addresses[first:]
	for i, key := range kept {
		added[i] = key.Position()
	}
	if byPosition != nil {
		for i, position := range added {
			added[i] = byPosition[position]
		}
	}
	return added
}

// addEstimates returns hits that still lack their row ids.
func (f *findings) addEstimates(kept []topk.Key, m *model, q *index.Query) []topk.Hit {
	first := len(f.estimates)
	for _, key := range kept {
		f.unnamed.Values = append(f.unnamed.Values, uint64(key.Position())<<32|uint64(len(f.estimates)))
		f.estimates = append(f.estimates, topk.Hit{Distance: m.distanceOf(q.Row, key.Score())})
	}
	return f.estimates[first:]
}

// nameEstimates gives the estimates their row ids, from the partitions that were just scanned.
func (f *findings) nameEstimates(ctx context.Context, p *prober) error {
	f.unnamed.SortByHigh()
	unnamed := f.unnamed.Values
	f.partitions = f.partitions[:0]
	for _, entry := range unnamed {
		f.partitions = append(f.partitions, p.index.partitionAt(uint32(entry>>32)))
	}
	slices.Sort(f.partitions)
	return p.reader.each(ctx, p.index, slices.Compact(f.partitions), false, func(piece piece) error {
		for len(unnamed) > 0 && uint32(unnamed[0]>>32) < piece.end() {
			position, place := uint32(unnamed[0]>>32), uint32(unnamed[0])
			f.estimates[place].RowID = piece.rowID(position)
			unnamed = unnamed[1:]
		}
		return nil
	})
}
