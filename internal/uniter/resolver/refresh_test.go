package resolver_test

import (
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/uniter/hook"
	"github.com/grigri-dev/grigri/internal/uniter/resolver"
)

// refresh unpacks the charm that remote now names, and returns the hooks that follow.
func (s *resolverSuite) refresh(c *gc.C) []string {
	op := resolver.Next(s.local, s.remote)
	c.Assert(op.Action, gc.Equals, resolver.UnpackCharm)
	s.local.CharmURL = s.remote.CharmURL
	s.local.Apply(op, s.remote)
	return s.settle(c)
}

func (s *resolverSuite) TestRefresh(c *gc.C) {
	s.remote.CharmURL, s.remote.Leader = "local:web-0", false
	s.relate(0, "ring", true, 0, nil)
	s.settle(c)
	follower := []string{"upgrade-charm", "config-changed", "leader-settings-changed"}

	s.remote.Resources = "site=1"
	c.Check(s.refresh(c), jc.DeepEquals, follower)

	s.remote.CharmURL = "local:web-1"
	delete(s.remote.Relations, 0)
	c.Check(s.refresh(c), jc.DeepEquals, follower)
	c.Check(s.local.Relations, gc.HasLen, 0)

	// A crash left half of a charm that has been rolled back since.
	s.local.Unpacking = true
	c.Check(s.refresh(c), jc.DeepEquals, follower)
}

func (s *resolverSuite) TestRefreshHealsAFailedHook(c *gc.C) {
	fail := func(kind hook.Kind, fixed string) {
		c.Assert(resolver.Next(s.local, s.remote).Hook.Kind, gc.Equals, kind)
		s.local.Begin(hook.Hook{Kind: kind})
		s.local.Fail("exit status 1")
		s.remote.CharmURL = fixed
	}
	s.local.CharmURL = "local:web-0"
	fail(hook.Install, "local:web-1")
	c.Check(s.refresh(c), jc.DeepEquals, []string{"install", "leader-elected", "config-changed", "start"})

	s.local.Rebooted = true
	fail(hook.Start, "local:web-2")
	c.Check(s.refresh(c), jc.DeepEquals, []string{"upgrade-charm", "config-changed", "start"})

	s.remote.Dying = true
	fail(hook.Stop, "local:web-3")
	c.Check(s.refresh(c), jc.DeepEquals, []string{"stop", "remove", "dead"})
}
