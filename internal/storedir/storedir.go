// Package storedir is what an agent may know of a controller's store without opening it:
// where it lies, and whether it is that of a member that has been removed.
package storedir

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/atomicfile"
)

// Under returns the store's directory on a machine.
func Under(dataDir string) string { return filepath.Join(dataDir, "db") }

func marker(dir string) string { return filepath.Join(dir, "removed") }

// MarkRemoved keeps the member in dir, if there is one, from starting again. With
// others that were removed, it could otherwise make up a majority of its own.
func MarkRemoved(dir string) error {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return errors.Trace(atomicfile.Write(marker(dir), nil, 0o600))
}

// Removed reports whether MarkRemoved has been called since Readmit.
func Removed(dir string) bool {
	_, err := os.Stat(marker(dir))
	return err == nil
}

// Readmit deletes the old member's data, and lets a new one start.
func Readmit(dir string) error {
	if err := os.RemoveAll(filepath.Join(dir, "member")); err != nil {
		return errors.Trace(err)
	}
	return errors.Trace(os.RemoveAll(marker(dir)))
}
