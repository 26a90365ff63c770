package tests

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/tests/internal/rig"
)

func (s *whySuite) TestForceEndsHooksThatNeverWould(c *gc.C) {
	s.on(c, "web.db-relation-joined", `touch "$dir/joined"`)
	s.on(c, "web.db-relation-departed", hang)
	s.on(c, "db.stop", hang)
	s.on(c, "cache.install", hang)
	// ended checks that the hook which hung is gone with its child.
	ended := func(child string) {
		s.Await(c, "the hook's child to end", func() bool {
			return !slices.ContainsFunc(s.Processes(), func(p rig.Process) bool { return strconv.Itoa(p.PID) == child })
		})
	}
	hung := func() string {
		child := s.awaitFile(c, "child")
		c.Assert(os.Remove(filepath.Join(s.dir, "child")), jc.ErrorIsNil)
		return child
	}
	s.deploy(c, "db", "provides: {db: sql}")
	_, dataDir := s.agent(c, "0")
	s.deploy(c, "web", "requires: {db: sql}", "--to", "0")
	s.deploy(c, "keeper", "", "--to", "0")
	s.started(c, "db/0", "web/0", "keeper/0")
	s.Run(c, "integrate", "web", "db")
	s.awaitFile(c, "joined")

	s.Run(c, "remove-relation", "web", "db")
	child := hung()
	s.Run(c, "remove-relation", "web", "db", "--force", "--no-wait")
	s.Run(c, "remove-unit", "web/0", "--no-prompt", "--force", "--no-wait")
	ended(child)

	s.Run(c, "remove-application", "db", "--no-prompt")
	child = hung()
	s.Run(c, "remove-application", "db", "--no-prompt", "--force", "--no-wait")
	ended(child)
	s.Await(c, "the units' files to go", func() bool {
		agents, err := os.ReadDir(filepath.Join(dataDir, "agents"))
		return err == nil && len(agents) == 2
	})

	s.deploy(c, "cache", "", "--to", "0")
	child = hung()
	s.Run(c, "destroy-model", s.model, "--no-prompt", "--force", "--timeout", "1ms")
	ended(child)
	c.Check(dataDir, jc.DoesNotExist)
}
