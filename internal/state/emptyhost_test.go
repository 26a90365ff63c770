package state_test

import (
	"context"

	"github.com/juju/clock"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/constraints"
	"github.com/grigri-dev/grigri/core/tools"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/status"
)

// manualSuite has a controller on the manual cloud.
type manualSuite struct {
	*statetest.Fixture
	ctx context.Context
}

var _ = gc.Suite(&manualSuite{})

func (s *manualSuite) SetUpTest(c *gc.C) {
	args := statetest.Args()
	args.Controller.Cloud = cloud.Cloud{Name: cloud.Manual, Type: cloud.Manual}
	s.Fixture, s.ctx = statetest.OpenWith(c, clock.WallClock, args), context.Background()
	for _, arch := range []string{"amd64", "arm64"} {
		c.Assert(s.State.AddAgentBinary(s.ctx, tools.Tools{Version: version.Binary{Number: version.Current(), Release: "ubuntu", Arch: arch}}), jc.ErrorIsNil)
	}
}

func (s *manualSuite) TearDownTest(c *gc.C) { s.Close(c) }

func (s *manualSuite) parse(c *gc.C, text string) constraints.Value {
	value, err := constraints.Parse(text)
	c.Assert(err, jc.ErrorIsNil)
	return value
}

func (s *manualSuite) enrol(c *gc.C, base, hardware, cons string) string {
	machine, err := s.Model.EnrolMachine(s.ctx, state.MachineArgs{Base: base, Constraints: s.parse(c, cons)}, cloud.Instance{ID: "manual:host", Hardware: hardware})
	c.Assert(err, jc.ErrorIsNil)
	return machine.ID
}

func (s *manualSuite) start(c *gc.C, id string) {
	c.Assert(s.Model.SetMachineStatus(s.ctx, id, status.Info{Status: status.Started}), jc.ErrorIsNil)
}

func (s *manualSuite) deploy(c *gc.C, files charmtest.Files, n int, cons string) {
	_, err := s.Model.Deploy(s.ctx, state.DeployArgs{CharmURL: statetest.AddCharm(c, s.Model, files).URL, NumUnits: n, Constraints: s.parse(c, cons)})
	c.Assert(err, jc.ErrorIsNil)
}

// assign does what the unit-assigner would. It returns each unit's machine, or else its message.
func (s *manualSuite) assign(c *gc.C) (outcomes []string) {
	c.Assert(s.Model.AssignUnits(s.ctx, statetest.Read(c, s.Model, state.ModelView.AssignableUnits)), jc.ErrorIsNil)
	c.Check(statetest.Read(c, s.Model, state.ModelView.AssignableUnits), gc.HasLen, 0)
	for _, application := range statetest.Read(c, s.Model, state.ModelView.Overview).Applications {
		for _, unit := range application.Units {
			if unit.MachineID == "" {
				outcomes = append(outcomes, unit.Workload.Message)
			} else {
				outcomes = append(outcomes, unit.MachineID)
			}
		}
	}
	return outcomes
}

func (s *manualSuite) TestUnitTakesAnEmptyMachineOrSaysThereIsNone(c *gc.C) {
	const none = `waiting for machine: there is no empty machine; enrol one with "grigri add-machine ssh:USER@HOST"`
	s.deploy(c, charmtest.New("web"), 2, "")
	c.Check(s.assign(c), jc.DeepEquals, []string{none, none})

	id := s.enrol(c, "debian@12", "arch=amd64", "")
	c.Check(s.assign(c)[0], gc.Equals, "waiting for machine: no empty machine suits: machine 0 has not started")
	s.start(c, id)
	c.Check(s.assign(c), jc.DeepEquals, []string{id, none})

	dying := s.enrol(c, "debian@12", "arch=amd64", "")
	s.start(c, dying)
	_, err := s.Model.DestroyMachine(s.ctx, dying, state.Removal{})
	c.Assert(err, jc.ErrorIsNil)
	c.Check(s.assign(c), jc.DeepEquals, []string{id, none})
}

func (s *manualSuite) TestUnitPassesOverUnsuitableMachinesAndHoldsUpNoOther(c *gc.C) {
	manifest := "bases: [{name: ubuntu, channel: '22.04', architectures: [amd64]}]"
	s.deploy(c, charmtest.New("db").With("manifest.yaml", manifest), 1, "cores=2 mem=4G tags=ssd")
	for _, host := range []struct{ base, hardware, cons, why string }{
		{"ubuntu@24.04", "arch=amd64", "tags=ssd", "runs ubuntu@24.04, not ubuntu@22.04"},
		{"ubuntu@22.04", "arch=arm64", "tags=ssd", "is arm64, for which the charm was not built"},
		{"ubuntu@22.04", "arch=amd64", "tags=gpu", "lacks the tag ssd"},
		{"ubuntu@22.04", "arch=amd64 cores=1", "tags=ssd", "has cores=1, not 2"},
		{"ubuntu@22.04", "arch=amd64 mem=2G", "tags=ssd", "has mem=2048M, not 4096M"},
	} {
		id := s.enrol(c, host.base, host.hardware, host.cons)
		s.start(c, id)
		c.Check(s.assign(c)[0], gc.Equals, "waiting for machine: no empty machine suits: machine "+id+" "+host.why)
		s.deploy(c, charmtest.New("web"+id), 1, "")
		outcomes := s.assign(c)
		c.Check(outcomes[len(outcomes)-1], gc.Equals, id)
	}
	id := s.enrol(c, "ubuntu@22.04", "arch=amd64 cores=2 mem=4G", "tags=gpu,ssd")
	s.start(c, id)
	c.Check(s.assign(c)[0], gc.Equals, id)
}

func (s *manualSuite) TestRefusals(c *gc.C) {
	_, err := s.Model.AddMachine(s.ctx, state.MachineArgs{})
	c.Check(err, gc.ErrorMatches, "cannot add a machine: the manual cloud starts none\n.*")
	_, err = s.Model.EnrolMachine(s.ctx, state.MachineArgs{}, cloud.Instance{ID: "manual:host", Hardware: "arch=s390x"})
	c.Check(err, gc.ErrorMatches, `.*the host is s390x.*\[amd64 arm64\].\n.*`)
	c.Check(statetest.Read(c, s.Model, state.ModelView.Machines), gc.HasLen, 0)
	_, err = s.State.Model(statetest.ControllerModelUUID).PrepareInstaller(s.ctx, "0", statetest.AgentPassword, "nonce")
	c.Check(err, gc.ErrorMatches, ".*it already has an agent")
}
