// Package logfile is a file that lines can be appended to for ever, in bounded space.
package logfile

import (
	"cmp"
	"os"
	"path/filepath"
	"sync"

	"github.com/juju/errors"
)

// defaultLimit is the size at which a log file is set aside.
const defaultLimit = 50 << 20

// File appends to a file, and keeps one full file before it as PATH.1.
// Unlike lumberjack it starts no goroutine, which would outlive a removed unit.
type File struct {
	path  string
	limit int64

	mu   sync.Mutex
	file *os.File
	size int64
}

// New returns a File, which its first write opens.
func New(path string) *File { return &File{path: path, limit: defaultLimit} }

// Paths returns the files that may hold its lines, oldest first.
func (f *File) Paths() []string { return []string{f.path + ".1", f.path} }

func (f *File) Write(line []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.open(); err != nil {
		return 0, errors.Trace(err)
	}
	if f.size+int64(len(line)) > f.limit {
		_ = f.file.Close()
		f.file = nil
		if err := cmp.Or(os.Rename(f.path, f.path+".1"), f.open()); err != nil {
			return 0, errors.Trace(err)
		}
	}
	n, err := f.file.Write(line)
	f.size += int64(n)
	return n, errors.Trace(err)
}

func (f *File) open() error {
	if f.file != nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(f.path), 0o755); err != nil {
		return errors.Trace(err)
	}
	file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return errors.Trace(err)
	}
	info, err := file.Stat()
	if err != nil {
		_ = file.Close()
		return errors.Trace(err)
	}
	f.file, f.size = file, info.Size()
	return nil
}

// Close releases the file until the next write.
func (f *File) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file == nil {
		return nil
	}
	file := f.file
	f.file = nil
	return errors.Trace(file.Close())
}

// Remove closes and deletes the file and the one before it.
func (f *File) Remove() error {
	_ = f.Close()
	for _, path := range f.Paths() {
		if err := os.Remove(path); err != nil && !os.IsNotExist(err) {
			return errors.Trace(err)
		}
	}
	return nil
}
