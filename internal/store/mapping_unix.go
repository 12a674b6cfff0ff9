//go:build unix

package store

import (
	"os"

	"golang.org/x/sys/unix"
)

// readAhead has the system start reading a range, and no more than that.
func (m *Mapping) readAhead(r Range) {
	_ = unix.Madvise(m.Bytes[r.Offset&^int64(os.Getpagesize()-1):r.End()], unix.MADV_WILLNEED) // only advice
}
