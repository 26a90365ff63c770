package uniter_test

import (
	"fmt"
	"time"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

type secretsSuite struct{ rig }

var _ = gc.Suite(&secretsSuite{})

func (s *toolsSuite) TestSecretTools(c *gc.C) {
	s.deploy(c, s.charm("db", "provides: {out: sql}"), 1)
	web := s.deploy(c, s.charm("web", "requires: {in: sql}"), 2)
	_, err := s.Model.AddRelation(ctx, "web", "db")
	c.Assert(err, jc.ErrorIsNil)
	s.replay(c, "web-0.start", "secrets-new.txt", func() { web[0].start(c) })
	s.replay(c, "web-0.config-changed", "secrets-stored.txt", func() { s.configure(c, "web", "again") })
	s.replay(c, "web-1.start", "secrets-follower.txt", func() { web[1].start(c) })
}

func (s *secretsSuite) TestAFailedHookCommitsAndRevealsNothing(c *gc.C) {
	s.on(c, "start", `secret-add pin=Hunter2 >/dev/null; secret-add Hunter2; secret-set Hunter2; exit 1`)
	web := s.deploy(c, s.charm("web"), 1)[0].start(c)
	web.awaitFailure(c)
	c.Check(statetest.Read(c, s.Model, state.ModelView.Secrets), gc.HasLen, 0)
	c.Check(fmt.Sprint(web.log(), web.report(), web.status(c)), gc.Not(jc.Contains), "Hunter2")
}

func (s *secretsSuite) TestExpiryAndRotation(c *gc.C) {
	const note = `echo "$JUJU_HOOK_NAME $JUJU_SECRET_LABEL ${JUJU_SECRET_REVISION-none}" >>"$dir/notes"; `
	s.on(c, "start", `secret-add --owner unit --label key --expire 200ms --rotate hourly pin=one`)
	s.on(c, "secret-expired", note)
	s.on(c, "secret-remove", note)
	s.on(c, "secret-rotate", note+`secret-set "$JUJU_SECRET_ID" pin=three`)
	web := s.deploy(c, s.charm("web"), 1)[0].start(c)
	web.expect(c, "install", "leader-elected", "config-changed", "start", "secret-expired")
	restartAfter := func(d time.Duration) {
		web.stop(c)
		s.clock.Advance(d)
		web.start(c)
	}

	s.on(c, "secret-expired", note+`secret-set "$JUJU_SECRET_ID" pin=two; secret-remove "$JUJU_SECRET_ID" --revision 1`)
	restartAfter(5 * time.Minute)
	web.expect(c, "secret-expired")
	restartAfter(time.Hour)
	web.expect(c, "secret-rotate", "secret-remove")
	c.Check(s.read("notes"), gc.Equals, "secret-expired key 1\nsecret-expired key 1\nsecret-rotate key none\nsecret-remove key 2\n")
}
