package query

import (
	"cmp"
	"encoding/binary"
	"math"
	"runtime"
	"slices"

	"github.com/adjoindb/adjoin/internal/store"
	"github.com/adjoindb/adjoin/internal/topk"
	"github.com/adjoindb/adjoin/internal/work"
)

const pairBytes = 20

type pair struct {
	earlier uint64
	topk.Hit
}

// uniquePairs files each pair of a self-join under its earlier row. The last row may still find the first, so
// pairs wait in scratch files, one for each range of earlier rows, and are sorted a range at a time.
type uniquePairs struct {
	span   uint64
	spools []*store.Spool
	// sorted is what is left of the ranges before next.
	sorted []pair
	next   int
}

// newUniquePairs is for row ids below endID, each of which finds about so many rows.
func newUniquePairs(endID uint64, each int) *uniquePairs {
	const mostSpools = 128
	spools := min(uint64(float64(endID)*float64(each)*pairBytes/float64(work.Memory()/8))+1, mostSpools)
	return &uniquePairs{span: endID/spools + 1, spools: make([]*store.Spool, spools)}
}

func (u *uniquePairs) close() {
	for _, spool := range u.spools {
		if spool != nil {
			spool.Abort()
		}
	}
}

// add files the hits of a row.
func (u *uniquePairs) add(id uint64, hits []topk.Hit) (err error) {
	var record [pairBytes]byte
	for _, hit := range hits {
		earlier := min(id, hit.RowID)
		spool := &u.spools[earlier/u.span]
		if *spool == nil {
			if *spool, err = store.NewSpool(); err != nil {
				return err
			}
		}
		binary.LittleEndian.PutUint64(record[:], earlier)
		binary.LittleEndian.PutUint64(record[8:], max(id, hit.RowID))
		binary.LittleEndian.PutUint32(record[16:], math.Float32bits(hit.Distance))
		if _, err := (*spool).Write(record[:]); err != nil {
			return err
		}
	}
	return nil
}

// take returns the later rows that a row is paired with, best first. Rows must be taken in order of id.
func (u *uniquePairs) take(id uint64) (hits []topk.Hit, err error) {
	for ; u.next <= int(id/u.span); u.next++ {
		if err := u.load(u.spools[u.next]); err != nil {
			return nil, err
		}
	}
	for ; len(u.sorted) > 0 && u.sorted[0].earlier == id; u.sorted = u.sorted[1:] {
		if len(hits) == 0 || hits[len(hits)-1].RowID != u.sorted[0].RowID {
			hits = append(hits, u.sorted[0].Hit)
		}
	}
	slices.SortStableFunc(hits, func(a, b topk.Hit) int { return cmp.Compare(a.Distance, b.Distance) })
	return hits, nil
}

func (u *uniquePairs) load(spool *store.Spool) error {
	if spool == nil {
		return nil
	}
	content, err := spool.Map()
	if err != nil {
		return err
	}
	defer runtime.KeepAlive(content)
	u.sorted = make([]pair, 0, len(content.Bytes)/pairBytes)
	for record := range slices.Chunk(content.Bytes, pairBytes) {
		hit := topk.Hit{RowID: binary.LittleEndian.Uint64(record[8:]), Distance: math.Float32frombits(binary.LittleEndian.Uint32(record[16:]))}
		u.sorted = append(u.sorted, pair{binary.LittleEndian.Uint64(record), hit})
	}
	slices.SortFunc(u.sorted, func(a, b pair) int {
		return cmp.Or(cmp.Compare(a.earlier, b.earlier), cmp.Compare(a.RowID, b.RowID), cmp.Compare(a.Distance, b.Distance))
	})
	return nil
}
