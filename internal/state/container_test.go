package state_test

import (
	"time"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/constraints"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/core/tools"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/password"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/status"
)

type containerSuite struct{ fixture }

var _ = gc.Suite(&containerSuite{})

func (s *containerSuite) on(c *gc.C, cloudType string) {
	s.reopen(c, func(args *state.InitializeArgs) { args.Controller.Cloud.Type = cloudType })
	if cloudType == cloud.Manual {
		s.enrol(c)
	} else {
		statetest.AddMachine(c, s.Model)
	}
}

// enrol adds a host whose agent has started.
func (s *containerSuite) enrol(c *gc.C) {
	binary := version.CurrentBinary()
	ok(c, s.State.AddAgentBinary(s.ctx, tools.Tools{Version: binary}))
	host := cloud.Instance{ID: "manual:" + password.Random(), Hardware: "arch=" + binary.Arch}
	id := must(s.Model.EnrolMachine(s.ctx, state.MachineArgs{}, host))(c).ID
	ok(c, s.Model.SetMachineStatus(s.ctx, id, status.Info{Status: status.Started}))
}

func (s *containerSuite) add(placement string) (string, error) {
	machine, err := s.Model.AddMachine(s.ctx, state.MachineArgs{Placement: placement})
	return machine.ID, err
}

func (s *containerSuite) refusesToAdd(c *gc.C, placement string, kind error, pattern string) {
	s.refused(c, kind, pattern, func() error { return errorOf(s.add(placement)) })
}

func (s *containerSuite) machines(c *gc.C) (ids []string) {
	for _, machine := range s.overview(c).Machines {
		ids = append(ids, machine.ID)
	}
	return ids
}

// occupy starts db/0 in the container 0/lxd/0.
func (s *containerSuite) occupy(c *gc.C) {
	s.on(c, "lxd")
	s.deploy(c, dbCharm(), state.DeployArgs{NumUnits: 1, Placement: []string{"lxd:0"}})
	statetest.StartUnits(c, s.Model, "db/0")
}

func (s *containerSuite) TestPlacement(c *gc.C) {
	s.on(c, "lxd")
	var placed []string
	for _, unit := range s.deploy(c, dbCharm(), state.DeployArgs{NumUnits: 5, Placement: []string{"lxd:0", "lxd:0", "kvm:0", "lxd:", "0/lxd/1"}}) {
		s.view(c, func(v state.ModelView) { placed = append(placed, must(v.Unit(unit))(c).MachineID) })
	}
	c.Check(placed, jc.DeepEquals, []string{"0/lxd/0", "0/lxd/1", "0/kvm/0", "1/lxd/0", "0/lxd/1"})

	s.refusesToAdd(c, "lxd:7", errors.NotFound, ".*machine 7 not found")
	s.refusesToAdd(c, "lxd:0/lxd/0", errors.NotSupported, ".*itself a container\nUse its host, as in lxd:0.")
	ok(c, s.Model.SetContainerSupport(s.ctx, "0", "kvm", "has no /dev/kvm"))
	s.refusesToAdd(c, "kvm:0", errors.NotSupported, ".*machine 0 has no /dev/kvm")
	c.Check(must(s.add("lxd:0"))(c), gc.Equals, "0/lxd/2")
}

func (s *containerSuite) TestCloudsThatCannot(c *gc.C) {
	s.refusesToAdd(c, "lxd:", errors.NotSupported, ".*local cloud's machines are processes.*")
	url := statetest.AddCharm(c, s.Model, dbCharm()).URL
	s.refused(c, errors.NotSupported, ".*local cloud's machines are processes.*", func() error {
		return errorOf(s.Model.Deploy(s.ctx, state.DeployArgs{CharmURL: url, NumUnits: 1, Constraints: constraints.Value{Container: new("lxd")}}))
	})
	s.on(c, "manual")
	s.refusesToAdd(c, "lxd:", errors.NotSupported, ".*Name an enrolled one, as in lxd:1.")
	c.Check(must(s.add("lxd:0"))(c), gc.Equals, "0/lxd/0")
}

