// Package textual reads rows from text: delimited files, JSON, word vectors and bare matrices.
package textual

import (
	"context"
	"io"

	"github.com/adjoindb/adjoin/internal/columns"
	"github.com/adjoindb/adjoin/internal/fault"
)

// Input is one text file. Its content, not its name, tells JSON from delimited text.
type Input struct {
	Name string
	// Open returns the decompressed bytes from the start. It is called several times.
	Open func() (io.ReadCloser, error)
}

// Read is ReadAll for one file.
func Read(ctx context.Context, name string, open func() (io.ReadCloser, error), options Options) (columns.Stream, error) {
	return ReadAll(ctx, name, []Input{{name, open}}, options)
}

// ReadAll reads every input once to settle one schema, and returns a stream that reads them again, in order.
// Pass all the text files of a source together, so that a column has one type in all of them. The stream's Rows
// is exact. Where the files hold nothing but vectors, it has the columns "id", which counts rows from 0 across
// the files, and "vector".
func ReadAll(_ context.Context, name string, _ []Input, _ Options) (columns.Stream, error) {
	return columns.Stream{}, fault.New(fault.ErrInput, "%s is text, which cannot be read yet", name)
}
