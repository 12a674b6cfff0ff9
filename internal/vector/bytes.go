package vector

import "unsafe"

// Number is a type that files hold as plain little-endian arrays, which is also how supported CPUs hold it.
type Number interface {
	~uint8 | ~uint16 | ~uint32 | ~int32 | ~uint64 | ~int64 | ~float32 | ~float64
}

// View returns the bytes as numbers, sharing their memory. They must be aligned for T.
func View[T Number](b []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/int(unsafe.Sizeof(T(0))))
}

// Bytes returns the numbers as bytes, sharing their memory.
func Bytes[T Number](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(T(0))))
}

// ExactHalf narrows a value that was widened from a finite half-precision one.
func ExactHalf(value float32) uint16 {
	value *= 0x1p-112
	bits := *(*uint32)(unsafe.Pointer(&value))
	return uint16(bits>>16&0x8000 | bits>>13&0x7fff)
}
