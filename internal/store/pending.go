package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// ErrNotDurable means that an object is in place, but might not outlive a crash.
var ErrNotDurable = errors.New("its folder could not be synced")

// BeforeStep, unless nil, is told of each step that changes the disk, and may fail it. It is there for tests
// that crash at every step in turn.
var BeforeStep func(step, path string) error

func step(name, path string, f func() error) error {
	if BeforeStep != nil {
		if err := BeforeStep(name, path); err != nil {
			return err
		}
	}
	return f()
}

// pendingFile is written under a hidden name beside its path and published once it is durable.
type pendingFile struct {
	pageWriter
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
	var file *os.File
	hidden := filepath.Join(folder, "."+rand.Text()+".tmp")
	err := step("create", hidden, func() (err error) {
		file, err = os.OpenFile(hidden, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		return errors.Unwrap(err) // without the hidden name
	})
	if err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", path, err)
	}
	if old, err := os.Stat(path); err == nil {
		_ = file.Chmod(old.Mode().Perm()) // not every file system has modes
	}
	return &pendingFile{pageWriter{out: file}, file, path, publish}, nil
}

func (p *pendingFile) Commit() error {
	defer p.Abort()
	if err := errors.Join(p.Flush(), step("sync", p.file.Name(), p.file.Sync), p.file.Close()); err != nil {
		return fmt.Errorf("cannot write %s: %w", p.path, err)
	}
	if err := step("publish", p.path, func() error { return p.publish(p.file.Name(), p.path) }); err != nil {
		return err
	}
	if err := syncFolder(filepath.Dir(p.path)); err != nil {
		return fmt.Errorf("%s was written, but %w: %w", p.path, ErrNotDurable, err)
	}
	return nil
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
	if err := step("mkdir", path, func() error { return os.Mkdir(path, 0o777) }); err != nil && !errors.Is(err, fs.ErrExist) {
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
	return step("sync folder", path, folder.Sync)
}
