package graph

import "github.com/adjoindb/adjoin/internal/topk"

// queue is a binary heap with the least key first.
type queue []topk.Key

// least returns noKey if the queue is empty.
func (q queue) least() topk.Key {
	if len(q) == 0 {
		return noKey
	}
	return q[0]
}

func (q *queue) push(key topk.Key) {
	heap := append(*q, key)
	heap.raise(len(heap)-1, key)
	*q = heap
}

// raise places a key at i, or as far above as it belongs.
func (q queue) raise(i int, key topk.Key) {
	for i > 0 && key < q[(i-1)/2] {
		q[i] = q[(i-1)/2]
		i = (i - 1) / 2
	}
	q[i] = key
}

// pop removes the least key. The gap sinks to the bottom with no branch to mispredict, and the last key rises from
// there.
func (q *queue) pop() {
	heap := *q
	last := len(heap) - 1
	gap := 0
	for child := 1; child < last; child = 2*gap + 1 {
		child += topk.OneIfLess(heap[child+1], heap[child])
		heap[gap] = heap[child]
		gap = child
	}
	heap.raise(gap, heap[last])
	*q = heap[:last]
}
