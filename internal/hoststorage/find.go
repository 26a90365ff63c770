package hoststorage

import (
	"path/filepath"
	"strings"

	"github.com/juju/errors"
)

// Find returns the ids of the storage in a data directory whose agent cannot be
// asked. list names a directory's entries, and gives none for one that is absent.
func Find(dataDir string, list func(dir string) ([]string, error)) ([]string, error) {
	root := filepath.Join(dataDir, "storage")
	stores, err := list(root)
	if err != nil {
		return nil, errors.Trace(err)
	}
	var ids []string
	for _, store := range stores {
		entries, err := list(filepath.Join(root, store))
		if err != nil {
			return nil, errors.Trace(err)
		}
		for _, entry := range entries {
			if number, ok := strings.CutSuffix(entry, ownerSuffix); ok {
				ids = append(ids, store+"/"+number)
			}
		}
	}
	return ids, nil
}
