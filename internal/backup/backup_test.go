package backup_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/backup"
)

func Test(t *testing.T) { gc.TestingT(t) }

type suite struct{}

var _ = gc.Suite(suite{})

const (
	uuid = "0f2a3b4c-1111-4222-8333-444455556666"
	blob = "a charm"
)

func blobHash() string { return fmt.Sprintf("%x", sha256.Sum256([]byte(blob))) }

func begin(c *gc.C, out io.Writer) *backup.Writer {
	w, err := backup.NewWriter(out, backup.Header{
		Manifest: backup.Manifest{Version: version.Current(), ControllerUUID: uuid, ModelUUID: uuid, Machine: backup.Machine{ID: "2"}},
		Keys:     backup.Keys{CAPrivateKey: "key"},
	})
	c.Assert(err, jc.ErrorIsNil)
	return w
}

func archive(c *gc.C, items ...string) []byte {
	var out bytes.Buffer
	w := begin(c, &out)
	for _, item := range items {
		c.Assert(w.AddItem(item), jc.ErrorIsNil)
	}
	c.Assert(w.AddBlob(blobHash(), int64(len(blob)), strings.NewReader(blob)), jc.ErrorIsNil)
	c.Assert(w.Close(), jc.ErrorIsNil)
	return out.Bytes()
}

type entry struct{ name, text string }

// repack makes a sound tar file of what edit does to an archive's entries.
func repack(c *gc.C, data []byte, edit func([]entry) []entry) []byte {
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	c.Assert(err, jc.ErrorIsNil)
	var entries []entry
	in := tar.NewReader(unzipped)
	for header, err := in.Next(); err == nil; header, err = in.Next() {
		text, err := io.ReadAll(in)
		c.Assert(err, jc.ErrorIsNil)
		entries = append(entries, entry{header.Name, string(text)})
	}
	var out bytes.Buffer
	zip := gzip.NewWriter(&out)
	packed := tar.NewWriter(zip)
	for _, e := range edit(entries) {
		c.Assert(packed.WriteHeader(&tar.Header{Name: e.name, Size: int64(len(e.text))}), jc.ErrorIsNil)
		_, err := io.WriteString(packed, e.text)
		c.Assert(err, jc.ErrorIsNil)
	}
	c.Assert(packed.Close(), jc.ErrorIsNil)
	c.Assert(zip.Close(), jc.ErrorIsNil)
	return out.Bytes()
}

func verify(data []byte) error {
	_, err := backup.Verify(bytes.NewReader(data))
	return err
}

func (suite) TestALargeStoreComesBackInPieces(c *gc.C) {
	large := strings.Repeat("x", 4<<20)
	var pieces []string
	keep := func(content io.Reader) error {
		text, err := io.ReadAll(content)
		pieces = append(pieces, strings.ReplaceAll(string(text), large, "LARGE"))
		return err
	}
	header, err := backup.Read(bytes.NewReader(archive(c, "<a>", large, "b")),
		backup.Sink{Items: keep, Blob: func(content io.Reader, _ int64) error { return keep(content) }})
	c.Assert(err, jc.ErrorIsNil)
	c.Check(pieces, jc.DeepEquals, []string{"\"<a>\"\n\"LARGE\"\n", "\"b\"\n", blob})
	c.Check(header.Format, gc.Equals, backup.Format)
	c.Check(header.Machine.ID, gc.Equals, "2")
	c.Check(header.Keys.CAPrivateKey, gc.Equals, "key")
}

func (suite) TestEveryTruncationAndEveryChangedByteIsRefused(c *gc.C) {
	// gzip's own header has fields that nothing reads.
	const gzipHeader = 10
	whole := archive(c, "a")
	for i := range whole {
		c.Check(errors.Is(verify(whole[:i]), errors.NotValid), jc.IsTrue, gc.Commentf("cut at %d", i))
		changed := slices.Clone(whole)
		changed[i] ^= 0xff
		if i >= gzipHeader {
			c.Check(verify(changed), gc.NotNil, gc.Commentf("changed at %d", i))
		}
	}
	c.Check(verify(whole[:len(whole)/2]), gc.ErrorMatches, "the archive is truncated")
}

func (suite) TestEditedArchivesAreRefused(c *gc.C) {
	whole := archive(c, "a")
	set := func(i int, text string) func([]entry) []entry {
		return func(e []entry) []entry { e[i].text = text; return e }
	}
	for _, test := range []struct {
		edit func([]entry) []entry
		want string
	}{
		{set(0, `{"format": 2, "version": {}}`), "it has format 2, and this release reads up to 1\n.*"},
		{set(2, "\"b\"\n"), "the archive is damaged: its content does not match its SHA256SUMS"},
		{set(3, "another"), "the archive is damaged: blobs/.* has other content than its name says"},
		{func(e []entry) []entry { return slices.Delete(e, 3, 4) }, "the archive is damaged: its content does not match its SHA256SUMS"},
		{func(e []entry) []entry { return e[:4] }, "the archive is truncated"},
		{func(e []entry) []entry { return append(e, e[2]) }, "the archive is damaged: there is more after SHA256SUMS"},
		{func([]entry) []entry { return []entry{{"juju-backup/metadata.json", "{}"}} }, "it is not a backup that Grigri made\n.*"},
	} {
		c.Check(verify(repack(c, whole, test.edit)), gc.ErrorMatches, test.want)
	}
	c.Check(verify(repack(c, whole, slices.Clone)), jc.ErrorIsNil)
	c.Check(verify([]byte("some notes of mine")), gc.ErrorMatches, "it is not a backup that Grigri made\n.*")
	c.Check(verify(archive(c)), gc.ErrorMatches, "the archive is damaged: its manifest, keys or store are incomplete")
}

func (suite) TestTheReaderLearnsWhyTheWriterGaveUp(c *gc.C) {
	var out bytes.Buffer
	w := begin(c, &out)
	c.Assert(w.Abort(w.AddBlob(blobHash(), 3, strings.NewReader("rot"))), jc.ErrorIsNil)
	c.Check(verify(out.Bytes()), gc.ErrorMatches, "the controller could not finish it: the controller's copy of blob .* is damaged")
}
