package common

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/juju/errors"
)

// RemoveTree is os.RemoveAll for a tree in which a charm may have left
// directories that even their owner cannot write to.
func RemoveTree(root string) error {
	if err := os.RemoveAll(root); !errors.Is(err, fs.ErrPermission) {
		return errors.Trace(err)
	}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return errors.Trace(os.RemoveAll(root))
}
