//go:build !amd64 || purego

package simd

func fastest() kernels { return portable }
