package adjoin

import (
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/adjoindb/adjoin/internal/columns"
	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/query"
	"github.com/adjoindb/adjoin/internal/work"
)

// Source is rows to join or import: a [*Snapshot], [Paths], [Records] or [Reader].
type Source interface {
	open(ctx context.Context, env work.Env) (query.Left, error)
}

// Records is the batches of an Arrow reader, which the caller still has to release.
func Records(reader array.RecordReader) Source {
	return sourceFunc(func(context.Context, work.Env) (query.Left, error) {
		stream, err := columns.FromReader("the record batches", reader)
		return query.Left{Stream: stream}, err
	})
}

// Paths is the rows of tables, files, folders of files and globs, in that order, on disk or at s3:// URIs.
// Their columns must agree. docs/inputs.md lists the formats.
func Paths(paths ...string) Source { return ReadOptions{}.Paths(paths...) }

// Reader is the content of one file. The name is for messages, and its extension counts where the content cannot
// tell the format. An Arrow stream is read as it arrives; anything else goes to a scratch file first.
func Reader(name string, r io.Reader) Source { return ReadOptions{}.Reader(name, r) }

// ReadOptions settles what files leave open. The zero value finds everything from their content.
type ReadOptions struct {
	// With, unless nil, has further columns for the rows, in the same order and for just as many. Its column "id"
	// replaces theirs. Here a .txt file has one text a line, and a 1-D .npy is a column; both are named after the file.
	With Source
	// Format overrides detection: parquet, arrow, text, lines, npy, npz, word2vec, fvecs, ivecs, bvecs, fbin,
	// ibin, u8bin or i8bin.
	Format string
	// Arrays is the arrays to read from an .npz. The default is all that have a value for each row.
	Arrays []string

	// Delimiter separates the fields of text: one ASCII character, "tab" or "space".
	Delimiter string
	// Header is "yes", "no", or the number of the line that names the columns.
	Header string
	// Decimal is "." or ",".
	Decimal string
	// Encoding is a name such as "windows-1252", for text without a byte-order mark.
	Encoding string
	// VectorColumns is the columns of text that form one vector: names, ranges such as "first:last" and patterns
	// such as "emb_*". The single word "none" keeps all columns apart.
	VectorColumns []string
	// TextColumns are kept as text, whatever they look like.
	TextColumns []string
}

// Paths is [Paths] with these options.
func (o ReadOptions) Paths(paths ...string) Source { return files{ReadOptions: o, paths: paths} }

// Reader is [Reader] with these options.
func (o ReadOptions) Reader(name string, r io.Reader) Source {
	return files{ReadOptions: o, paths: []string{name}, pipe: r}
}

type sourceFunc func(ctx context.Context, env work.Env) (query.Left, error)

func (f sourceFunc) open(ctx context.Context, env work.Env) (query.Left, error) { return f(ctx, env) }

func openSource(ctx context.Context, env work.Env, source Source) (query.Left, error) {
	if source == nil {
		return query.Left{}, fault.New(ErrOption, "the source is nil")
	}
	return source.open(ctx, env)
}

// streamOf opens a source as one stream of all its columns.
func streamOf(ctx context.Context, env work.Env, source Source) (columns.Stream, error) {
	left, err := openSource(ctx, env, source)
	if err != nil {
		return columns.Stream{}, err
	}
	return left.All(ctx, env), nil
}
