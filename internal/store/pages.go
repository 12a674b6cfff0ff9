package store

import "io"

// hugePage is the size of one on most systems.
const hugePage = 2 << 20

// pageWriter buffers writes into whole huge pages. Linux then caches and maps the file in such pages, which
// makes both writing it and reading it at random quicker. After an error, every call returns that.
type pageWriter struct {
	out    io.Writer
	buffer []byte
	err    error
}

func (w *pageWriter) Write(p []byte) (n int, err error) {
	for n < len(p) && w.err == nil {
		part := p[n:min(len(p), n+hugePage-len(w.buffer))]
		if len(w.buffer)+len(part) > max(cap(w.buffer), hugePage/32) { // small files stay cheap
			w.buffer = append(make([]byte, 0, hugePage), w.buffer...)
		}
		if w.buffer, n = append(w.buffer, part...), n+len(part); len(w.buffer) == hugePage {
			_ = w.Flush()
		}
	}
	return n, w.err
}

// Flush writes what is buffered.
func (w *pageWriter) Flush() error {
	if w.err == nil && len(w.buffer) > 0 {
		_, w.err = w.out.Write(w.buffer)
		w.buffer = w.buffer[:0]
	}
	return w.err
}
