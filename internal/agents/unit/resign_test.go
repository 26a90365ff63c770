package unit

import (
	"context"
	"time"

	"github.com/juju/loggo"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/worker/workertest"
)

// slowRelease is a lease whose release lasts until the test answers it.
type slowRelease struct {
	scriptedLease
	releases chan chan bool
}

func (l slowRelease) Release(ctx context.Context) error {
	_, err := exchange(ctx, l.releases)
	return err
}

func (s *trackerSuite) TestARenewalThatCrossesAResignationDoesNotCount(c *gc.C) {
	workertest.CleanKill(c, s.tracker)
	lease := slowRelease{s.scriptedLease, make(chan chan bool)}
	s.tracker = newTracker(lease, s.date, loggo.NewContext(loggo.INFO).GetLogger("test"))
	s.become(c, true)
	c.Assert(s.clock.WaitAdvance(renewAfter-time.Second, patience, 1), jc.ErrorIsNil)

	resigned := make(chan error, 1)
	go func() { resigned <- s.tracker.Resign(context.Background()) }()
	release := next(c, lease.releases)
	s.clock.Advance(time.Second)
	renewal := next(c, s.claims)
	s.clock.Advance(time.Second)
	release <- true
	c.Assert(next(c, resigned), jc.ErrorIsNil)

	// It was granted ahead of the release, and its answer comes after.
	renewal <- true
	next(c, s.waits)
	c.Check(next(c, s.isLeader(c)), jc.IsFalse)
}
