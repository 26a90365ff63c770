package charm

import (
	"io"
	"os"

	"github.com/juju/errors"
)

// OpenPacked opens a .charm file, or packs a directory into a temporary one, and returns its size.
func OpenPacked(path string) (*os.File, int64, error) {
	archive, err := openOrPack(path)
	if err != nil {
		return nil, 0, err
	}
	size, err := archive.Seek(0, io.SeekEnd)
	if err == nil {
		_, err = archive.Seek(0, io.SeekStart)
	}
	if err != nil {
		archive.Close()
		return nil, 0, errors.Annotate(err, "cannot read the charm")
	}
	return archive, size, nil
}

func openOrPack(path string) (*os.File, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		archive, err := os.Open(path)
		return archive, errors.Annotate(err, "cannot read the charm")
	}
	archive, err := os.CreateTemp("", "grigri-*.charm")
	if err != nil {
		return nil, errors.Annotate(err, "cannot pack the charm")
	}
	// Without a name, it goes however the process ends.
	if err = os.Remove(archive.Name()); err == nil {
		err = Pack(path, archive)
	}
	if err != nil {
		archive.Close()
		return nil, err
	}
	return archive, nil
}
