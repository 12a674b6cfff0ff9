// Package formats reads and writes users' files as Arrow record batches.
package formats

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/store"
)

// Format is a kind of file.
type Format string

// The formats.
const (
	FormatParquet Format = "parquet"
	FormatArrow   Format = "arrow"
	FormatJSONL   Format = "jsonl"
	FormatCSV     Format = "csv"
	FormatTable   Format = "table"
)

// Expand returns the files that a file, folder or glob names, in order, by absolute path. In folders and globs,
// names that start with a dot or an underscore are left out, as Spark and Hive leave them out. So are
// the fragments of a table that lies within a folder.
func Expand(ctx context.Context, pattern string) ([]store.Info, error) {
	matches := []string{pattern}
	if _, err := os.Stat(pattern); errors.Is(err, fs.ErrNotExist) {
		if matches, _ = filepath.Glob(pattern); len(matches) == 0 {
			return nil, fault.New(fault.ErrNotFound, "%s: no such file or folder", pattern)
		}
		matches = slices.DeleteFunc(matches, func(path string) bool { return wildlyHidden(pattern, path) })
	}
	var files []store.Info
	for _, match := range matches {
		path, err := filepath.Abs(match)
		if err != nil {
			return nil, err
		}
		found, err := filesAt(ctx, path)
		if err != nil {
			return nil, err
		}
		for _, file := range found { // one file has one name, however it was reached
			if file.Name, err = filepath.EvalSymlinks(file.Name); err != nil {
				return nil, err
			}
			files = append(files, file)
		}
	}
	if len(files) == 0 {
		return nil, fault.New(fault.ErrNotFound, "%s holds no data files", pattern)
	}
	return files, nil
}

func filesAt(ctx context.Context, path string) ([]store.Info, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		file, err := store.Anywhere.Stat(ctx, path)
		return []store.Info{file}, err
	}
	files, err := store.Local(path).List(ctx, "")
	tables := map[string]bool{}
	for _, file := range files {
		if folder, _, ok := strings.Cut(file.Name, "/_versions/"); ok {
			tables[folder] = true
		}
	}
	files = slices.DeleteFunc(files, func(f store.Info) bool {
		parts := strings.Split(f.Name, "/")
		return slices.ContainsFunc(parts, hidden) || tables[strings.Join(parts[:max(len(parts)-2, 0)], "/")]
	})
	for i := range files {
		files[i].Name = store.Local(path).URI(files[i].Name)
	}
	return files, err
}

// wildlyHidden reports whether a wildcard of the pattern stands for a hidden name in a path that it matched.
func wildlyHidden(pattern, path string) bool {
	for ; filepath.Dir(path) != path; pattern, path = filepath.Dir(pattern), filepath.Dir(path) {
		if hidden(filepath.Base(path)) && !hidden(filepath.Base(pattern)) {
			return true
		}
	}
	return false
}

// InsideTable reports whether a path is in one of the folders that a table manages.
func InsideTable(path string) bool {
	folder, err := filepath.Abs(filepath.Dir(path))
	if err != nil || !slices.Contains([]string{"data", "_rows", "_indexes", "_versions"}, filepath.Base(folder)) {
		return false
	}
	_, err = os.Stat(filepath.Join(filepath.Dir(folder), "_versions"))
	return err == nil
}

func hidden(name string) bool { return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") }

// Detect tells an input's format from its first bytes, which it leaves unread.
func Detect(name string, r *bufio.Reader) (Format, error) {
	head, err := r.Peek(len(arrowFileMagic))
	switch {
	case bytes.HasPrefix(head, []byte("PAR1")):
		return FormatParquet, nil
	case bytes.HasPrefix(head, []byte(arrowFileMagic)), bytes.HasPrefix(head, []byte("\xff\xff\xff\xff")):
		return FormatArrow, nil
	case err != nil && !errors.Is(err, io.EOF):
		return "", err
	case len(head) == 0:
		return "", fault.New(fault.ErrInput, "%s is empty", name)
	}
	return "", fault.New(fault.ErrInput, "%s is neither Parquet nor Arrow IPC", name)
}

// DetectFile is Detect for a file on disk.
func DetectFile(path string) (Format, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return Detect(path, bufio.NewReaderSize(file, 16))
}
