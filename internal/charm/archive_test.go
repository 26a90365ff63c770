package charm_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
)

type archiveSuite struct{}

var _ = gc.Suite(archiveSuite{})

// listing describes each file and link under dir; a star marks an executable.
func listing(c *gc.C, dir string) []string {
	var lines []string
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		info, err := d.Info()
		if target, notLink := os.Readlink(filepath.Join(dir, name)); notLink == nil {
			name += " -> " + target
		} else if err == nil && info.Mode()&0o100 != 0 {
			name += "*"
		}
		lines = append(lines, name)
		return err
	})
	c.Assert(err, jc.ErrorIsNil)
	return lines
}

func (archiveSuite) TestPackAndUnpack(c *gc.C) {
	files := charmtest.Files{
		"metadata.yaml": "name: web\nrequires: {db: pgsql}",
		"hooks/install": "#!/bin/sh\n", "hooks/start": "-> install", "hooks/db-relation-joined": "true", "hooks/helper": "true",
		".git/HEAD": "", "lib/.git": "", "build/x": "", "lib/build/x": "",
		".jujuignore": "\ufeff*.log\r\n!keep.log\r\n/.venv\r\n", "a.log": "", "keep.log": "", ".venv/python": "-> /usr/bin/python3",
	}
	c.Check(bytes.Equal(files.Bytes(c), files.Bytes(c)), jc.IsTrue)

	dir := filepath.Join(c.MkDir(), "new", "charm")
	c.Assert(charm.Unpack(files.Archive(c), dir, 3), jc.ErrorIsNil)
	c.Check(listing(c, dir), jc.DeepEquals, []string{
		"hooks/db-relation-joined*", "hooks/helper", "hooks/install*", "hooks/start -> install", "keep.log", "lib/build/x", "metadata.yaml", "revision",
	})
	ch, err := charm.ReadDir(dir)
	c.Assert(err, jc.ErrorIsNil)
	c.Check(ch.Revision, gc.Equals, 3)
}

func (archiveSuite) TestUnpackReplacesOnlyWhatIsInTheWay(c *gc.C) {
	outside := charmtest.Files{"x": "untouched"}.Dir(c)
	dir := charmtest.Files{"lib": "-> " + outside, "revision": "-> " + outside + "/x", "data/old": "", ".unit-state.db": ""}.Dir(c)
	archive := charmtest.New("web").With("lib/x", "new").With("data", "now a file").Archive(c)
	for range 2 {
		c.Assert(charm.Unpack(archive, dir, 1), jc.ErrorIsNil)
		c.Check(listing(c, dir), jc.DeepEquals, []string{".unit-state.db", "data", "lib/x", "metadata.yaml", "revision"})
	}
	content, err := os.ReadFile(filepath.Join(outside, "x"))
	c.Assert(err, jc.ErrorIsNil)
	c.Check(string(content), gc.Equals, "untouched")
}

func (archiveSuite) TestPackRefusesPipesAndOutsideLinks(c *gc.C) {
	dir := charmtest.New("web").Dir(c)
	c.Assert(syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o644), jc.ErrorIsNil)
	c.Check(charm.Pack(dir, io.Discard), gc.ErrorMatches, `(?s).*"pipe" is a pipe, socket or device.*`)
	dir = charmtest.New("web").With("lib", "-> ../lib").Dir(c)
	c.Check(charm.Pack(dir, io.Discard), gc.ErrorMatches, `(?s).*"lib" is a link to "../lib", .*`)
}

// zipOf makes an archive that Pack would refuse to. An entry is "NAME" or "NAME -> TARGET".
func zipOf(c *gc.C, more func(*zip.Writer), entries ...string) []byte {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for _, entry := range append(entries, "metadata.yaml") {
		name, content, isLink := strings.Cut(entry, " -> ")
		header := &zip.FileHeader{Name: name}
		if isLink {
			header.SetMode(fs.ModeSymlink | 0o777)
		} else {
			content = "name: web"
		}
		w, err := archive.CreateHeader(header)
		c.Assert(err, jc.ErrorIsNil)
		_, err = io.WriteString(w, content)
		c.Assert(err, jc.ErrorIsNil)
	}
	if more != nil {
		more(archive)
	}
	c.Assert(archive.Close(), jc.ErrorIsNil)
	return data.Bytes()
}

