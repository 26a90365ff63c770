package unit

import (
	"context"
	"io"
	"testing"
	"time"

	"github.com/juju/clock"
	"github.com/juju/clock/testclock"
	"github.com/juju/loggo"
	jc "github.com/juju/testing/checkers"
	"go.uber.org/goleak"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/clocktest"
	"github.com/grigri-dev/grigri/worker/workertest"
)

func Test(t *testing.T) { gc.TestingT(t) }

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const patience = time.Minute

type manifoldsSuite struct{}

var _ = gc.Suite(manifoldsSuite{})

func (manifoldsSuite) TestNamesAndInputs(c *gc.C) {
	set := Manifolds(common.Env{Agent: agent.New(agent.Config{}), Clock: clock.WallClock, Logs: common.NewLogs(io.Discard)}, nil)
	c.Check(dependency.CheckInputs(set), jc.ErrorIsNil)
	inputs := map[string][]string{}
	for name, manifold := range set {
		inputs[name] = manifold.Inputs
	}
	c.Check(inputs, jc.DeepEquals, map[string][]string{
		"agent":                   nil,
		"api-config-watcher":      {"agent"},
		"api-caller":              {"agent", "api-config-watcher"},
		"migration-fortress":      nil,
		"migration-inactive-flag": {"api-caller"},
		"migration-minion":        {"agent", "api-caller", "migration-fortress"},
		"log-sender":              {"api-caller"},
		"failure-reporter":        {"api-caller"},
		"engine-reporter":         {"api-caller"},
		"upgrader":                {"agent", "api-caller"},
		"logging-config-updater":  {"agent", "api-caller", "migration-fortress", "migration-inactive-flag"},
		"api-address-updater":     {"agent", "api-caller", "migration-fortress", "migration-inactive-flag"},
		"proxy-config-updater":    {"agent", "api-caller", "migration-fortress", "migration-inactive-flag"},
		"leadership-tracker":      {"agent", "api-caller", "migration-fortress", "migration-inactive-flag"},
		"hook-retry-strategy":     {"agent", "api-caller", "migration-fortress", "migration-inactive-flag"},
		"charm-dir":               {"migration-fortress", "migration-inactive-flag"},
		"metric-spool":            {"agent", "migration-fortress", "migration-inactive-flag", "metered-flag"},
		"metered-flag":            {"charm-dir"},
		"meter-status":            {"agent", "api-caller", "charm-dir", "migration-fortress", "migration-inactive-flag", "metered-flag"},
		"metric-collect":          {"agent", "metric-spool", "charm-dir", "migration-fortress", "migration-inactive-flag", "metered-flag"},
		"metric-sender":           {"agent", "api-caller", "metric-spool", "migration-fortress", "migration-inactive-flag", "metered-flag"},
		"uniter":                  {"agent", "api-caller", "leadership-tracker", "charm-dir", "hook-retry-strategy", "migration-fortress", "migration-inactive-flag"},
	})
}

// scriptedLease hands each call to the test, which answers it.
type scriptedLease struct{ claims, waits chan chan bool }

func exchange(ctx context.Context, calls chan chan bool) (bool, error) {
	answer := make(chan bool, 1)
	select {
	case calls <- answer:
	case <-ctx.Done():
	}
	select {
	case granted := <-answer:
		return granted, nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

func (l scriptedLease) Claim(ctx context.Context, _ time.Duration) (bool, error) {
	return exchange(ctx, l.claims)
}

func (scriptedLease) Release(context.Context) error { return nil }

func (l scriptedLease) WaitVacant(ctx context.Context) error {
	_, err := exchange(ctx, l.waits)
	return err
}

func next[T any](c *gc.C, from <-chan T) (value T) {
	select {
	case value = <-from:
	case <-time.After(patience):
		c.Fatal("timed out")
	}
	return value
}

type trackerSuite struct {
	scriptedLease
	clock   *testclock.Clock
	date    *clocktest.Settable
	tracker *tracker
}

var _ = gc.Suite(&trackerSuite{})

func (s *trackerSuite) SetUpTest(*gc.C) {
	s.scriptedLease = scriptedLease{claims: make(chan chan bool), waits: make(chan chan bool)}
	s.clock = testclock.NewClock(time.Now())
	s.date = clocktest.New(s.clock, 0)
	s.tracker = newTracker(s.scriptedLease, s.date, loggo.NewContext(loggo.INFO).GetLogger("test"))
}

func (s *trackerSuite) TearDownTest(c *gc.C) { workertest.CleanKill(c, s.tracker) }

// become answers the next claim, and waits for the role to follow.
func (s *trackerSuite) become(c *gc.C, leader bool) {
	_, changed := s.tracker.Role().Get()
	next(c, s.claims) <- leader
	next(c, changed)
	role, _ := s.tracker.Role().Get()
	c.Assert(role, gc.Equals, leader)
}

func (s *trackerSuite) isLeader(c *gc.C) <-chan bool {
	result := make(chan bool, 1)
	go func() {
		leader, err := s.tracker.IsLeader(context.Background())
		c.Check(err, jc.ErrorIsNil)
		result <- leader
	}()
	return result
}

func (s *trackerSuite) TestFollowerTakesOverAndLosesAgain(c *gc.C) {
	s.become(c, false)
	c.Check(next(c, s.isLeader(c)), jc.IsFalse)
	next(c, s.waits) <- true
	s.become(c, true)
	c.Check(next(c, s.isLeader(c)), jc.IsTrue)
	c.Assert(s.clock.WaitAdvance(renewAfter, patience, 1), jc.ErrorIsNil)
	s.become(c, false)
	next(c, s.waits)
}

func (s *trackerSuite) TestPromiseIsKeptWhileARenewalHangs(c *gc.C) {
	s.become(c, true)
	c.Assert(s.clock.WaitAdvance(leaseDuration-promise, patience, 1), jc.ErrorIsNil)
	next(c, s.claims)
	c.Check(next(c, s.isLeader(c)), jc.IsTrue)

	s.clock.Advance(time.Second)
	answer := s.isLeader(c)
	s.become(c, false)
	c.Check(next(c, answer), jc.IsFalse)
}

func (s *trackerSuite) TestLeaseCountsFromWhenItWasAskedFor(c *gc.C) {
	asked := s.clock.Now()
	slow := next(c, s.claims)
	s.clock.Advance(20 * time.Second)
	slow <- true
	c.Assert(s.tracker.Role().Await(context.Background()), jc.ErrorIsNil)
	c.Check(s.tracker.Report()["held-until"], gc.Equals, asked.Add(leaseDuration).UTC().Format(time.RFC3339))
}
