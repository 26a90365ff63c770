package local

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/juju/errors"
)

// readDir lists the names in dir. One that is gone, or never could be, has none.
func readDir(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !isAbsent(err) {
		return nil, errors.Trace(err)
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, nil
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG)
}

// removeAll also removes the read-only directories that workloads leave.
func removeAll(dir string) error {
	if err := os.RemoveAll(dir); err == nil || isAbsent(err) {
		return nil
	}
	// What cannot be opened up here is reported by the second attempt.
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return errors.Annotatef(os.RemoveAll(dir), "cannot remove %q", dir)
}

// linkOrCopy installs a program. Machines that share one file share its memory too.
func linkOrCopy(from, to string) error {
	from, err := filepath.EvalSymlinks(from)
	if err != nil {
		return err
	}
	if os.Link(from, to) == nil {
		return nil
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	copied, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o755)
	if err != nil {
		return err
	}
	defer copied.Close()
	if _, err := io.Copy(copied, source); err != nil {
		return err
	}
	return copied.Sync()
}

// tryLock locks f until every copy of its descriptor is closed.
func tryLock(f *os.File) (bool, error) {
	err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, errors.Annotatef(err, "cannot lock %q", f.Name())
}

// stillAt is false once the open file f has been deleted from path, or replaced.
func stillAt(f *os.File, path string) bool {
	open, err := f.Stat()
	if err != nil {
		return true
	}
	named, err := os.Stat(path)
	if err != nil {
		return !isAbsent(err)
	}
	return os.SameFile(open, named)
}
