// Package blobstore keeps large, immutable files, such as charms, under their SHA-256.
//
// A blob is complete and on disk before it can be opened, so a record written
// after Put or Commit never points at a missing or partial file, even after a
// crash. Content is streamed, never held in memory. One Store owns its directory.
package blobstore

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/vitals"
)

// Blob identifies some content.
type Blob struct {
	// SHA256 is in lower-case hex.
	SHA256 string
	Size   int64
}

// Store is a directory of blobs. It is safe for concurrent use.
type Store struct {
	*shelf
	// replicas is set on a handle from Replicated.
	replicas Replicas
}

// shelf is what all the handles on one directory share.
type shelf struct {
	dir string

	mu sync.Mutex
	// unused has the blobs that the next Sweep may delete.
	unused map[string]bool
}

// Open makes the directory if need be, and drops uploads that a crash cut short.
func Open(dir string) (*Store, error) {
	s := &Store{shelf: &shelf{dir: dir}}
	err := os.RemoveAll(s.stagingDir())
	if err == nil {
		err = os.MkdirAll(s.stagingDir(), 0o700)
	}
	if err == nil {
		err = flush(filepath.Dir(filepath.Clean(dir)))
	}
	if err != nil {
		return nil, errors.Annotate(err, "cannot open the blob store")
	}
	return s, nil
}

func (s *Store) stagingDir() string { return filepath.Join(s.dir, "staging") }

// Put stores the content of r, unless it is longer than limit bytes.
func (s *Store) Put(r io.Reader, limit int64) (Blob, error) {
	staged, err := s.Stage(r, limit)
	if err != nil {
		return Blob{}, err
	}
	defer staged.Discard()
	return staged.Blob, staged.Commit()
}

// Open returns the blob's content, or a NotFound error.
func (s *Store) Open(sha string) (*os.File, error) {
	if !isSHA256(sha) {
		return nil, errors.NotValidf("SHA-256 %q", sha)
	}
	file, err := os.Open(filepath.Join(s.dir, sha))
	if errors.Is(err, os.ErrNotExist) && s.replicas != nil {
		if err := s.replicas.Fetch(sha); err != nil {
			return nil, err
		}
		file, err = os.Open(filepath.Join(s.dir, sha))
	}
	if errors.Is(err, os.ErrNotExist) {
		return nil, errors.NotFoundf("blob %s", sha)
	}
	return file, errors.Annotate(err, "cannot open blob")
}

func isSHA256(text string) bool {
	return len(text) == 2*sha256.Size && strings.Trim(text, "0123456789abcdef") == ""
}

// Staged is content that can be inspected before it is kept.
type Staged struct {
	Blob
	// Path holds the content until Commit or Discard.
	Path  string
	store *Store
}

// Stage copies r to disk. Content longer than limit bytes gets a
// QuotaLimitExceeded error. The caller must Commit or Discard the result.
func (s *Store) Stage(r io.Reader, limit int64) (_ *Staged, err error) {
	defer errors.DeferredAnnotatef(&err, "cannot store file")
	file, err := os.CreateTemp(s.stagingDir(), "")
	if err != nil {
		return nil, err
	}
	staged := &Staged{Path: file.Name(), store: s}
	hash := sha256.New()
	staged.Size, err = io.Copy(io.MultiWriter(vitals.Sparing{File: file, Dir: s.dir}, hash), io.LimitReader(r, limit+1))
	if closeErr := file.Close(); err == nil {
		err = closeErr
	}
	if err == nil && staged.Size > limit {
		err = errors.WithType(errors.Errorf("it is larger than the limit of %s", humanize.IBytes(uint64(limit))), errors.QuotaLimitExceeded)
	}
	if err != nil {
		staged.Discard()
		return nil, err
	}
	staged.SHA256 = hex.EncodeToString(hash.Sum(nil))
	return staged, nil
}

// Commit keeps the content until Sweep finds it unused.
func (s *Staged) Commit() error {
	err := flush(s.Path)
	if err == nil {
		err = s.store.keep(s.Path, s.SHA256)
	}
	if err == nil {
		err = flush(s.store.dir)
	}
	if err == nil && s.store.replicas != nil {
		err = s.store.replicas.Spread(s.SHA256)
	}
	return errors.Annotate(err, "cannot store file")
}

// Discard drops the content. After Commit it does nothing.
func (s *Staged) Discard() {
	_ = os.Remove(s.Path) // Whatever is left goes when the store is next opened.
}

// flush writes a file's content, or a directory's entries, to disk.
func flush(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}
