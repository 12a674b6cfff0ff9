//go:build !unix

package store

// readAhead leaves the reading to page faults.
func (*Mapping) readAhead(Range) {}