func (s *containerSuite) TestConstraint(c *gc.C) {
	s.on(c, "lxd")
	units := s.deploy(c, dbCharm(), state.DeployArgs{NumUnits: 1, Constraints: constraints.Value{Container: new("lxd")}})
	ok(c, s.Model.AssignUnits(s.ctx, units))
	c.Check(s.overview(c).Applications[0].Units[0].MachineID, gc.Equals, "1/lxd/0")
}

func (s *containerSuite) TestConstraintTakesAnEnrolledHostThatHasNoContainer(c *gc.C) {
	s.on(c, "manual")
	s.enrol(c)
	must(s.add("lxd:0"))(c)
	units := s.deploy(c, dbCharm(), state.DeployArgs{NumUnits: 1, Constraints: constraints.Value{Container: new("lxd")}})
	ok(c, s.Model.AssignUnits(s.ctx, units))
	c.Check(s.overview(c).Applications[0].Units[0].MachineID, gc.Equals, "1/lxd/0")
}

func (s *containerSuite) TestContainersHoldTheirHost(c *gc.C) {
	s.occupy(c)
	statetest.StartUnits(c, s.Model, must(s.Model.AddUnits(s.ctx, "db", 1, []string{"0"}))(c)...)
	ok(c, s.Model.DestroyUnit(s.ctx, "db/1", state.Removal{}))
	s.finishUnit(c, "db/1")
	c.Check(s.machineLife(c, "0"), gc.Equals, life.Alive)
	s.refused(c, state.ErrHasContainers, ".*it hosts container 0/lxd/0\nRemove the container first.*", func() error {
		return errorOf(s.Model.DestroyMachine(s.ctx, "0", state.Removal{}))
	})

	must(s.Model.DestroyMachine(s.ctx, "0", inMinute))(c)
	s.clean(c)
	c.Check(s.unitLife(c, "db/0"), gc.Equals, life.Dying)
	s.refusesToAdd(c, "lxd:0", state.ErrNotAlive, ".*machine 0 is being removed")
	s.finishUnit(c, "db/0")
	s.refused(c, state.ErrHasContainers, ".*it hosts container 0/lxd/0", func() error { return s.Model.EnsureMachineDead(s.ctx, "0") })
	s.finishMachine(c, "0/lxd/0")
	s.finishMachine(c, "0")
	c.Check(s.machines(c), gc.HasLen, 0)
}

func (s *containerSuite) TestForceNeedsNoAgent(c *gc.C) {
	for _, force := range []func(){
		func() { must(s.Model.DestroyMachine(s.ctx, "0", inMinute))(c) },
		func() { ok(c, s.Model.Destroy(s.ctx, inMinute)) },
	} {
		s.occupy(c)
		force()
		s.clock.Advance(time.Minute)
		s.clean(c)
		c.Check(s.machines(c), jc.DeepEquals, []string{"0"})
		c.Check(s.machineLife(c, "0"), gc.Equals, life.Dead)
		c.Check(s.unitLife(c, "db/0"), gc.Equals, gone)
		s.audit(c)
	}
}

func (s *containerSuite) TestDyingModelTakesAHostWithUnitsAndContainers(c *gc.C) {
	s.occupy(c)
	statetest.StartUnits(c, s.Model, must(s.Model.AddUnits(s.ctx, "db", 1, []string{"0"}))(c)...)
	ok(c, s.Model.Destroy(s.ctx, state.Removal{}))
	s.clean(c)
	s.finishUnit(c, "db/1")
	s.finishUnit(c, "db/0")
	s.finishMachine(c, "0/lxd/0")
	s.finishMachine(c, "0")
}

func (s *containerSuite) TestOnlyAContainerThatWasNeverStartedGoesWithoutItsHost(c *gc.C) {
	s.on(c, "lxd")
	s.deploy(c, dbCharm(), state.DeployArgs{NumUnits: 1, Placement: []string{"lxd:0"}})
	ok(c, s.Model.DestroyUnit(s.ctx, "db/0", forced))
	ok(c, s.Model.RemoveMachine(s.ctx, "0/lxd/0"))

	id := must(s.add("lxd:0"))(c)
	ok(c, s.Model.SetMachineCredentials(s.ctx, id, password.Random(), "nonce"))
	must(s.Model.DestroyMachine(s.ctx, id, forced))(c)
	s.clean(c)
	s.refused(c, state.ErrTooEarly, ".*may still be running", func() error { return s.Model.RemoveMachine(s.ctx, id) })
}
