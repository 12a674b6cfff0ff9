//go:build !(amd64 || arm64) || purego

package simd

func fastest() kernels { return portable }
