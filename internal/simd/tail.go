//go:build !purego && (amd64 || arm64)

package simd

// wholeStep is how many values a kernel takes at once, where another finishes the vector.
const wholeStep = 16

// withTail returns a kernel that gives whole as many steps of values as there are, and tail the rest.
func withTail(whole, tail func(a, b []float32)) func(a, b []float32) {
	return func(a, b []float32) {
		n := len(a) &^ (wholeStep - 1)
		if n > 0 {
			whole(a[:n], b)
		}
		if n < len(a) {
			tail(a[n:], b[n:])
		}
	}
}
