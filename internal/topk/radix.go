package topk

import (
	"math/bits"
	"slices"
)

// SortByHigh sorts values by their high 32 bits, none of which is above most. It returns values or a new slice.
func SortByHigh(values []uint64, most uint32) []uint64 {
	const maxDigitBits = 11
	if len(values) < 512 {
		slices.Sort(values)
		return values
	}
	width := bits.Len32(most | 1)
	passes := (width + maxDigitBits - 1) / maxDigitBits
	digitBits := (width + passes - 1) / passes
	spare := make([]uint64, len(values))
	for pass := range passes {
		shift, mask := uint(32+pass*digitBits)&63, uint64(1<<digitBits-1)&(1<<maxDigitBits-1)
		var next [1 << maxDigitBits]int
		for _, value := range values {
			next[value>>shift&mask]++
		}
		start := 0
		for digit, count := range next[:mask+1] {
			next[digit] = start
			start += count
		}
		for _, value := range values {
			digit := value >> shift & mask
			spare[next[digit]] = value
			next[digit]++
		}
		values, spare = spare, values
	}
	return values
}
