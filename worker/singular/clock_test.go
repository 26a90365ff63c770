package singular_test

import (
	"time"

	"github.com/juju/clock/testclock"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/dependency"
	dt "github.com/grigri-dev/grigri/dependency/testing"
	"github.com/grigri-dev/grigri/internal/clocktest"
	"github.com/grigri-dev/grigri/worker/singular"
)

func (singularSuite) TestFlagFallsInTimeThoughTheClockIsSetBack(c *gc.C) {
	elapsed := testclock.NewClock(time.Now())
	date := clocktest.New(elapsed, 0)
	s := &script{answers: make(chan answer, 1), sent: make(chan time.Duration, 2)}
	s.answers <- answer{granted: true}
	defer close(s.answers)
	w, err := singular.Manifold(singular.ManifoldConfig{
		NewFacade: func(dependency.Context) (singular.Facade, error) { return s, nil }, Duration: duration, Clock: date,
	}).Start(dt.StubContext(nil, nil))
	c.Assert(err, jc.ErrorIsNil)

	date.Set(-5 * time.Hour)
	// The renewal is sent after half of the lease, and is never answered.
	c.Assert(elapsed.WaitAdvance(duration/2, time.Minute, 1), jc.ErrorIsNil)
	c.Assert(elapsed.WaitAdvance(duration/4, time.Minute, 1), jc.ErrorIsNil)
	c.Check(w.Wait(), gc.ErrorMatches, ".* no answer in time .*")
}
