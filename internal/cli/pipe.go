package cli

import (
	"context"
	"os"
	"slices"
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
	buffer := make([]byte, min(len(data), 64<<10))
	n, err := p.await(p.file.Read, buffer)
	return copy(data, buffer[:n]), err
}

func (p interruptible) Write(data []byte) (int, error) {
	return p.await(p.file.Write, slices.Clone(data))
}
func (interruptible) Commit() error { return nil }
func (interruptible) Abort()        {}
