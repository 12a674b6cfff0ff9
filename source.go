package adjoin

import (
	"bufio"
	"context"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/adjoindb/adjoin/internal/columns"
	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/formats"
	"github.com/adjoindb/adjoin/internal/query"
	"github.com/adjoindb/adjoin/internal/store"
	"github.com/adjoindb/adjoin/internal/table"
	"github.com/adjoindb/adjoin/internal/work"
)

// Source is rows to join or import: a [*Snapshot], [Paths], [Records] or [Reader].
type Source interface {
	open(ctx context.Context, env work.Env) (query.Left, error)
}

type sourceFunc func(ctx context.Context, env work.Env) (query.Left, error)

func (f sourceFunc) open(ctx context.Context, env work.Env) (query.Left, error) { return f(ctx, env) }

func openSource(ctx context.Context, env work.Env, source Source) (query.Left, error) {
	if source == nil {
		return query.Left{}, fault.New(ErrOption, "the source is nil")
	}
	return source.open(ctx, env)
}

// Records is the batches of an Arrow reader, which the caller still has to release.
func Records(reader array.RecordReader) Source {
	return sourceFunc(func(context.Context, work.Env) (query.Left, error) {
		stream, err := columns.FromReader("the record batches", reader)
		return query.Left{Stream: stream}, err
	})
}

// Reader is the content of one Parquet or Arrow IPC file. The name is for messages. An Arrow stream is read as
// it arrives; the formats that end in a footer go to a scratch file first.
func Reader(name string, r io.Reader) Source {
	return sourceFunc(func(ctx context.Context, _ work.Env) (left query.Left, err error) {
		buffered := bufio.NewReader(r)
		format, err := formats.Detect(name, buffered)
		if err != nil {
			return left, err
		}
		if format == formats.FormatArrow && !formats.IsArrowFile(buffered) {
			left.Stream, err = formats.ReadArrow(name, buffered)
			return left, err
		}
		content, err := store.Spooled(buffered)
		if err != nil {
			return left, err
		}
		if format == formats.FormatArrow {
			left.Stream, err = formats.ReadArrow(name, io.NewSectionReader(content, 0, int64(len(content.Bytes))))
		} else {
			left.Snapshot, err = table.Spooled(ctx, name, content)
		}
		return left, err
	})
}

// Paths is the rows of tables, files, folders of files and globs, in that order, on disk or at s3:// URIs.
// Their columns must agree.
func Paths(paths ...string) Source {
	return sourceFunc(func(ctx context.Context, env work.Env) (query.Left, error) {
		parts, err := openPaths(ctx, paths)
		if err != nil {
			return query.Left{}, err
		}
		if len(parts) == 1 {
			return parts[0].open(ctx, env)
		}
		stream, err := concatenate(ctx, env, strings.Join(paths, ", "), parts)
		return query.Left{Stream: stream}, err
	})
}

// openPaths returns a source for each table, for each run of Parquet files, and for each other file.
func openPaths(ctx context.Context, paths []string) (parts []Source, err error) {
	if len(paths) == 0 {
		return nil, fault.New(ErrOption, "no path was given")
	}
	var run []store.Info
	endRun := func() {
		if files := run; len(files) > 0 {
			parts, run = append(parts, sourceFunc(func(ctx context.Context, _ work.Env) (left query.Left, err error) {
				left.Snapshot, err = table.Plain(ctx, strings.Join(paths, ", "), files)
				return left, err
			})), nil
		}
	}
	for _, path := range paths {
		st, guess, err := tableAt(ctx, path)
		if err != nil {
			return nil, err
		}
		if st != nil {
			endRun()
			parts = append(parts, sourceFunc(func(ctx context.Context, _ work.Env) (left query.Left, err error) {
				left.Snapshot, err = table.Latest(ctx, st, guess)
				return left, err
			}))
			continue
		}
		files, err := formats.Expand(ctx, path)
		if err != nil {
			return nil, err
		}
		detected, err := formats.DetectFiles(ctx, files)
		if err != nil {
			return nil, err
		}
		for i, file := range files {
			if detected[i] == formats.FormatParquet {
				run = append(run, file)
				continue
			}
			endRun()
			parts = append(parts, arrowFile(file))
		}
	}
	endRun()
	return parts, nil
}

func arrowFile(file store.Info) Source {
	return sourceFunc(func(ctx context.Context, _ work.Env) (left query.Left, err error) {
		left.Stream, err = formats.ReadArrow(file.Name, formats.ReadAhead(ctx, file))
		return left, err
	})
}

// streamOf opens a source as one stream of all its columns.
func streamOf(ctx context.Context, env work.Env, source Source) (columns.Stream, error) {
	left, err := openSource(ctx, env, source)
	if err != nil {
		return columns.Stream{}, err
	}
	return left.All(ctx, env), nil
}

func concatenate(ctx context.Context, env work.Env, name string, parts []Source) (columns.Stream, error) {
	first, err := streamOf(ctx, env, parts[0])
	return columns.Stream{Name: name, Schema: first.Schema, Batches: func(yield func(arrow.RecordBatch, error) bool) {
		for i, part := range parts {
			stream, err := first, error(nil)
			if i > 0 {
				stream, err = streamOf(ctx, env, part)
			}
			if err == nil {
				if difference := columns.Difference(first.Schema, stream.Schema); difference != "" {
					err = fault.New(ErrInput, "%s differs from %s: %s", stream.Name, first.Name, difference)
				}
			}
			if err != nil {
				yield(nil, err)
				return
			}
			for batch, err := range stream.Batches {
				if err == nil {
					batch = columns.Arrange(first.Schema, batch)
				}
				if !yield(batch, err) || err != nil {
					return
				}
			}
		}
	}}, err
}
