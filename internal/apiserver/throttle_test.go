package apiserver

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/juju/clock/testclock"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/names"
)

type throttleSuite struct {
	clock    *testclock.Clock
	throttle *throttle
}

var _ = gc.Suite(&throttleSuite{})

func (s *throttleSuite) SetUpTest(*gc.C) {
	s.clock = testclock.NewClock(time.Now())
	s.throttle = newThrottle(s.clock)
}

func wrong() error { return errBadLogin }
func right() error { return nil }

func (s *throttleSuite) login(source, user string, check func() error) string {
	return params.ErrCode(s.throttle.user(context.Background(), source, user, check))
}

func (s *throttleSuite) TestGuessesAtOnceCannotOutrunTheBudget(c *gc.C) {
	var checked atomic.Int32
	var guesses sync.WaitGroup
	for range 5 * failureBurst {
		guesses.Go(func() { s.login("a", "admin", func() error { checked.Add(1); return wrong() }) })
	}
	guesses.Wait()
	c.Check(int(checked.Load()), gc.Equals, failureBurst)
	c.Check(s.throttle.turns, gc.HasLen, 0)

	c.Check(s.login("a", "admin", right), gc.Equals, params.CodeTryAgain)
	c.Check(s.login("b", "admin", right), gc.Equals, "")
	c.Check(s.login("a", "bob", right), gc.Equals, "")
	s.clock.Advance(failureInterval)
	c.Check(s.login("a", "admin", right), gc.Equals, "")
}

func (s *throttleSuite) TestSuccessCostsNothing(c *gc.C) {
	for range 2 * failureBurst {
		c.Assert(s.login("a", "admin", right), gc.Equals, "")
	}
}

func (s *throttleSuite) TestAgentsAreSlowedButNeverShutOut(c *gc.C) {
	ctx := context.Background()
	for range failureBurst {
		c.Assert(s.throttle.agent(ctx, "a", wrong), gc.Equals, errBadLogin)
	}
	refused := make(chan error, 1)
	go func() { refused <- s.throttle.agent(ctx, "a", wrong) }()
	c.Check(s.throttle.agent(ctx, "a", right), jc.ErrorIsNil)
	c.Assert(s.clock.WaitAdvance(agentPenalty, 2*time.Minute, 1), jc.ErrorIsNil)
	c.Check(<-refused, gc.Equals, errBadLogin)
}

func (s *throttleSuite) TestTableIsBoundedAndKeepsTheWorstOffender(c *gc.C) {
	for range failureBurst {
		s.login("a", "admin", wrong)
	}
	for n := range 2 * maxBudgets {
		s.login("a", strconv.Itoa(n), wrong)
	}
	c.Check(len(s.throttle.budgets) <= maxBudgets, jc.IsTrue)
	c.Check(s.login("a", "admin", right), gc.Equals, params.CodeTryAgain)
}

func (s *throttleSuite) TestANewPasswordWaitsForAPlaceToBeHashed(c *gc.C) {
	for range cap(s.throttle.hashing) {
		s.throttle.hashing <- struct{}{}
	}
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	_, err := s.throttle.hash(ctx, names.NewUserTag("bob"), "pw")
	c.Check(err, gc.Equals, context.Canceled)
	c.Check(s.throttle.turns, gc.HasLen, 0)
}
