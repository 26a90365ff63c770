package uniter_test

import (
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/state"
)

func (s *toolsSuite) TestStateAndModelTools(c *gc.C) {
	s.deploy(c, s.charm("db", "provides: {out: sql}"), 1)
	web := s.deploy(c, s.charm("web", "requires: {in: sql}"), 1)[0]
	_, err := s.Model.AddRelation(ctx, "web", "db")
	c.Assert(err, jc.ErrorIsNil)
	s.replay(c, "web-0.start", "state.txt", func() { web.start(c) })
	web.expect(c, "install", "in-relation-created", "leader-elected", "config-changed", "start")

	s.on(c, "config-changed", `state-set lost=1; state-delete kept; exit 1`)
	c.Assert(s.Model.UpdateApplicationConfig(ctx, "web", state.ConfigChange{Trust: new(true)}), jc.ErrorIsNil)
	web.awaitFailure(c)
	s.on(c, "config-changed", "")
	s.replay(c, "web-0.config-changed", "trusted.txt", func() { c.Assert(s.Model.Resolve(ctx, "web/0", true), jc.ErrorIsNil) })
}
