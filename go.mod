module github.com/adjoindb/adjoin

go 1.26.8

require (
	github.com/edsrzf/mmap-go v1.2.0
	github.com/maypok86/otter/v2 v2.4.0
	golang.org/x/sync v0.25.0
	golang.org/x/sys v0.50.0
)
