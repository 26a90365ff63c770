// Package clientstore keeps what a client knows of its controllers, accounts
// and models, in the files under JUJU_DATA that Juju's own clients read.
//
// A real Juju may share the directory. Entries and keys that Grigri does not
// know survive every change, and a file is rewritten only if its content
// changes. Files are private to their owner and replaced atomically, under a
// lock that keeps concurrent commands from losing each other's changes.
//
// Juju drops unknown keys when it writes, so what only Grigri knows is in a
// file of its own, grigri.yaml.
package clientstore

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/juju/errors"
	"go.yaml.in/yaml/v3"

	"github.com/grigri-dev/grigri/internal/atomicfile"
	"github.com/grigri-dev/grigri/internal/yamlin"
)

const (
	lockRetry   = 5 * time.Millisecond
	lockTimeout = 30 * time.Second
)

// Store is a directory of client files. It need not exist.
type Store struct {
	Dir string
}

// Locate finds the store that the environment names.
func Locate(getenv func(string) string) (Store, error) {
	var dir string
	switch {
	case getenv("JUJU_DATA") != "":
		dir = getenv("JUJU_DATA")
	case getenv("XDG_DATA_HOME") != "":
		dir = filepath.Join(getenv("XDG_DATA_HOME"), "juju")
	case getenv("HOME") != "":
		dir = filepath.Join(getenv("HOME"), ".local", "share", "juju")
	default:
		return Store{}, errors.New("cannot find a place for the client's files: set JUJU_DATA or HOME")
	}
	dir, err := filepath.Abs(dir)
	return Store{Dir: dir}, errors.Annotate(err, "cannot find the client's files")
}

// Read returns the files as they are at one moment. It creates nothing.
func (s Store) Read(ctx context.Context) (*Files, error) {
	unlock, err := s.lock(ctx, (*flock.Flock).TryRLockContext)
	if errors.Is(err, fs.ErrNotExist) {
		return &Files{}, nil
	} else if err != nil {
		return nil, err
	}
	defer unlock()
	return s.load()
}

// Update saves what change does to the files, unless it fails. Other commands
// wait while it runs, so it must not use the network.
func (s Store) Update(ctx context.Context, change func(*Files) error) error {
	unlock, err := s.lockToWrite(ctx)
	if err != nil {
		return err
	}
	defer unlock()

	files, err := s.load()
	if err != nil {
		return err
	}
	before, err := files.render()
	if err != nil {
		return err
	}
	if err := change(files); err != nil {
		return err
	}
	if err := s.addCompanions(files); err != nil {
		return err
	}
	if err := s.removeCompanions(files); err != nil {
		return err
	}
	after, err := files.render()
	if err != nil {
		return err
	}
	for _, doc := range files.documents() {
		if !bytes.Equal(before[doc.name], after[doc.name]) {
			if err := replace(filepath.Join(s.Dir, doc.name), after[doc.name]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s Store) lockToWrite(ctx context.Context) (unlock func(), _ error) {
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return nil, errors.Annotate(err, "cannot make the directory for the client's files")
	}
	return s.lock(ctx, (*flock.Flock).TryLockContext)
}

// lock locks the directory itself, which leaves no lock file behind and works
// where the directory cannot be written.
func (s Store) lock(ctx context.Context, try func(*flock.Flock, context.Context, time.Duration) (bool, error)) (unlock func(), _ error) {
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	lock := flock.New(s.Dir, flock.SetFlag(os.O_RDONLY))
	if _, err := try(lock, ctx, lockRetry); errors.Is(err, context.DeadlineExceeded) {
		return nil, errors.Errorf("cannot lock %s: another command has held it for %v\nLet that command finish, or end it.", s.Dir, lockTimeout)
	} else if err != nil {
		return nil, errors.Annotatef(err, "cannot lock %s", s.Dir)
	}
	return func() { _ = lock.Close() }, nil
}

func (s Store) load() (*Files, error) {
	files := &Files{}
	for _, doc := range files.documents() {
		node, err := yamlin.ReadFile(filepath.Join(s.Dir, doc.name))
		if err == nil {
			err = node.Decode(doc.content)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, errors.Annotate(err, "cannot read the client's files")
		}
	}
	if files.own.Version > ownFormat {
		return nil, errors.Errorf("cannot read %s: it has format %d, and this client knows up to %d\nUse a newer grigri.",
			filepath.Join(s.Dir, ownFileName), files.own.Version, ownFormat)
	}
	return files, nil
}

// render returns each file's text, which is nil if it has nothing to say.
func (f *Files) render() (map[string][]byte, error) {
	texts := map[string][]byte{}
	for _, doc := range f.documents() {
		text, err := encode(doc.content)
		if err != nil {
			return nil, errors.Annotatef(err, "cannot encode %s", doc.name)
		}
		texts[doc.name] = text
	}
	return texts, nil
}

func encode(content any) ([]byte, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(content); err != nil || text.String() == "{}\n" {
		return nil, err
	}
	return text.Bytes(), nil
}

// replace writes a private file atomically, or removes it if there is no
// text. A file that is a link, as dotfile managers make, stays one.
func replace(path string, text []byte) error {
	if info, err := os.Lstat(path); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			path = target
		}
	} else if text == nil {
		return remove(path)
	}
	dir := filepath.Dir(path)
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		err = atomicfile.Write(path, text, 0o600)
	}
	return errors.Annotatef(err, "cannot write %s", path)
}

func remove(path string) error {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return errors.Annotate(err, "cannot remove a client file")
	}
	return nil
}
