package state_test

import (
	"time"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/password"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/status"
)

type machineSuite struct{ fixture }

var _ = gc.Suite(&machineSuite{})

func (s *machineSuite) TestLifeCycle(c *gc.C) {
	id := statetest.AddMachine(c, s.Model)
	s.refused(c, state.ErrTooEarly, ".*it is alive", func() error { return s.Model.EnsureMachineDead(s.ctx, id) })
	must(s.Model.DestroyMachine(s.ctx, id, inMinute))(c)
	s.refused(c, state.ErrTooEarly, ".*it is dying", func() error { return s.Model.MarkMachineForRemoval(s.ctx, id) })
	ok(c, s.Model.EnsureMachineDead(s.ctx, id))
	s.unchanged(c, func() { must(s.Model.DestroyMachine(s.ctx, id, inMinute))(c) })
	s.refused(c, state.ErrTooEarly, ".*may still be running", func() error { return s.Model.RemoveMachine(s.ctx, id) })
	s.finishMachine(c, id)
	ok(c, s.Model.RemoveMachine(s.ctx, id))
	c.Check(statetest.AddMachine(c, s.Model), gc.Equals, "1")
}

func (s *machineSuite) TestOneInstanceForLife(c *gc.C) {
	id := must(s.Model.AddMachine(s.ctx, state.MachineArgs{Base: "debian@12"}))(c).ID
	statetest.Provision(c, s.Model, id)
	machine := s.overview(c).Machines[0]
	c.Check(machine.Base, gc.Equals, "ubuntu@24.04")
	c.Check(machine.Status.Instance.Status, gc.Equals, status.Running)

	const taken = `.*it already has instance "instance-0"`
	s.unchanged(c, func() { ok(c, s.Model.SetInstance(s.ctx, id, statetest.Instance(id))) })
	s.refused(c, errors.AlreadyExists, taken, func() error { return s.Model.SetInstance(s.ctx, id, statetest.Instance("7")) })
	s.refused(c, errors.AlreadyExists, taken, func() error { return s.Model.SetMachineCredentials(s.ctx, id, password.Random(), "other") })
}

func (s *machineSuite) TestAddresses(c *gc.C) {
	id := statetest.AddMachine(c, s.Model)
	found := []cloud.Address{{Value: "127.0.0.1", Scope: "local-machine"}, {Value: "192.0.2.7", Scope: "public"}}
	ok(c, s.Model.SetMachineAddresses(s.ctx, id, "host", found))
	machine := s.overview(c).Machines[0]
	c.Check(machine.Addresses(), jc.DeepEquals, []cloud.Address{{Value: "127.0.0.1", Scope: "local-cloud"}, found[1]})
	c.Check(machine.PrivateAddress(), gc.Equals, "127.0.0.1")
	c.Check(machine.PublicAddress(), gc.Equals, "192.0.2.7")
	c.Check(state.Machine{AgentAddresses: found[:1]}.PublicAddress(), gc.Equals, "127.0.0.1")
}

func (s *machineSuite) TestUnitsHoldTheirMachine(c *gc.C) {
	statetest.Deploy(c, s.Model, dbCharm(), 1)
	s.refused(c, state.ErrHasUnits, "cannot remove machine 0: it hosts unit db/0\n"+
		`Remove the unit first with "grigri remove-unit db/0", or pass --force to remove both\.`,
		func() error { return errorOf(s.Model.DestroyMachine(s.ctx, "0", gently)) })

	must(s.Model.AddUnits(s.ctx, "db", 1, []string{"0"}))(c)
	ok(c, s.Model.DestroyUnit(s.ctx, "db/1", gently))
	c.Check(s.machineLife(c, "0"), gc.Equals, life.Alive)
}

func (s *machineSuite) TestForceGivesUnitsTimeToStop(c *gc.C) {
	s.related(c)
	must(s.Model.DestroyMachine(s.ctx, "2", inMinute))(c)
	s.clean(c)
	c.Check(s.unitLife(c, "db/0"), gc.Equals, life.Dying)
	s.refused(c, state.ErrHasUnits, ".*it hosts unit db/0", func() error { return s.Model.EnsureMachineDead(s.ctx, "2") })

	s.clock.Advance(time.Minute)
	s.clean(c)
	c.Check(s.unitLife(c, "db/0"), gc.Equals, gone)
	c.Check(s.machineLife(c, "2"), gc.Equals, life.Dead)
}

func (s *machineSuite) TestControllerMachineStays(c *gc.C) {
	s.Model = s.State.Model(statetest.ControllerModelUUID)
	s.refused(c, errors.Forbidden, ".*it is the controller\n.*", func() error { return errorOf(s.Model.DestroyMachine(s.ctx, "0", forced)) })
	s.deploy(c, dbCharm(), state.DeployArgs{NumUnits: 1, Placement: []string{"0"}})
	ok(c, s.Model.DestroyUnit(s.ctx, "db/0", gently))
	c.Check(s.machineLife(c, "0"), gc.Equals, life.Alive)
}
