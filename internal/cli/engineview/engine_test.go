package engineview_test

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/juju/clock/testclock"
	"github.com/juju/errors"
	"github.com/juju/loggo"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/cli/engineview"
	"github.com/grigri-dev/grigri/worker"
	"github.com/grigri-dev/grigri/worker/workertest"
)

func Test(t *testing.T) { gc.TestingT(t) }

type engineSuite struct{}

var _ = gc.Suite(engineSuite{})

func (engineSuite) TestCausesComeFirst(c *gc.C) {
	report, err := engineview.Parse([]byte(`{"state": "started", "manifolds": {
		"agent": {"state": "started", "start-count": 1, "started": "2026-01-02 12:00:00"},
		"api-caller": {"state": "started", "start-count": 2, "started": "2026-01-02 14:55:00", "report": {"address": "127.0.0.2:17070"},
			"last-error": "connection lost\nstack", "last-error-time": "2026-01-02 14:54:00"},
		"deployer": {"state": "started", "start-count": 1, "started": "2026-01-02 14:59:30", "report": {"workers": {
			"web/0": {"state": "started", "started": "2026-01-02 14:59:40",
				"report": {"state": "started", "manifolds": {"a": {"state": "started"}, "b": {"state": "starting", "failures": 2}}}}}}},
		"done": {"state": "stopped", "start-count": 1, "since": "2026-01-02 12:00:00", "reason": "it has finished its work"},
		"echo": {"state": "stopped", "since": "2026-01-02 14:59:00", "root-cause": "tracker", "reason": "it is waiting for \"tracker\", which has failed"},
		"tracker": {"state": "starting", "since": "2026-01-02 14:59:00", "failures": 3, "next-attempt": "2026-01-02 15:00:04", "reason": "it has failed: \u001b[2J"}}}`))
	c.Assert(err, jc.ErrorIsNil)
	c.Check(report.Table("Machine 0", time.Date(2026, 1, 2, 15, 0, 0, 0, time.UTC), false), gc.Equals, `
Machine 0: 1 failing, 1 held up, 3 running, 1 stopped

Worker      State     For  Starts  Detail
tracker     starting  60s       0  has failed: \x1b[2J; next attempt in 4s
echo        stopped   60s       0  waiting for "tracker", which has failed
agent       started    3h       1
api-caller  started    5m       2  address=127.0.0.2:17070; last failed 6m ago: connection lost
deployer    started   30s       1
  web/0     started   20s          1 failing, 1 running
done        stopped    3h       1  has finished its work
`[1:])
}

// The view reads keys by name, so it is checked against a real engine too.
func (engineSuite) TestReportOfARealEngine(c *gc.C) {
	clock := testclock.NewClock(time.Date(2026, 1, 2, 15, 0, 0, 0, time.UTC))
	engine, err := dependency.NewEngine(dependency.EngineConfig{
		IsFatal:    func(error) bool { return false },
		WorstError: func(err, _ error) error { return err },
		ErrorDelay: 30 * time.Minute,
		Clock:      clock,
		Metrics:    dependency.DefaultMetrics(),
		Logger:     loggo.NewContext(loggo.ERROR).GetLogger("engine"),
	})
	c.Assert(err, jc.ErrorIsNil)
	defer workertest.CleanKill(c, engine)
	c.Assert(dependency.Install(engine, dependency.Manifolds{
		"disk": {Start: func(dependency.Context) (worker.Worker, error) { return nil, errors.New("no room") }},
		"backup": {Inputs: []string{"disk"}, Start: func(ctx dependency.Context) (worker.Worker, error) {
			return nil, ctx.Get("disk", nil)
		}},
	}), jc.ErrorIsNil)

	const want = `Unit web/0: 1 failing, 1 held up

Worker .*
disk +starting +0s +0 .*no room; next attempt in \d+m
backup +stopped +0s +0  waiting for "disk", which .*no room
`
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	for {
		data, err := json.Marshal(engine.Report())
		c.Assert(err, jc.ErrorIsNil)
		report, err := engineview.Parse(data)
		c.Assert(err, jc.ErrorIsNil)
		table := report.Table("Unit web/0", clock.Now(), false)
		if settled, _ := gc.Matches.Check([]any{table, want}, nil); settled {
			return
		}
		select {
		case <-ctx.Done():
			c.Fatalf("the report stayed as\n%s", table)
		case <-time.After(time.Millisecond):
		}
	}
}
