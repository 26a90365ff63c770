package model

import (
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/provider"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/status"
)

type pollerSuite struct{ fixture }

var _ = gc.Suite(&pollerSuite{})

func (s *pollerSuite) alter(id string, edit func(*cloud.Instance)) {
	s.cloud.locked(func() {
		instance := s.cloud.instances[provider.InstanceID(statetest.ModelUUID, id)]
		edit(&instance)
		s.cloud.instances[instance.ID] = instance
	})
}

func (s *pollerSuite) awaitInstance(c *gc.C, id string, want status.Value, message string) {
	s.await(c, func(v state.ModelView) bool {
		got := v.MachineStatus(id).Instance
		return got.Status == want && got.Message == message
	})
}

func (s *pollerSuite) TestChangesInTheCloudShowInStatus(c *gc.C) {
	s.addMachines(c, 2)
	s.start(c)
	s.awaitProvisioned(c, "0", "1")
	s.alter("0", func(i *cloud.Instance) { i.Addresses = []cloud.Address{{Value: "10.0.0.7", Scope: cloud.ScopePrivate}} })
	s.cloud.locked(func() { delete(s.cloud.instances, provider.InstanceID(statetest.ModelUUID, "1")) })
	s.await(c, func(v state.ModelView) bool { return v.Machines()[0].PublicAddress() == "10.0.0.7" })
	s.awaitInstance(c, "1", status.Error, `the instance is gone; run "grigri remove-machine --force 1"`)

	s.alter("0", func(i *cloud.Instance) { i.Addresses, i.Halted = nil, "frozen" })
	s.awaitInstance(c, "0", status.Stopped, "the instance is frozen")
	c.Check(statetest.Read(c, s.model, state.ModelView.Machines)[0].PublicAddress(), gc.Equals, "10.0.0.7")

	s.stop(c)
	c.Assert(s.model.SetMachineStatus(s.ctx, "0", status.Info{Status: status.Started}), jc.ErrorIsNil)
	s.awaitInstance(c, "0", status.Running, "Running")
}

func (s *pollerSuite) TestAFailedBootKeepsItsReason(c *gc.C) {
	s.addMachines(c, 1)
	s.start(c)
	s.awaitProvisioned(c, "0")
	c.Assert(s.model.ReportBoot(s.ctx, "0", state.BootReport{Host: "h", Step: "go on", Failure: "no"}), jc.ErrorIsNil)
	s.alter("0", func(i *cloud.Instance) { i.Addresses = []cloud.Address{{Value: "10.0.0.7"}} })
	s.await(c, func(v state.ModelView) bool { return v.Machines()[0].PublicAddress() == "10.0.0.7" })
	s.awaitInstance(c, "0", status.ProvisioningError, "cannot go on: no")
}
