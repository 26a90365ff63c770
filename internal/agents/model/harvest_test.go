package model

import (
	"context"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/state"
)

type harvestSuite struct{ fixture }

var _ = gc.Suite(&harvestSuite{})

func (s *harvestSuite) setMode(c *gc.C, mode string) {
	c.Assert(s.model.UpdateConfig(s.ctx, map[string]any{config.HarvestModeKey: mode}, nil), jc.ErrorIsNil)
}

func (s *harvestSuite) remove(c *gc.C, id string, how state.Removal) {
	_, err := s.model.DestroyMachine(s.ctx, id, how)
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(s.model.EnsureMachineDead(s.ctx, id), jc.ErrorIsNil)
	s.await(c, func(v state.ModelView) bool {
		_, err := v.Machine(id)
		return err != nil
	})
}

func (s *harvestSuite) TestInstancesOutliveTheirMachinesWhenAsked(c *gc.C) {
	s.addMachines(c, 3)
	s.start(c)
	s.awaitProvisioned(c, "0", "1", "2")
	s.remove(c, "0", state.Removal{KeepInstance: true})
	s.remove(c, "1", state.Removal{})
	s.setMode(c, "none")
	s.remove(c, "2", state.Removal{})
	c.Check(s.cloud.running(), jc.DeepEquals, []string{"0", "2"})
}

func (s *harvestSuite) TestStraysGoAndStartingMachinesStay(c *gc.C) {
	s.cloud.instances["stuck"] = cloud.Instance{ID: "stuck", MachineID: "98"}
	s.cloud.instances["stray"] = cloud.Instance{ID: "stray", MachineID: "99"}
	s.cloud.fail("stop stuck", context.DeadlineExceeded)
	reached := s.cloud.hang("stop stray")
	unrecorded := s.cloud.hang("started 0")
	s.addMachines(c, 1)
	s.start(c)
	s.receive(c, unrecorded)

	s.setMode(c, "unknown")
	s.receive(c, reached)
	c.Check(s.cloud.running(), jc.DeepEquals, []string{"0", "98", "99"})
}
