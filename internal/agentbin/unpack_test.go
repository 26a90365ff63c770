package agentbin_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"strings"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/agentbin"
)

func (packSuite) TestOnlyTheDescribedArchiveIsUnpacked(c *gc.C) {
	source, parent := c.MkDir(), c.MkDir()
	for _, name := range []string{"jujud", "jujuc"} {
		c.Assert(os.WriteFile(filepath.Join(source, name), []byte(name), 0o755), jc.ErrorIsNil)
	}
	packed, described, err := agentbin.Pack(source, "amd64")
	c.Assert(err, jc.ErrorIsNil)
	dir, other := filepath.Join(parent, "new"), *described
	other.SHA256 = strings.Repeat("0", 64)
	c.Check(agentbin.Unpack(bytes.NewReader(packed), other, dir), gc.ErrorMatches, "cannot unpack the agent: its SHA-256 is .*, not 0+")
	c.Check(agentbin.Unpack(bytes.NewReader(packed[:len(packed)/2]), *described, dir), gc.NotNil)
	left, _ := os.ReadDir(parent)
	c.Check(left, gc.HasLen, 0)

	for range 2 {
		c.Assert(agentbin.Unpack(bytes.NewReader(packed), *described, dir), jc.ErrorIsNil)
	}
	content, _ := os.ReadFile(filepath.Join(dir, "jujuc"))
	c.Check(string(content), gc.Equals, "jujuc")
}

func (packSuite) TestOtherArchivesAreRefused(c *gc.C) {
	c.Check(agentbin.Check(strings.NewReader("plain text, of some length")), gc.ErrorMatches, "it is not a gzipped tar.*")
	for names, want := range map[string]string{
		"jujud":               "it has no jujuc",
		"jujud jujuc ../more": `want only jujud and jujuc.*: it has "../more"`,
		"jujud jujud jujuc":   `want only jujud and jujuc.*: it has "jujud"`,
	} {
		var packed bytes.Buffer
		zip := gzip.NewWriter(&packed)
		archive := tar.NewWriter(zip)
		for name := range strings.FieldsSeq(names) {
			c.Assert(archive.WriteHeader(&tar.Header{Name: name}), jc.ErrorIsNil)
		}
		c.Assert(archive.Close(), jc.ErrorIsNil)
		c.Assert(zip.Close(), jc.ErrorIsNil)
		c.Check(agentbin.Check(&packed), gc.ErrorMatches, want)
	}
}
