package topk

import (
	"math/bits"
	"slices"
	"unsafe"
)

// Sorter sorts values by their high 32 bits, with memory that it reuses.
type Sorter struct{ Values, spare []uint64 }

// SortByHigh sorts Values, which it may move.
func (s *Sorter) SortByHigh() {
	const maxDigitBits, fewest = 11, 256
	if len(s.Values) < fewest {
		slices.Sort(s.Values)
		return
	}
	least := slices.Min(s.Values) >> 32
	width := bits.Len64(slices.Max(s.Values)>>32 - least | 1)
	passes := (width + maxDigitBits - 1) / maxDigitBits
	digitBits := (width + passes - 1) / passes
	values, spare := s.Values, slices.Grow(s.spare[:0], len(s.Values))[:len(s.Values)]
	for pass := range passes {
		shift, mask := uint(pass*digitBits)&63, uint64(1<<digitBits-1)&(1<<maxDigitBits-1)
		var next [1 << maxDigitBits]uint32
		for _, value := range values {
			next[(value>>32-least)>>shift&mask]++
		}
		start := uint32(0)
		for digit, count := range next[:mask+1] {
			next[digit] = start
			start += count
		}
		for _, value := range values {
			digit := (value>>32 - least) >> shift & mask
			spare[next[digit]] = value
			next[digit]++
		}
		values, spare = spare, values
	}
	s.Values, s.spare = values, spare
}

// SortKeys returns the keys in order. They are valid until the sorter is used again.
func (s *Sorter) SortKeys(keys []Key) []Key {
	s.Values = append(s.Values[:0], words(keys)...)
	s.SortByHigh()
	sorted := unsafe.Slice((*Key)(unsafe.SliceData(s.Values)), len(keys))
	for start, end := 0, 1; start < len(sorted); end++ {
		if end == len(sorted) || sorted[end]>>32 != sorted[start]>>32 {
			if end-start > 1 {
				slices.Sort(sorted[start:end])
			}
			start = end
		}
	}
	return sorted
}
