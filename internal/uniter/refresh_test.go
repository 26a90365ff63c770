package uniter_test

import (
	"os"
	"path/filepath"
	"strings"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/status"
)

type refreshSuite struct {
	rig
	web   *unitAgent
	files charmtest.Files
}

var _ = gc.Suite(&refreshSuite{})

func (s *refreshSuite) SetUpTest(c *gc.C) {
	s.rig.SetUpTest(c)
	s.files = s.charm("web", "resources: {site: {filename: site.tar}}")
	s.web = s.deploy(c, s.files, 1)[0].start(c)
	s.web.expect(c, setup...)
}

func (s *refreshSuite) path(name string) string {
	return filepath.Join(s.web.paths.DataDir, "agents", "unit-web-0", name)
}

func (s *refreshSuite) refresh(c *gc.C, files charmtest.Files) {
	conn, archive := s.Admin(c, statetest.ModelUUID), string(files.Bytes(c))
	url, err := conn.UploadCharm(ctx, strings.NewReader(archive), int64(len(archive)))
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(s.Model.Refresh(ctx, "web", state.RefreshArgs{CharmURL: url}), jc.ErrorIsNil)
}

func (s *refreshSuite) TestHalfARefreshIsMendedEvenAfterARollback(c *gc.C) {
	// A directory in the place of the list of files stops the refresh once it has begun.
	record := s.path("state/charm-files.json")
	c.Assert(os.Rename(record, record+".aside"), jc.ErrorIsNil)
	c.Assert(os.Mkdir(record, 0o700), jc.ErrorIsNil)
	s.refresh(c, s.files.With("new", ""))
	await(c, "the refresh to fail", func() bool { return s.web.status(c).Agent.Status == status.Failed })
	s.web.stop(c)
	c.Check(s.web.status(c).CharmURL, gc.Equals, "local:web-0")

	c.Assert(os.Remove(s.path("charm/dispatch")), jc.ErrorIsNil)
	c.Assert(os.Remove(record), jc.ErrorIsNil)
	c.Assert(os.Rename(record+".aside", record), jc.ErrorIsNil)
	_, err := s.Model.Rollback(ctx, "web", false)
	c.Assert(err, jc.ErrorIsNil)
	s.web.start(c).expect(c, "upgrade-charm", "config-changed")

	// A charm that fails is healed by the next.
	s.refresh(c, s.files.With("dispatch", "#!/bin/sh\nexit 1\n"))
	c.Check(s.web.awaitFailure(c).Message, gc.Equals, `hook failed: "upgrade-charm"`)
	s.refresh(c, s.files)
	s.web.expect(c, "upgrade-charm", "config-changed")
	c.Check(s.web.status(c).CharmURL, gc.Equals, "local:web-3")

	// A later failure takes back the report on which a rolling refresh goes on.
	await(c, "the report", func() bool { return s.web.status(c).Release == 4 })
	s.on(c, "config-changed", "exit 1")
	s.configure(c, "web", "one")
	await(c, "the report to go", func() bool { return s.web.status(c).Release == 0 })
}

func (s *refreshSuite) TestResourceGet(c *gc.C) {
	c.Check(s.web.run(c, `resource-get; echo $?; resource-get site; echo $?`), gc.Equals, `ERROR missing required resource name
2
ERROR could not download resource: resource#web/site not found: nothing has been attached
1
`)
	c.Assert(s.Admin(c, statetest.ModelUUID).UploadResource(ctx, "web", "site", "", strings.NewReader("pages"), 5), jc.ErrorIsNil)
	s.web.expect(c, "upgrade-charm", "config-changed")
	c.Check(s.web.run(c, `resource-get site`), gc.Equals, s.path("resources/site/site.tar"))
	c.Check(s.web.run(c, `printf wrong >"$(resource-get site)"; cat "$(resource-get site)"`), gc.Equals, "pages")
}
