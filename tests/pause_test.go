package tests

import (
	"strings"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/tests/internal/rig"
)

func (s *whySuite) TestPausedUnitRunsTasksHandsOverAndHoldsUpItsRemoval(c *gc.C) {
	s.on(c, "db.stop", `echo $JUJU_UNIT_NAME >>"$dir/stopped"`)
	s.deploy(c, "db", "")
	s.started(c, "db/0")
	s.Run(c, "add-unit", "db", "-n", "2", "--to", "0,0")
	s.started(c, "db/1", "db/2")
	leads := func(unit string) bool { return strings.Contains(s.Run(c, "exec", "--unit", unit, "is-leader"), "True") }

	c.Check(s.Try("pause", "db/0", "db/2").Stderr, jc.Contains, "db/2 is paused.")
	c.Check(s.Run(c, "status"), gc.Matches, `(?s).*db/0\* +active +idle .* paused by admin since .*`)
	c.Check(leads("db/0"), jc.IsTrue)
	c.Check(s.Try("transfer-leadership", "db", "db/2").Stderr, jc.Contains, "db/2 is paused")
	c.Check(s.Try("transfer-leadership", "db").Stderr, jc.Contains, "db/1 is the leader.")
	c.Check(leads("db/0"), jc.IsFalse)

	s.Run(c, "remove-unit", "db/2", "--no-prompt", "--force", "--no-wait")
	c.Check(s.Try("remove-unit", "db/0", "--no-prompt").Stderr, jc.Contains, "has had its hooks paused by admin")
	cause := s.explains(c, "db/0", "paused", "unit db/0 is being removed", "unit db/0 has had its hooks paused by admin")
	c.Check(cause.Since.IsZero(), jc.IsFalse)
	s.follow(c, cause, "resume")
	s.AwaitStatus(c, "the units to go", func(s rig.Status) bool { return len(s.Applications["db"].Units) == 1 })
	s.settled(c)
	c.Check(s.awaitFile(c, "stopped"), gc.Equals, "db/0")
}
