// Package charmtest builds small charms for tests.
package charmtest

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"strings"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/charm"
)

// Files maps a charm's paths to their content. A file that starts with "#!" is
// executable, and "-> TARGET" makes a symbolic link.
type Files map[string]string

// New returns a charm with only a metadata.yaml, which ends with the given lines.
func New(name string, metadata ...string) Files {
	head := "name: " + name + "\nsummary: A test charm\ndescription: A test charm.\n"
	return Files{"metadata.yaml": head + strings.Join(metadata, "\n") + "\n"}
}

// With returns a copy of f that has one more file.
func (f Files) With(path, content string) Files {
	files := maps.Clone(f)
	files[path] = content
	return files
}

// Dir writes the charm to a new directory, and returns its path.
func (f Files) Dir(c *gc.C) string {
	dir := c.MkDir()
	for name, content := range f {
		path := filepath.Join(dir, name)
		c.Assert(os.MkdirAll(filepath.Dir(path), 0o755), jc.ErrorIsNil)
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			c.Assert(os.Symlink(target, path), jc.ErrorIsNil)
			continue
		}
		mode := os.FileMode(0o644)
		if strings.HasPrefix(content, "#!") {
			mode = 0o755
		}
		c.Assert(os.WriteFile(path, []byte(content), mode), jc.ErrorIsNil)
	}
	return dir
}

// Bytes returns the charm packed.
func (f Files) Bytes(c *gc.C) []byte {
	var archive bytes.Buffer
	c.Assert(charm.Pack(f.Dir(c), &archive), jc.ErrorIsNil)
	return archive.Bytes()
}

// Archive writes the charm to a new .charm file, and returns its path.
func (f Files) Archive(c *gc.C) string {
	path := filepath.Join(c.MkDir(), "test.charm")
	c.Assert(os.WriteFile(path, f.Bytes(c), 0o644), jc.ErrorIsNil)
	return path
}

// Charm returns what the files declare.
func (f Files) Charm(c *gc.C) *charm.Charm {
	ch, err := charm.ReadDir(f.Dir(c))
	c.Assert(err, jc.ErrorIsNil)
	return ch
}
