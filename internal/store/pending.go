package store

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

const writeBuffer = 256 << 10

// pendingFile is written under a hidden name beside its path and published once it is durable.
type pendingFile struct {
	*bufio.Writer
	file    *os.File
	path    string
	publish func(from, to string) error
}

func createPending(path string, makeFolders bool, publish func(from, to string) error) (Writer, error) {
	folder := filepath.Dir(path)
	if makeFolders {
		if err := makeDurableFolder(folder); err != nil {
			return nil, err
		}
	}
	file, err := os.OpenFile(filepath.Join(folder, "."+rand.Text()+".tmp"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	if old, err := os.Stat(path); err == nil {
		_ = file.Chmod(old.Mode().Perm()) // not every file system has modes
	}
	return &pendingFile{bufio.NewWriterSize(file, writeBuffer), file, path, publish}, nil
}

func (p *pendingFile) Commit() error {
	defer p.Abort()
	if err := errors.Join(p.Flush(), p.file.Sync(), p.file.Close()); err != nil {
		return fmt.Errorf("cannot write %s: %w", p.path, err)
	}
	if err := p.publish(p.file.Name(), p.path); err != nil {
		return err
	}
	return syncFolder(filepath.Dir(p.path))
}

func (p *pendingFile) Abort() {
	_ = p.file.Close()
	_ = os.Remove(p.file.Name())
}

func makeDurableFolder(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || path == filepath.Dir(path) {
		return err
	}
	if err := makeDurableFolder(filepath.Dir(path)); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncFolder(filepath.Dir(path))
}

func syncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil // a folder cannot be synced there
	}
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}
