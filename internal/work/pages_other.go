//go:build !linux

package work

func PreferHugePages([]byte) {}
