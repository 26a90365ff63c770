package uniter_test

import (
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/status"
)

func (a *unitAgent) awaitPaused(c *gc.C) {
	await(c, a.name+" to heed its pause", func() bool { return a.status(c).Agent.Data[status.KeyPaused] != "" })
}

func (s *recoverySuite) TestPauseLetsAHookFinishAndLosesNothing(c *gc.C) {
	release := s.hold(c, "config-changed", count)
	s.configure(c, "web", "one")
	s.web.awaitBlocked(c)
	c.Assert(s.Model.PauseHooks(ctx, "alice", "web/0"), jc.ErrorIsNil)
	s.configure(c, "web", "two")
	s.on(c, "config-changed", count+`config-get text >"$dir/seen"`)
	c.Check(s.web.status(c).Agent.Data[status.KeyPaused], gc.Equals, "")
	release()
	s.web.awaitPaused(c)
	c.Check(s.web.databag(c)["marks"], gc.Equals, "x")
	s.web.news()

	// The pause outlasts the agent.
	s.configure(c, "web", "three")
	s.web.stop(c)
	s.web.start(c)
	await(c, "the uniter to rest", func() bool { return s.web.report()[status.KeyPaused] != nil })
	c.Check(s.web.status(c).Agent.Message, gc.Matches, "paused by alice since .*")
	c.Check(s.web.news(), gc.HasLen, 0)

	c.Assert(s.Model.ResumeHooks(ctx, "web/0"), jc.ErrorIsNil)
	s.web.expect(c, "config-changed")
	c.Check(s.read("seen"), gc.Equals, "three\n")
}

func (s *recoverySuite) TestPauseHoldsBackResolved(c *gc.C) {
	s.on(c, "config-changed", "exit 1")
	s.configure(c, "web", "one")
	s.web.awaitFailure(c)
	c.Assert(s.Model.PauseHooks(ctx, "alice", "web/0"), jc.ErrorIsNil)
	s.web.awaitPaused(c)
	s.web.news()
	s.on(c, "config-changed", "")
	c.Assert(s.Model.Resolve(ctx, "web/0", true), jc.ErrorIsNil)

	c.Check(s.web.status(c).Agent.Status, gc.Equals, status.Error)
	c.Check(s.web.news(), gc.HasLen, 0)
	c.Assert(s.Model.ResumeHooks(ctx, "web/0"), jc.ErrorIsNil)
	s.web.expect(c, "config-changed")
}

func (s *recoverySuite) TestLeadershipIsHandedOverOnlyBetweenHooksAndComesBackAtOnce(c *gc.C) {
	db := s.deploy(c, s.charm("db"), 2)
	db[0].start(c).expect(c, "install", "leader-elected", "config-changed", "start")
	db[1].start(c).expect(c, "install", "leader-settings-changed", "config-changed", "start")
	transfer := func(to string) {
		_, err := s.Model.TransferLeadership(ctx, "db", to, func(string) bool { return true })
		c.Assert(err, jc.ErrorIsNil)
	}

	release := s.hold(c, "db-0.config-changed", "")
	s.configure(c, "db", "one")
	db[0].awaitBlocked(c)
	db[1].expect(c, "config-changed")
	transfer("db/1")
	c.Check(statetest.Read(c, s.Model, func(v state.ModelView) string { return v.Leader("db") }), gc.Equals, "db/0")
	release()
	db[1].expect(c, "leader-elected")
	db[0].expect(c, "config-changed", "leader-settings-changed")

	// No time has passed, so no lease has been renewed or has run out.
	transfer("db/0")
	db[0].expect(c, "leader-elected")
	db[1].expect(c, "leader-settings-changed")
}
