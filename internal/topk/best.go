// Package topk keeps the best few of many scored rows. What is kept never depends on the order of arrival.
//
// A Reservoir collects one query's candidates while codes are scanned, by estimated score and position in the index.
// Best collects its results, by exact distance and row id, from any number of goroutines.
package topk

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/adjoindb/adjoin/internal/simd"
)

// Hit is a row and its distance.
type Hit struct {
	RowID    uint64
	Distance float32
}

// Before orders hits by distance, and then by row id.
func (h Hit) Before(other Hit) bool {
	return h.Distance < other.Distance || h.Distance == other.Distance && h.RowID < other.RowID
}

// Best keeps the k first hits by (distance, row id) within inclusive bounds. It is safe for concurrent use.
type Best struct {
	// limit has the bits of a float32. It is read without the lock, so that most hits are turned away cheaply.
	limit atomic.Uint32
	floor float32
	// first is the start of the memory that Reset was given.
	first []byte

	mu sync.Mutex
	k  int
	// hits is in order of arrival until there are k. From then on it is a heap with the worst on top, except that it
	// stays as it is for as long as ascending holds.
	hits []Hit
	// ascending says that hits is sorted, best first, because that is how they arrived.
	ascending bool
}

// Reset empties b. It keeps hits in buffer, and grows beyond it only as they arrive.
func (b *Best) Reset(k int, floor, ceiling float32, buffer []Hit) {
	b.k = k
	b.floor = floor
	const mostPrefetched = 16
	b.hits = buffer[:0]
	b.first = bytesOf(buffer[:min(cap(buffer), mostPrefetched)])
	b.ascending = true
	b.setLimit(ceiling)
}

// Limit returns the distance above which Push has no effect. It never rises.
func (b *Best) Limit() float32 { return math.Float32frombits(b.limit.Load()) }

func (b *Best) setLimit(distance float32) { b.limit.Store(math.Float32bits(distance)) }

// Prefetch hints that a hit will soon be pushed, where the first few are kept. It is safe beside pushes.
func (b *Best) Prefetch() { simd.Prefetch(b.first) }

// Push offers a hit.
func (b *Best) Push(hit Hit) {
	if hit.Distance <= b.Limit() && hit.Distance >= b.floor {
		b.mu.Lock()
		if len(b.hits) < b.k {
			b.add(hit)
		} else {
			b.replaceWorst(hit)
		}
		b.mu.Unlock()
	}
}

// add keeps a hit while there is room for it.
func (b *Best) add(hit Hit) {
	if n := len(b.hits); n > 0 && !b.hits[n-1].Before(hit) {
		b.ascending = false
	}
	b.hits = append(b.hits, hit)
	switch {
	case len(b.hits) < b.k:
	case b.ascending:
		b.setLimit(hit.Distance)
	default:
		heapify(b.hits)
		b.setLimit(b.hits[0].Distance)
	}
}

// replaceWorst keeps a hit in place of the worst of k, if it is better.
func (b *Best) replaceWorst(hit Hit) {
	if b.ascending {
		slices.Reverse(b.hits) // which makes it a heap
		b.ascending = false
	}
	if hit.Before(b.hits[0]) {
		sink(b.hits, 0, hit)
	}
	b.setLimit(b.hits[0].Distance)
}

// Sorted returns the hits, best first. Nothing may be pushed afterwards.
func (b *Best) Sorted() []Hit {
	if b.ascending {
		return b.hits
	}
	if len(b.hits) < b.k {
		heapify(b.hits)
	}
	// Heapsort: move the worst to the end, and mend the heap before it.
	for end := len(b.hits) - 1; end > 0; end-- {
		displaced := b.hits[end]
		b.hits[end] = b.hits[0]
		sink(b.hits[:end], 0, displaced)
	}
	return b.hits
}

func heapify(heap []Hit) {
	for i := len(heap)/2 - 1; i >= 0; i-- {
		sink(heap, i, heap[i])
	}
}

// sink places hit in the subtree at i, replacing its root.
func sink(heap []Hit, i int, hit Hit) {
	for child := 2*i + 1; child < len(heap); child = 2*i + 1 {
		if child+1 < len(heap) && heap[child].Before(heap[child+1]) {
			child++
		}
		if !hit.Before(heap[child]) {
			break
		}
		heap[i] = heap[child]
		i = child
	}
	heap[i] = hit
}
