package charm

import (
	"encoding/json"
	"maps"
	"os"
	"path"
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/atomicfile"
)

// Replace is Unpack over an earlier charm: it also deletes the paths that
// earlier archives had and this one lacks, and leaves what the charm made.
//
// The file at record lists the paths that came from archives. It names each
// before it is written, so after a crash Replace can be run again with any archive.
func Replace(archive, dir string, revision int, record string) error {
	return unpacking(archive, func(files *tree) error { return replace(files, dir, revision, record) })
}

func replace(files *tree, dir string, revision int, record string) error {
	var earlier []string
	if data, err := os.ReadFile(record); err == nil {
		if err := json.Unmarshal(data, &earlier); err != nil {
			return errors.Errorf("%s is damaged (%v): delete it, and the old charm's files will be left in place", record, err)
		}
	} else if !errors.Is(err, os.ErrNotExist) {
		return err
	}
	wanted := slices.Sorted(maps.Keys(files.entries))
	stale := slices.DeleteFunc(earlier, func(name string) bool { return name == "revision" || files.entries[name] != nil })
	if err := writePaths(record, slices.Concat(wanted, stale)); err != nil {
		return err
	}
	if err := unpack(files, dir, revision); err != nil || len(stale) == 0 {
		return err
	}
	if err := removeStale(dir, stale, files); err != nil {
		return err
	}
	return writePaths(record, wanted)
}

func writePaths(record string, paths []string) error {
	data, err := json.Marshal(paths)
	if err != nil {
		return err
	}
	return atomicfile.Write(record, data, 0o600)
}

// removeStale deletes only from the new charm's directories, so that it follows
// no link. Any other stale path goes, or has gone, with a directory above it.
func removeStale(dir string, stale []string, files *tree) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	changed := newTree()
	for _, name := range stale {
		parent := path.Dir(name)
		if e := files.entries[parent]; parent != "." && (e == nil || !e.mode.IsDir()) {
			continue
		}
		if err := root.RemoveAll(name); err != nil {
			return err
		}
		changed.entries[parent] = &entry{name: parent}
	}
	return syncDirs(root, changed.sorted())
}
