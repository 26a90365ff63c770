package uniter_test

import (
	"slices"
	"strings"
	"time"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/status"
)

func (s *recoverySuite) TestFailureKeepsABoundedTail(c *gc.C) {
	s.on(c, "config-changed", `echo unheard; seq 100 >&2; printf '%0999d\n\n\377\n' 0 >&2; exit 1`)
	s.configure(c, "web", "one")
	want := "93\n94\n95\n96\n97\n98\n99\n100\n" + strings.Repeat("0", 300) + "\n\uFFFD"
	c.Check(s.web.awaitFailure(c).Data[status.KeyOutput], gc.Equals, want)
}

func (s *recoverySuite) TestSlowUpdateStatusShowsAndCanBeCancelled(c *gc.C) {
	c.Assert(s.Model.UpdateConfig(ctx, map[string]any{"automatically-retry-hooks": true}, nil), jc.ErrorIsNil)
	s.hold(c, "update-status", "echo stuck >&2")
	await(c, "update-status", func() bool {
		s.clock.Advance(time.Minute)
		return slices.Contains(s.web.unread(), "update-status")
	})
	child := s.web.awaitBlocked(c)
	s.clock.Advance(time.Minute)
	await(c, "the hook to show", func() bool { return s.web.status(c).Agent.Data[status.KeyStarted] != "" })

	hook, err := s.Model.CancelHook(ctx, "web/0")
	c.Assert(err, jc.ErrorIsNil)
	c.Check(hook, gc.Equals, "update-status")
	// It has no next retry.
	c.Check(s.web.awaitFailure(c).Data, jc.DeepEquals, map[string]string{
		"hook": "update-status", "error": "cancelled by cancel-hook", "failures": "1", "output": "stuck",
	})
	c.Check(running(child), jc.IsFalse)

	// The command is spent, so the next run finishes.
	s.on(c, "update-status", `touch "$dir/finished"`)
	c.Assert(s.Model.Resolve(ctx, "web/0", true), jc.ErrorIsNil)
	await(c, "the hook to finish", func() bool { return s.exists("finished") && s.web.idle(c) })
}
