package singular_test

import (
	"context"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/dependency"
	dt "github.com/grigri-dev/grigri/dependency/testing"
	"github.com/grigri-dev/grigri/internal/synccheck"
	"github.com/grigri-dev/grigri/worker"
	"github.com/grigri-dev/grigri/worker/singular"
	"github.com/grigri-dev/grigri/worker/workertest"
)

type singularSuite struct{}

var _ = gc.Suite(singularSuite{})

const duration = time.Minute

type answer struct {
	after   time.Duration
	granted bool
	err     error
}

// script answers each claim in turn. It ignores cancellation, as a hung call would.
type script struct {
	begun   time.Time
	answers chan answer
	sent    chan time.Duration
	vacant  chan struct{}
}

func withScript(answers []answer, test func(*script)) {
	bubbles.Run(func() {
		s := &script{time.Now(), make(chan answer, 9), make(chan time.Duration, 9), make(chan struct{})}
		for _, a := range answers {
			s.answers <- a
		}
		defer synccheck.Advance(24 * time.Hour) // lets late answers arrive
		test(s)
	})
}

func (s *script) Claim(context.Context, time.Duration) (bool, error) {
	s.sent <- time.Since(s.begun)
	a := <-s.answers
	<-time.After(a.after)
	return a.granted, a.err
}

func (s *script) WaitVacant(ctx context.Context) error {
	select {
	case <-s.vacant:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *script) manifold() dependency.Manifold {
	return singular.Manifold(singular.ManifoldConfig{
		NewFacade: func(dependency.Context) (singular.Facade, error) { return s, nil },
		Duration:  duration,
		Clock:     clock.WallClock,
	})
}

func (s *script) start(c *gc.C, want bool) worker.Worker {
	w, err := s.manifold().Start(dt.StubContext(nil, nil))
	c.Assert(err, jc.ErrorIsNil)
	var flag engine.Flag
	c.Assert(s.manifold().Output(w, &flag), jc.ErrorIsNil)
	c.Check(flag.Check(), gc.Equals, want)
	return w
}

func (singularSuite) TestRenewsCountingFromEachSendingUntilRefused(c *gc.C) {
	slowly := answer{after: 10 * time.Second, granted: true}
	withScript([]answer{slowly, slowly, {}}, func(s *script) {
		err := s.start(c, true).Wait()
		c.Check(err, gc.Equals, singular.ErrRefresh)
		c.Check(s.manifold().Filter(err), gc.Equals, dependency.ErrBounce)
		c.Check([]time.Duration{<-s.sent, <-s.sent, <-s.sent}, jc.DeepEquals, []time.Duration{0, duration / 2, duration})
	})
}

func (singularSuite) TestFlagFallsBeforeTheLeaseLapsesThoughARenewalHangs(c *gc.C) {
	withScript([]answer{{after: 20 * time.Second, granted: true}, {after: time.Hour, granted: true}}, func(s *script) {
		c.Check(s.start(c, true).Wait(), gc.ErrorMatches, "cannot claim the lease: no answer in time to rely on it")
		c.Check(time.Since(s.begun), gc.Equals, duration*3/4)
	})
}

func (singularSuite) TestLateGrantNeverRaisesTheFlag(c *gc.C) {
	withScript([]answer{{after: duration * 3 / 4, granted: true}}, func(s *script) {
		_, err := s.manifold().Start(dt.StubContext(nil, nil))
		c.Check(err, gc.ErrorMatches, ".* no answer in time .*")
	})
}

func (singularSuite) TestFailedRenewal(c *gc.C) {
	withScript([]answer{{granted: true}, {err: errors.New("boom")}}, func(s *script) {
		c.Check(s.start(c, true).Wait(), gc.ErrorMatches, "cannot claim the lease: boom")
	})
}

func (singularSuite) TestDeniedWaitsForAVacancy(c *gc.C) {
	withScript([]answer{{}, {}}, func(s *script) {
		workertest.CleanKill(c, s.start(c, false))
		w := s.start(c, false)
		workertest.CheckAlive(c, w)
		close(s.vacant)
		c.Check(w.Wait(), gc.Equals, singular.ErrRefresh)
	})
}

func (singularSuite) TestKillAndAbortDoNotWaitForAClaim(c *gc.C) {
	hangs := answer{after: time.Hour}
	withScript([]answer{{granted: true}, hangs, hangs}, func(s *script) {
		w := s.start(c, true)
		synccheck.Advance(duration / 2)
		workertest.CleanKill(c, w)

		abort := make(chan struct{})
		close(abort)
		_, err := s.manifold().Start(dt.StubContext(abort, nil))
		c.Check(err, gc.Equals, context.Canceled)
		c.Check(time.Since(s.begun), gc.Equals, duration/2)
	})
}
