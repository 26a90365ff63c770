package charm_test

import (
	"os"
	"path/filepath"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
)

func (archiveSuite) TestReplaceKeepsWhatTheCharmMade(c *gc.C) {
	dir, record := c.MkDir(), filepath.Join(c.MkDir(), "files")
	old := charmtest.New("web").With("lib/old", "").With("lib/kept", "").With("gone/a", "").With("link/made", "").With("file/a", "")
	c.Assert(charm.Replace(old.Archive(c), dir, 0, record), jc.ErrorIsNil)
	for _, made := range []string{".unit-state.db", "lib/made", "gone/made"} {
		c.Assert(os.WriteFile(filepath.Join(dir, made), nil, 0o600), jc.ErrorIsNil)
	}
	next := charmtest.New("web").With("lib/kept", "").With("link", "-> lib").With("file", "")
	c.Assert(charm.Replace(next.Archive(c), dir, 1, record), jc.ErrorIsNil)
	c.Check(listing(c, dir), jc.DeepEquals, []string{".unit-state.db", "file", "lib/kept", "lib/made", "link -> lib", "metadata.yaml", "revision"})
}

func (archiveSuite) TestReplaceClearsUpAfterOneCutShort(c *gc.C) {
	dir, record := filepath.Join(c.MkDir(), "charm"), filepath.Join(c.MkDir(), "files")
	c.Assert(charm.Replace(charmtest.New("web").With("first", "").Archive(c), dir, 0, record), jc.ErrorIsNil)

	// The second stops at its first write, and is then taken to have got as far as one file.
	second := charmtest.New("web").With("second", "").Archive(c)
	c.Assert(charm.Replace(second, filepath.Join(dir, "first"), 1, record), gc.NotNil)
	c.Assert(os.WriteFile(filepath.Join(dir, "second"), nil, 0o600), jc.ErrorIsNil)

	c.Assert(charm.Replace(charmtest.New("web").With("third", "").Archive(c), dir, 2, record), jc.ErrorIsNil)
	c.Check(listing(c, dir), jc.DeepEquals, []string{"metadata.yaml", "revision", "third"})
}
