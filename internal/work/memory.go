package work

import (
	"sync/atomic"
	"unsafe"
)

// DefaultMemory is the budget until SetMemory changes it.
const DefaultMemory = 4 << 30

// hugePageBytes is the size of a huge page on amd64, and on arm64 with 4 KiB pages.
const hugePageBytes = 2 << 20

var memory atomic.Int64

// Memory returns the process's budget in bytes.
func Memory() int64 {
	if set := memory.Load(); set > 0 {
		return set
	}
	return DefaultMemory
}

// SetMemory sets the process's budget; 0 restores the default.
func SetMemory(bytes int64) { memory.Store(bytes) }

// Resize returns a slice of length n, reusing s where it is large enough. The contents are unspecified.
func Resize[T any](s []T, n int) []T {
	if cap(s) < n {
		s = make([]T, n)
		if bytes := n * int(unsafe.Sizeof(s[0])); bytes >= hugePageBytes {
			PreferHugePages(unsafe.Slice((*byte)(unsafe.Pointer(&s[0])), bytes))
		}
	}
	return s[:n]
}
