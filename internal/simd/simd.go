// Package simd holds the vector kernels, and all of the assembly. Each kernel has a portable twin in Go, and the
// fastest set that the CPU can run is chosen at start. GODEBUG=cpu.avx512f=off leaves AVX2; cpu.avx2=off, or the
// build tag purego, the portable set.
//
// Within one set, a result depends on the arguments alone. Between sets the last bits may differ.
//
// A kernel is a field of kernels, with an exported wrapper that states its contract. Assembly checks no bounds, so the
// wrapper does, by slicing its arguments or by reading their last elements. The twins are in portable.go. The program
// in gen/ writes the assembly for amd64, and that for arm64 is written by hand; select_*.go gather them into sets.
package simd

//go:generate go run -C gen . -out ../kernels_amd64.s -stubs ../kernels_amd64.go -pkg simd

// kernels is one implementation of every kernel.
type kernels struct {
	name string

	// Vectors.
	dot             func(a, b []float32) float32
	squaredDistance func(q, x []float32, scale float32) float32
	scaleSub        func(dst, x, minus []float32, scale float32)
	multiply        func(x, factors []float32)
	halfToFloat     func(dst []float32, src []uint16)
	butterfly       func(a, b []float32)
	hadamard64      func(x []float32) // transforms each run of 64 values
	hadamard256     func(x []float32) // likewise, unless nil
	prefetch        func(data []byte)

	// Selection.
	argMin    func(x []float32) int
	atMost    func(masks []uint32, x []float32, limit float32)
	places    func(places []uint16, masks []uint32) int
	partition func(keys []uint64, pivot uint64) int

	// The matrix product (matrix.go). The last two are nil unless the CPU multiplies bytes faster than pairs.
	round       func(pairs []word, x []float32, scale float32)
	product     func(out []float32, rows []word, scales []float32, m *Matrix)
	roundBytes  func(words []word, x []float32) (unit float32)
	byteProduct func(out []float32, rows []word, scales []float32, m *Matrix)

	// Codes that are stored row by row (fields.go).
	fieldDot func(code []byte, width int, q []int16) int32
	byteDots func(out *[8]int32, a, b []byte, q *[4][]int16)
	tableSum func(code []byte, tables []float32) float32

	// Codes that are stored in blocks (scan.go).
	maxGroupSum func(x []float32) float32 // the largest sum of the magnitudes in a group of four values
	signTables  func(tables []byte, x []float32, scale, middle float32)
	scan        func(codes []byte, scales []float32, queries []ScanQuery)
	scanBlock   func(codes []byte, scales []float32, query []ScanQuery)
}

// sets has those that the CPU can run, slowest first.
var (
	sets   = available()
	active = sets[len(sets)-1]
)

// Name says which set of kernels is in use.
func Name() string { return active.name }

// Dot returns the inner product of a and b.
func Dot(a, b []float32) float32 { return active.dot(a, b[:len(a)]) }

// SquaredDistance returns ‖scale·x − q‖². Products are rounded first, so it is 0 where q was made by scaling x.
func SquaredDistance(q, x []float32, scale float32) float32 {
	return active.squaredDistance(q, x[:len(q)], scale)
}

// ScaleSub sets dst to scale·x − minus. It may work in place.
func ScaleSub(dst, x, minus []float32, scale float32) {
	active.scaleSub(dst, x[:len(dst)], minus[:len(dst)], scale)
}

// Multiply multiplies x by factors, value by value.
func Multiply(x, factors []float32) { active.multiply(x, factors[:len(x)]) }

// HalfToFloat widens IEEE 754 half-precision values exactly, subnormals included.
func HalfToFloat(dst []float32, src []uint16) {
	const step = 8 // values that the kernel takes at once
	whole := len(dst) &^ (step - 1)
	if whole > 0 {
		active.halfToFloat(dst[:whole], src[:whole])
	}
	portableHalfToFloat(dst[whole:], src[whole:len(dst)])
}

// Butterfly replaces a and b with a + b and a − b.
func Butterfly(a, b []float32) { active.butterfly(a, b[:len(a)]) }

// Hadamard applies the unnormalised Walsh-Hadamard transform to x, whose length is a power of two from 64.
func Hadamard(x []float32) {
	transform, run := active.hadamard64, 64
	if active.hadamard256 != nil && len(x) >= 256 {
		transform, run = active.hadamard256, 256
	}
	transform(multipleOf(run, x))
	for half := run; half < len(x); half *= 2 {
		for at := 0; at < len(x); at += 2 * half {
			Butterfly(x[at:at+half], x[at+half:])
		}
	}
}

// ArgMin returns the first position of the least value of x, whose length is a multiple of BlockRows.
// Where x holds a NaN it returns some position.
func ArgMin(x []float32) int { return active.argMin(multipleOf(BlockRows, x)) }

// AtMost sets bit i of masks where x[i] is not above limit, NaN included, and clears it elsewhere.
// The length of x is a multiple of BlockRows.
func AtMost(masks []uint32, x []float32, limit float32) {
	active.atMost(masks[:len(x)/BlockRows], multipleOf(BlockRows, x), limit)
}

// Places lists the bits that are set in masks, in the start of buffer, which must have room for all their bits.
func Places(buffer []uint16, masks []uint32) []uint16 {
	_ = buffer[len(masks)*BlockRows-1]
	return buffer[:active.places(buffer, masks)]
}

// Partition moves the keys that are below pivot to the front, in some order, and counts them.
func Partition(keys []uint64, pivot uint64) int { return active.partition(keys, pivot) }

// Prefetch hints that data will soon be read.
func Prefetch(data []byte) { active.prefetch(data) }

// Touch prefetches only the two ends of data. That has the addresses of their pages translated, which in a virtual
// machine takes as long as the fetch itself.
func Touch(data []byte) {
	active.prefetch(data[:1])
	active.prefetch(data[len(data)-1:])
}

// RoundUp returns the least multiple of step that is not below n.
func RoundUp(n, step int) int { return (n + step - 1) / step * step }

// multipleOf returns x, and panics unless its length is a positive multiple of step.
func multipleOf(step int, x []float32) []float32 {
	if len(x) == 0 || len(x)%step != 0 {
		panic("simd: length is not a positive multiple of the kernel's step")
	}
	return x
}
