package work

import "golang.org/x/sys/unix"

// PreferHugePages makes reading a large buffer at random quicker. Such buffers start on a page.
func PreferHugePages(buffer []byte) { _ = unix.Madvise(buffer, unix.MADV_HUGEPAGE) }
