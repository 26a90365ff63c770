// Package atomicfile replaces files so that a crash leaves the old content or the new, never a mixture.
package atomicfile

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/juju/errors"
)

// Write replaces a file, and returns once the change would survive a power cut.
func Write(path string, data []byte, mode fs.FileMode) error {
	dir := filepath.Dir(path)
	if err := renameio.WriteFile(path, data, mode, renameio.WithTempDir(dir), renameio.WithStaticPermissions(mode)); err != nil {
		return errors.Trace(err)
	}
	return SyncDir(dir)
}

// SyncDir returns once a directory's entries would survive a power cut.
func SyncDir(dir string) error {
	parent, err := os.Open(dir)
	if err != nil {
		return errors.Trace(err)
	}
	defer parent.Close()
	return errors.Trace(parent.Sync())
}
