package backup

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/juju/errors"
)

// chunkSize is how much of the store is held in memory, since tar wants each entry's size first.
const chunkSize = 4 << 20

// Writer writes an archive: first all of the store, and then the blobs.
type Writer struct {
	zip     *gzip.Writer
	tar     *tar.Writer
	created time.Time
	chunk   bytes.Buffer
	chunks  int
	sums    strings.Builder
}

// NewWriter begins an archive. It sets the manifest's Format.
func NewWriter(out io.Writer, header Header) (*Writer, error) {
	// Most of an archive is blobs, which are compressed already.
	zip, err := gzip.NewWriterLevel(out, gzip.BestSpeed)
	if err != nil {
		return nil, errors.Trace(err)
	}
	w := &Writer{zip: zip, tar: tar.NewWriter(zip), created: header.Created}
	header.Format = Format
	if err := w.addJSON(manifestEntry, header.Manifest); err != nil {
		return nil, err
	}
	return w, w.addJSON(keysEntry, header.Keys)
}

// AddItem adds one of the store's items, as a line of JSON.
func (w *Writer) AddItem(item any) error {
	encoder := json.NewEncoder(&w.chunk)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(item); err != nil || w.chunk.Len() < chunkSize {
		return errors.Trace(err)
	}
	return w.flush()
}

// AddBlob adds a blob, unless its content has another hash.
func (w *Writer) AddBlob(sha string, size int64, content io.ReaderAt) error {
	hash := sha256.New()
	if _, err := io.Copy(hash, io.NewSectionReader(content, 0, size)); err != nil {
		return errors.Annotatef(err, "cannot read blob %s", sha)
	} else if fmt.Sprintf("%x", hash.Sum(nil)) != sha {
		return errors.Errorf("the controller's copy of blob %s is damaged", sha)
	}
	if err := w.flush(); err != nil {
		return err
	}
	return w.add(blobsDir+sha, size, io.NewSectionReader(content, 0, size))
}

// Close ends the archive.
func (w *Writer) Close() error {
	if err := w.flush(); err != nil {
		return err
	}
	return w.end(sumsEntry, w.sums.String())
}

// Abort ends the archive so that reading it fails with the cause.
func (w *Writer) Abort(cause error) error { return w.end(failureEntry, cause.Error()) }

func (w *Writer) end(name, text string) error {
	if err := w.add(name, int64(len(text)), strings.NewReader(text)); err != nil {
		return err
	}
	if err := w.tar.Close(); err != nil {
		return errors.Trace(err)
	}
	return errors.Trace(w.zip.Close())
}

func (w *Writer) flush() error {
	if w.chunk.Len() == 0 {
		return nil
	}
	w.chunks++
	return w.add(fmt.Sprintf("%s%06d.jsonl", storeDir, w.chunks), int64(w.chunk.Len()), &w.chunk)
}

func (w *Writer) addJSON(name string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err == nil {
		err = w.add(name, int64(len(data)), bytes.NewReader(data))
	}
	return errors.Trace(err)
}

func (w *Writer) add(name string, size int64, content io.Reader) error {
	hash := sha256.New()
	err := w.tar.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600, ModTime: w.created})
	if err == nil {
		_, err = io.CopyN(io.MultiWriter(w.tar, hash), content, size)
	}
	w.sums.WriteString(sumLine(fmt.Sprintf("%x", hash.Sum(nil)), name))
	return errors.Annotatef(err, "cannot write %s", name)
}

// sumLine is as sha256sum writes it.
func sumLine(sha, name string) string { return sha + "  " + name + "\n" }
