package blobstore

import (
	"os"
	"path/filepath"
	"slices"
)

// Replicas is the stores of the other controllers.
type Replicas interface {
	// Spread returns once a majority has a blob that this store has.
	Spread(sha string) error
	// Fetch puts a blob in this store, or fails with NotFound if nobody has it.
	Fetch(sha string) error
}

// Replicated returns a handle on the same blobs, through which Commit also waits
// for a majority of the controllers, and Open finds what any of them has.
func (s *Store) Replicated(replicas Replicas) *Store {
	return &Store{shelf: s.shelf, replicas: replicas}
}

// Missing returns those of the wanted blobs that are not in this store's own directory.
func (s *Store) Missing(wanted map[string]bool) []string {
	var missing []string
	for sha := range wanted {
		if _, err := os.Stat(filepath.Join(s.dir, sha)); err != nil && isSHA256(sha) {
			missing = append(missing, sha)
		}
	}
	slices.Sort(missing)
	return missing
}
