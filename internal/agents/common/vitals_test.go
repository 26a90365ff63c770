package common_test

import (
	"context"

	"github.com/juju/clock"
	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agents/agenttest"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/vitals"
	"github.com/grigri-dev/grigri/worker"
)

type tallySuite struct{}

var _ = gc.Suite(tallySuite{})

func (tallySuite) TestAnEngineCountsFailuresAndRestarts(c *gc.C) {
	env := common.Env{Agent: agent.New(agent.Config{}), Clock: clock.WallClock, Logs: common.NewLogs(agenttest.Log{C: c}), Tally: new(vitals.Tally)}
	endings := make(chan error, 2)
	endings <- errors.New("boom")
	endings <- dependency.ErrBounce
	engine, err := common.StartEngine(common.EngineConfig(env), func(dependency.Reporter) dependency.Manifolds {
		return dependency.Manifolds{"shaky": {Start: func(dependency.Context) (worker.Worker, error) {
			return worker.Go(func(ctx context.Context) error {
				select {
				case err := <-endings:
					return err
				case <-ctx.Done():
					return nil
				}
			}), nil
		}}}
	})
	c.Assert(err, jc.ErrorIsNil)
	defer agenttest.Stop(c, engine)
	var total vitals.WorkerCount
	agenttest.Await(c, "two restarts and one failure", func() bool {
		count := env.Tally.Take().Workers["shaky"]
		total.Restarts, total.Failures = total.Restarts+count.Restarts, total.Failures+count.Failures
		return total == vitals.WorkerCount{Restarts: 2, Failures: 1}
	})
}
