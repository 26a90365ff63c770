package blobstore

import (
	stderrors "errors"
	"os"
	"path/filepath"

	"github.com/juju/errors"
)

// Sweep deletes the blobs that are not in use, were not at the Sweep before, and
// have not been stored again since. Whoever stores a blob so has at least the
// time between two sweeps to record it. Readers keep what they have opened.
func (s *Store) Sweep(inUse map[string]bool) (deleted int, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	files, err := os.ReadDir(s.dir)
	if err != nil {
		return 0, errors.Annotate(err, "cannot list blobs")
	}
	unused := make(map[string]bool)
	var failures []error
	for _, file := range files {
		sha := file.Name()
		if !isSHA256(sha) || inUse[sha] {
			continue
		}
		if s.unused[sha] {
			err := os.Remove(filepath.Join(s.dir, sha))
			if err == nil {
				deleted++
				continue
			}
			failures = append(failures, errors.Annotate(err, "cannot delete blob"))
		}
		unused[sha] = true
	}
	s.unused = unused
	return deleted, stderrors.Join(failures...)
}

// keep moves staged content into place, out of the next Sweep's reach.
func (s *Store) keep(path, sha string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.unused, sha)
	return os.Rename(path, filepath.Join(s.dir, sha))
}
