package uniter

import (
	"time"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/uniter/resolver"
)

type scheduleSuite struct{}

var _ = gc.Suite(scheduleSuite{})

func checkAbout(c *gc.C, got, want time.Duration) {
	c.Check(got >= want*8/10 && got <= want*12/10, jc.IsTrue, gc.Commentf("got %v, want about %v", got, want))
}

func (scheduleSuite) TestRetriesDoubleUpToTheLimit(c *gc.C) {
	now, strategy := time.Now(), agentapi.RetryStrategy{Enabled: true, Min: 5 * time.Second, Max: 5 * time.Minute}
	for failures, want := range map[int]time.Duration{1: 5 * time.Second, 2: 10 * time.Second, 4: 40 * time.Second, 1000: 5 * time.Minute} {
		var s schedule
		pending := &resolver.Pending{Failed: true, Failures: failures}
		s.plan(now, time.Minute, strategy, pending)
		// Unrelated changes do not put a retry off.
		s.plan(now.Add(time.Hour), time.Minute, strategy, pending)
		checkAbout(c, s.retry.Sub(now), want)
		c.Check(s.retry.Sub(now) <= strategy.Max, jc.IsTrue)

		s.plan(now, time.Minute, agentapi.RetryStrategy{}, pending)
		c.Check(s.retry.IsZero(), jc.IsTrue)
	}
}

func (scheduleSuite) TestHooksAbsorbOnlyAnUpdateStatusThatIsDue(c *gc.C) {
	var s schedule
	now := time.Now()
	ranAfter := func(elapsed, interval time.Duration) time.Duration {
		s.hookRan(now.Add(elapsed))
		s.plan(now.Add(elapsed), interval, agentapi.RetryStrategy{}, nil)
		return s.updateStatus.Sub(now)
	}
	first := ranAfter(0, 5*time.Minute)
	checkAbout(c, first, 5*time.Minute)
	c.Check(ranAfter(time.Minute, 5*time.Minute), gc.Equals, first)
	checkAbout(c, ranAfter(time.Hour, 5*time.Minute)-time.Hour, 5*time.Minute)
	checkAbout(c, ranAfter(time.Hour, time.Minute)-time.Hour, time.Minute)
}
