package model

import (
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/provider"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

// earlier is a clock that is an hour slow, so that the deadlines which it sets have passed.
type earlier struct{ clock.Clock }

func (e earlier) Now() time.Time { return e.Clock.Now().Add(-time.Hour) }

func (s *harvestSuite) TestForceOutlastsAFailingCloudAndTheInstanceStillGoes(c *gc.C) {
	stop := "stop " + provider.InstanceID(statetest.ModelUUID, "0")
	s.cloud.fail(stop, errors.New("the cloud is down"))
	s.addMachines(c, 1)
	s.start(c)
	s.awaitProvisioned(c, "0")
	_, err := state.New(s.server.Store, earlier{clock.WallClock}).Model(statetest.ModelUUID).DestroyMachine(s.ctx, "0", state.Removal{Force: true})
	c.Assert(err, jc.ErrorIsNil)
	s.await(c, func(v state.ModelView) bool { return len(v.Machines()) == 0 && len(v.LeftoverMachines()) == 1 })
	c.Check(s.cloud.running(), jc.DeepEquals, []string{"0"})

	s.stop(c)
	s.cloud.fail(stop, nil)
	s.start(c)
	s.await(c, func(v state.ModelView) bool { return len(v.LeftoverMachines()) == 0 })
	c.Check(s.cloud.running(), gc.HasLen, 0)
}
