package agentbin

import (
	"archive/tar"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/tools"
	"github.com/grigri-dev/grigri/internal/atomicfile"
)

// MaxSize bounds an archive, and each program in it.
const MaxSize = 1 << 30

// Check refuses anything but an archive of the agent's programs.
func Check(archive io.Reader) error {
	return eachProgram(archive, func(string, io.Reader) error { return nil })
}

// Unpack replaces dir with the programs in an archive, if that is the one described.
func Unpack(archive io.Reader, described tools.Tools, dir string) (err error) {
	defer errors.DeferredAnnotatef(&err, "cannot unpack the agent")
	// The name is fixed, so what a crash leaves goes with the next attempt.
	temporary := filepath.Join(filepath.Dir(dir), ".unpacking")
	if err := os.RemoveAll(temporary); err != nil {
		return err
	}
	if err := os.MkdirAll(temporary, 0o755); err != nil {
		return err
	}
	defer os.RemoveAll(temporary)

	hash := sha256.New()
	hashed := io.TeeReader(io.LimitReader(archive, described.Size), hash)
	err = eachProgram(hashed, func(name string, content io.Reader) error {
		return writeProgram(filepath.Join(temporary, name), content)
	})
	if err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, hashed); err != nil {
		return err
	}
	if found := hex.EncodeToString(hash.Sum(nil)); found != described.SHA256 {
		return errors.Errorf("its SHA-256 is %s, not %s", found, described.SHA256)
	}
	if err := atomicfile.SyncDir(temporary); err != nil {
		return err
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := os.Rename(temporary, dir); err != nil {
		return err
	}
	return atomicfile.SyncDir(filepath.Dir(dir))
}

func writeProgram(path string, content io.Reader) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o755)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := io.Copy(file, content); err != nil {
		return err
	}
	return file.Sync()
}

func eachProgram(archive io.Reader, fn func(name string, content io.Reader) error) error {
	unzipped, err := gzip.NewReader(archive)
	if err != nil {
		return errors.NewNotValid(err, "it is not a gzipped tar")
	}
	missing := programs()
	for entries := tar.NewReader(unzipped); ; {
		header, err := entries.Next()
		switch {
		case errors.Is(err, io.EOF) && len(missing) == 0:
			return nil
		case errors.Is(err, io.EOF):
			return errors.NewNotValid(nil, "it has no "+missing[0])
		case err != nil:
			return errors.NewNotValid(err, "it is damaged")
		}
		i := slices.Index(missing, header.Name)
		if i < 0 || header.Typeflag != tar.TypeReg || header.Size > MaxSize {
			return errors.NewNotValid(errors.Errorf("it has %.100q", header.Name), "want only jujud and jujuc, as files of up to 1 GiB")
		}
		missing = slices.Delete(missing, i, i+1)
		if err := fn(header.Name, entries); err != nil {
			return err
		}
	}
}
