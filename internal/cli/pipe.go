package cli

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/adjoindb/adjoin/internal/source"
)

// interruptible lets Ctrl-C end a read or write that waits on a pipe. As an output, it is not replaced whole
// as a file is, so it has nothing to commit or abort.
type interruptible struct {
	ctx  context.Context
	file *os.File
}

// await runs a transfer, which must have a buffer of its own, as it may outlive the call.
func (p interruptible) await(transfer func([]byte) (int, error), buffer []byte) (int, error) {
	var n int
	done := make(chan error, 1)
	go func() {
		var err error
		n, err = transfer(buffer)
		done <- err
	}()
	select {
	case err := <-done:
		return n, err
	case <-p.ctx.Done():
		return 0, p.ctx.Err()
	}
}

func (p interruptible) Read(data []byte) (int, error) {
	const pipeBytes = 64 << 10 // what a pipe holds on Linux
	buffer := make([]byte, min(len(data), pipeBytes))
	n, err := p.await(p.file.Read, buffer)
	return copy(data, buffer[:n]), err
}

// Write goes through a buffer that stays in the CPU's cache.
func (p interruptible) Write(data []byte) (written int, err error) {
	const bufferBytes = 256 << 10
	buffer := make([]byte, min(len(data), bufferBytes))
	for written < len(data) && err == nil {
		var n int
		n, err = p.await(p.file.Write, buffer[:copy(buffer, data[written:])])
		written += n
	}
	return written, err
}

func (interruptible) Commit() error { return nil }
func (interruptible) Abort()        {}

// wholeInput fails where an input is empty, or is an Arrow stream that is read to its last byte: the reader of a
// complete one stops at the end-of-stream marker.
type wholeInput struct {
	r io.Reader
	// head is the first bytes, up to the length of Arrow's magic.
	head string
}

func (w *wholeInput) Read(p []byte) (int, error) {
	n, err := w.r.Read(p)
	w.head += string(p[:min(n, len(source.ArrowStreamMagic)-len(w.head))])
	if errors.Is(err, io.EOF) && (w.head == "" || w.head == source.ArrowStreamMagic) {
		err = errors.New("the pipe was closed before the end of its rows")
	}
	return n, err
}