func (archiveSuite) TestBadArchives(c *gc.C) {
	good := zipOf(c, nil, "a/b -> ../c", "c", "dangling -> nothing")
	_, err := charm.ReadZip(bytes.NewReader(good), int64(len(good)))
	c.Assert(err, jc.ErrorIsNil)

	huge := func(archive *zip.Writer) {
		_, err := archive.CreateRaw(&zip.FileHeader{Name: "huge", UncompressedSize64: 4 << 30})
		c.Assert(err, jc.ErrorIsNil)
	}
	for _, t := range []struct {
		data []byte
		err  string
	}{
		{good[:len(good)/2], "it is not a .charm file.*"},
		{zipOf(c, nil, "../x"), `the path "../x" is outside the charm.*`},
		{zipOf(c, nil, "/x"), `the path "/x" is outside the charm.*`},
		{zipOf(c, nil, "a -> /x"), `"a" is a link to "/x".*`},
		{zipOf(c, nil, "a -> b", "b -> a"), `"a" is a link to "b".*`},
		{zipOf(c, nil, "d/up -> ..", "out -> d/up/.."), `"out" is a link to .*`},
		{zipOf(c, nil, "a -> .", "a/x"), `it has more than one "a".*`},
		{zipOf(c, nil, "a/x", "a -> ."), `it has more than one "a".*`},
		{zipOf(c, nil, "a", "./a"), `it has more than one "a".*`},
		{zipOf(c, huge), `unpacked, it is larger than the limit of 4 GiB`},
	} {
		_, err := charm.ReadZip(bytes.NewReader(t.data), int64(len(t.data)))
		c.Check(err, gc.ErrorMatches, "(?s)cannot read charm: "+t.err)
		c.Check(errors.Is(err, errors.NotValid), jc.IsTrue)

		parent := charmtest.Files{"bad.charm": string(t.data)}.Dir(c)
		c.Check(charm.Unpack(filepath.Join(parent, "bad.charm"), filepath.Join(parent, "charm"), 0), gc.ErrorMatches, "(?s)cannot unpack charm: "+t.err)
		c.Check(listing(c, parent), jc.DeepEquals, []string{"bad.charm"})
	}

	damaged := bytes.Replace(good, []byte("name: web"), []byte("name: wex"), 1)
	_, err = charm.ReadZip(bytes.NewReader(damaged), int64(len(damaged)))
	c.Check(err, gc.ErrorMatches, `.*the archive is damaged: "c": .*checksum.*`)
	_, err = charm.ReadZip(bytes.NewReader(good), charm.MaxArchiveSize+1)
	c.Check(err, gc.ErrorMatches, ".*the limit of 1 GiB")
}

func (archiveSuite) TestTooManyEntries(c *gc.C) {
	// Each name implies 400 directories.
	var entries []string
	for i := range 500 {
		entries = append(entries, fmt.Sprint(i, strings.Repeat("/d", 400)))
	}
	data := zipOf(c, nil, entries...)
	_, err := charm.ReadZip(bytes.NewReader(data), int64(len(data)))
	c.Check(err, gc.ErrorMatches, ".*the limit of 200,000 entries")
}

func (archiveSuite) TestIndexTooLarge(c *gc.C) {
	comment := strings.Repeat("x", 65000)
	data := zipOf(c, func(archive *zip.Writer) {
		for i := range 1040 {
			_, err := archive.CreateHeader(&zip.FileHeader{Name: fmt.Sprint(i), Comment: comment})
			c.Assert(err, jc.ErrorIsNil)
		}
	})
	_, err := charm.ReadZip(bytes.NewReader(data), int64(len(data)))
	c.Check(err, gc.ErrorMatches, ".*its list of entries is larger than the limit of 64 MiB")
}

func (archiveSuite) BenchmarkUnpack(c *gc.C) {
	files := charmtest.New("web")
	for i := range 1000 {
		files[fmt.Sprintf("venv/%d/%d.py", i%50, i)] = strings.Repeat("pass\n", 1000)
	}
	archive := files.Archive(c)
	c.ResetTimer()
	for range c.N {
		c.Assert(charm.Unpack(archive, c.MkDir(), 0), jc.ErrorIsNil)
	}
}
