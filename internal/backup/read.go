package backup

import (
	"archive/tar"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/names"
)

// maxHeaderEntry bounds the manifest and the keys.
const maxHeaderEntry = 16 << 20

// Sink takes an archive's content as it is read, which is before the archive is known to be whole.
type Sink struct {
	// Items is given the store, some lines of JSON at a time.
	Items func(io.Reader) error
	Blob  func(content io.Reader, size int64) error
}

// Verify reads a whole archive. It fails with errors.NotValid if that is damaged
// or is no backup, and with errors.NotSupported if its format is a later one.
func Verify(in io.Reader) (Header, error) {
	return Read(in, Sink{Items: func(io.Reader) error { return nil }, Blob: func(io.Reader, int64) error { return nil }})
}

// Read is Verify that also hands the content to a sink.
func Read(in io.Reader, sink Sink) (Header, error) {
	zip, err := gzip.NewReader(in)
	if errors.Is(err, gzip.ErrHeader) || errors.Is(err, io.EOF) {
		return Header{}, errForeign()
	} else if err != nil {
		return Header{}, damaged(err)
	}
	r := &reader{tar: tar.NewReader(zip), sink: sink}
	for done := false; !done; {
		if done, err = r.next(); err != nil {
			return Header{}, err
		}
	}
	if _, err := r.tar.Next(); err == nil {
		return Header{}, damaged(errors.Errorf("there is more after %s", sumsEntry))
	}
	// gzip checks its own sum at its very end.
	if _, err := io.Copy(io.Discard, zip); err != nil {
		return Header{}, damaged(err)
	}
	return r.header, r.check()
}

type reader struct {
	tar      *tar.Reader
	sink     Sink
	header   Header
	sums     strings.Builder
	hasStore bool
}

// next reads one entry, and reports whether it was the last.
func (r *reader) next() (done bool, _ error) {
	entry, err := r.tar.Next()
	if r.sums.Len() == 0 && (errors.Is(err, tar.ErrHeader) || err == nil && entry.Name != manifestEntry) {
		return false, errForeign()
	} else if err != nil {
		return false, damaged(err)
	}
	hash := sha256.New()
	content := io.TeeReader(r.tar, hash)
	switch name := entry.Name; {
	case name == sumsEntry:
		return true, r.compareSums()
	case name == failureEntry:
		cause, _ := io.ReadAll(io.LimitReader(content, 4<<10))
		return false, errors.NewNotValid(nil, "the controller could not finish it: "+string(cause))
	case name == manifestEntry:
		err = r.readManifest(content)
	case name == keysEntry:
		if err = json.NewDecoder(io.LimitReader(content, maxHeaderEntry)).Decode(&r.header.Keys); err != nil {
			err = damaged(err)
		}
	case strings.HasPrefix(name, storeDir):
		r.hasStore, err = true, r.sink.Items(content)
	case strings.HasPrefix(name, blobsDir):
		err = r.sink.Blob(content, entry.Size)
	default:
		err = damaged(errors.Errorf("it has the entry %.100q", name))
	}
	if err != nil {
		return false, err
	}
	if _, err := io.Copy(io.Discard, content); err != nil {
		return false, damaged(err)
	}
	sha := fmt.Sprintf("%x", hash.Sum(nil))
	if want, isBlob := strings.CutPrefix(entry.Name, blobsDir); isBlob && want != sha {
		return false, damaged(errors.Errorf("%.100s has other content than its name says", entry.Name))
	}
	r.sums.WriteString(sumLine(sha, entry.Name))
	return false, nil
}

// readManifest looks at the format first, since a later one may have changed all else.
func (r *reader) readManifest(content io.Reader) error {
	var stamp struct{ Format int }
	data, err := io.ReadAll(io.LimitReader(content, maxHeaderEntry))
	if err == nil {
		err = json.Unmarshal(data, &stamp)
	}
	if stamp.Format > Format {
		return errors.NewNotSupported(nil, fmt.Sprintf(
			"it has format %d, and this release reads up to %d\nUse the release of Grigri that made it.", stamp.Format, Format))
	}
	if err == nil {
		err = json.Unmarshal(data, &r.header.Manifest)
	}
	if err != nil {
		return damaged(err)
	}
	return nil
}

func (r *reader) compareSums() error {
	listed, err := io.ReadAll(io.LimitReader(r.tar, int64(r.sums.Len())+1))
	if err != nil {
		return damaged(err)
	}
	if string(listed) != r.sums.String() {
		return damaged(errors.Errorf("its content does not match its %s", sumsEntry))
	}
	return nil
}

// check refuses an archive that is whole, and yet lacks what a restore needs.
func (r *reader) check() error {
	h := r.header
	if !r.hasStore || h.Keys.CAPrivateKey == "" || h.Format < 1 ||
		!names.IsValidController(h.ControllerUUID) || !names.IsValidModel(h.ModelUUID) || !names.IsValidMachine(h.Machine.ID) {
		return damaged(errors.New("its manifest, keys or store are incomplete"))
	}
	return nil
}

// Settings returns the configuration of the controller's model, checked and converted.
func (m Manifest) Settings() (config.Model, error) { return config.New(m.ModelConfig.Explicit()) }

func errForeign() error {
	return errors.NewNotValid(nil, "it is not a backup that Grigri made\nName a file from \"grigri create-backup\". Juju's own backups cannot be used.")
}

func damaged(cause error) error {
	if errors.Is(cause, io.EOF) || errors.Is(cause, io.ErrUnexpectedEOF) {
		return errors.NewNotValid(nil, "the archive is truncated")
	}
	return errors.NewNotValid(cause, "the archive is damaged")
}
