package machine_test

import (
	"slices"
	"strings"
	"time"

	"github.com/juju/clock"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/agents/agenttest"
	"github.com/grigri-dev/grigri/internal/agents/machine"
	"github.com/grigri-dev/grigri/internal/clocktest"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/status"
)

type clockSuite struct{ fixture }

var _ = gc.Suite(&clockSuite{})

func (s *clockSuite) TestAMachineWhoseClockIsOutWorksAndIsNamed(c *gc.C) {
	s.config.Env = agenttest.Env(c, s.conf)
	s.config.Clock = clocktest.New(clock.WallClock, -10*24*time.Hour)
	var err error
	s.engine, err = machine.NewEngine(s.config, nil)
	c.Assert(err, jc.ErrorIsNil)
	s.awaitStatus(c, status.Started, "")

	admin := s.server.Admin(c, statetest.ModelUUID)
	agenttest.Await(c, "why to name the clock", func() bool {
		explanation, err := admin.Why(s.ctx)
		return err == nil && slices.ContainsFunc(explanation.Causes, func(cause params.Cause) bool {
			return cause.Kind == "clock-skew" && strings.Contains(cause.Chain[0].State, "10 days behind")
		})
	})
}
