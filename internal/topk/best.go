// Package topk keeps the best few of many scored rows. What is kept never depends on the order of arrival.
package topk

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"
)

// Hit is a row and its distance.
type Hit struct {
	RowID    uint64
	Distance float32
}

func (h Hit) before(other Hit) bool {
	return h.Distance < other.Distance || h.Distance == other.Distance && h.RowID < other.RowID
}

// Best keeps the k first hits by (distance, row id) within inclusive bounds. It is safe for concurrent use.
type Best struct {
	limit atomic.Uint32
	floor float32
	mu    sync.Mutex
	k     int
	// heap has the worst on top once there are k, unless the hits have so far arrived in ascending order.
	heap      []Hit
	ascending bool
}

// Reset empties b. It keeps hits in buffer, and grows beyond it only as they arrive.
func (b *Best) Reset(k int, floor, ceiling float32, buffer []Hit) {
	b.k, b.floor, b.heap, b.ascending = k, floor, buffer[:0], true
	b.limit.Store(math.Float32bits(ceiling))
}

// Limit returns the distance above which Push has no effect. It never rises.
func (b *Best) Limit() float32 { return math.Float32frombits(b.limit.Load()) }

// Push offers a hit.
func (b *Best) Push(hit Hit) {
	if hit.Distance <= b.Limit() && hit.Distance >= b.floor {
		b.mu.Lock()
		b.insert(hit)
		b.mu.Unlock()
	}
}

func (b *Best) insert(hit Hit) {
	if n := len(b.heap); n < b.k {
		b.ascending = b.ascending && (n == 0 || b.heap[n-1].before(hit))
		if b.heap = append(b.heap, hit); n+1 < b.k {
			return
		}
		if b.ascending {
			b.limit.Store(math.Float32bits(hit.Distance))
			return
		}
		heapify(b.heap)
	} else {
		if b.ascending {
			slices.Reverse(b.heap) // which makes it a heap
			b.ascending = false
		}
		if hit.before(b.heap[0]) {
			sink(b.heap, 0, hit)
		}
	}
	b.limit.Store(math.Float32bits(b.heap[0].Distance))
}

// Sorted returns the hits, best first. Nothing may be pushed afterwards.
func (b *Best) Sorted() []Hit {
	if b.ascending {
		return b.heap
	}
	if len(b.heap) < b.k {
		heapify(b.heap)
	}
	for end := len(b.heap) - 1; end > 0; end-- {
		last := b.heap[end]
		b.heap[end] = b.heap[0]
		sink(b.heap[:end], 0, last)
	}
	return b.heap
}

func heapify(heap []Hit) {
	for i := len(heap)/2 - 1; i >= 0; i-- {
		sink(heap, i, heap[i])
	}
}

// sink places hit in the subtree at i, replacing its root.
func sink(heap []Hit, i int, hit Hit) {
	for child := 2*i + 1; child < len(heap); i, child = child, 2*child+1 {
		if child+1 < len(heap) && heap[child].before(heap[child+1]) {
			child++
		}
		if !hit.before(heap[child]) {
			break
		}
		heap[i] = heap[child]
	}
	heap[i] = hit
}
