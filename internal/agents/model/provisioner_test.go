package model

import (
	"context"
	"fmt"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/cloudconfig/instancecfg"
	"github.com/grigri-dev/grigri/core/constraints"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agents/provisioner"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/provider"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/status"
)

type provisionerSuite struct{ fixture }

var _ = gc.Suite(&provisionerSuite{})

func (s *provisionerSuite) login(icfg *instancecfg.InstanceConfig) error {
	info := icfg.APIInfo
	_, err := s.server.State.Authenticate(s.ctx, info.ModelTag.Id(), info.Tag, info.Password, icfg.MachineNonce)
	return err
}

func (s *provisionerSuite) awaitInstanceStatus(c *gc.C, id string, value status.Value) (info status.Info) {
	s.await(c, func(v state.ModelView) bool {
		info = v.MachineStatus(id).Instance
		return info.Status == value
	})
	return info
}

func (s *provisionerSuite) TestStartsAnInstanceWhoseAgentCanLogIn(c *gc.C) {
	cons, err := constraints.Parse("mem=2G")
	c.Assert(err, jc.ErrorIsNil)
	_, err = s.model.AddMachine(s.ctx, state.MachineArgs{Base: "ubuntu@22.04", Constraints: cons})
	c.Assert(err, jc.ErrorIsNil)
	s.start(c)
	s.awaitInstanceStatus(c, "0", status.Running)

	c.Assert(s.cloud.starts(), gc.HasLen, 1)
	started := s.cloud.starts()[0]
	c.Check(started.Base, gc.Equals, "ubuntu@22.04")
	c.Check(started.Constraints, jc.DeepEquals, cons)
	c.Check(started.ToolsDir, gc.Equals, agent.SharedToolsDir(s.config.Paths.DataDir, version.CurrentBinary()))
	icfg := started.InstanceConfig
	c.Check(icfg.MachineNonce, gc.Matches, "machine-0:.{36}")
	c.Check(s.login(icfg), jc.ErrorIsNil)
	conf, err := icfg.AgentConfig(icfg.APIInfo.Tag, version.Current())
	c.Check(err, jc.ErrorIsNil)
	c.Check(conf.IsController(), jc.IsFalse)
}

func (s *provisionerSuite) TestAdoptsAnInstanceThatWasNotRecorded(c *gc.C) {
	started := s.cloud.hang("started 0")
	s.addMachines(c, 1)
	s.start(c)
	s.receive(c, started)
	s.stop(c)
	c.Check(errors.Is(s.login(s.cloud.starts()[0].InstanceConfig), errors.NotProvisioned), jc.IsTrue)

	s.start(c)
	s.awaitProvisioned(c, "0")
	c.Assert(s.cloud.starts(), gc.HasLen, 1)
	c.Check(s.login(s.cloud.starts()[0].InstanceConfig), jc.ErrorIsNil)
}

func (s *provisionerSuite) TestAdoptsWhatTheLastControllerFinishesLate(c *gc.C) {
	s.cloud.on("lock 0", func(context.Context) error {
		s.cloud.locked(func() { s.cloud.instances["late"] = cloud.Instance{ID: "late", MachineID: "0"} })
		return nil
	})
	s.addMachines(c, 1)
	s.start(c)
	s.awaitProvisioned(c, "0")
	c.Check(s.cloud.starts(), gc.HasLen, 0)
}

func (s *provisionerSuite) TestPassingErrorShowsAndIsRetried(c *gc.C) {
	var seen []status.Info
	s.cloud.on("start 0", func(context.Context) error {
		seen = append(seen, statetest.Read(c, s.model, func(v state.ModelView) status.Info { return v.MachineStatus("0").Instance }))
		if len(seen) > provisioner.Patience {
			return nil
		}
		return errors.New("out of disk")
	})
	s.addMachines(c, 1)
	s.start(c)
	s.awaitInstanceStatus(c, "0", status.Running)
	s.stop(c)

	var history []string
	for _, info := range seen {
		history = append(history, fmt.Sprintf("%s: %s", info.Status, info.Message))
	}
	c.Check(history, jc.DeepEquals, []string{
		"allocating: starting the instance",
		"allocating: cannot start the instance: out of disk (attempt 1; retrying in 1s)",
		"allocating: cannot start the instance: out of disk (attempt 2; retrying in 2s)",
		"allocating: cannot start the instance: out of disk (attempt 3; retrying in 4s)",
		"allocating: cannot start the instance: out of disk (attempt 4; retrying in 8s)",
		"provisioning error: cannot start the instance: out of disk (attempt 5; retrying in 16s)",
	})
}

func (s *provisionerSuite) TestTroubledMachinesHoldUpNoOtherAndCanBeRemoved(c *gc.C) {
	hanging := s.cloud.hang("started 0")
	s.cloud.fail("start 1", errors.NotSupportedf("that architecture"))
	s.cloud.on("start 2", func(context.Context) error { panic("provider bug") })
	s.addMachines(c, 4)
	s.start(c)
	s.receive(c, hanging)
	s.awaitProvisioned(c, "3")
	c.Check(s.awaitInstanceStatus(c, "1", status.ProvisioningError).Message, gc.Matches, ".*that architecture not supported.*")
	c.Check(s.awaitInstanceStatus(c, "2", status.ProvisioningError).Message, gc.Matches, "(?s).*provider bug.*")
	c.Check(fmt.Sprint(s.report(provisionerName)[dependency.KeyReport]), jc.Contains, "0:starting the instance")

	for _, id := range []string{"0", "1", "2"} {
		s.destroyMachine(c, id)
	}
	s.await(c, func(v state.ModelView) bool { return len(v.Machines()) == 1 })
	c.Check(s.cloud.running(), jc.DeepEquals, []string{"3"})
}

func (s *provisionerSuite) TestQueuedMachineSaysSo(c *gc.C) {
	var busy []<-chan struct{}
	for id := range provisioner.Concurrency {
		busy = append(busy, s.cloud.hang(fmt.Sprint("start ", id)))
	}
	s.addMachines(c, provisioner.Concurrency)
	s.start(c)
	for _, reached := range busy {
		s.receive(c, reached)
	}
	s.addMachines(c, 1)
	last := fmt.Sprint(provisioner.Concurrency)
	c.Check(s.awaitInstanceStatus(c, last, status.Allocating).Message, gc.Equals, "waiting its turn: 16 instances start at a time")
	s.destroyMachine(c, "0")
	s.awaitProvisioned(c, last)
}

func (s *provisionerSuite) TestStopsOnlyTheInstancesOfDeadMachines(c *gc.C) {
	s.cloud.instances["stranger"] = cloud.Instance{ID: "stranger", MachineID: "99"}
	stop := "stop " + provider.InstanceID(statetest.ModelUUID, "0")
	s.cloud.fail(stop, errors.New("instance is busy"))
	s.addMachines(c, 2)
	s.start(c)
	s.awaitProvisioned(c, "0", "1")
	s.destroyMachine(c, "1")
	s.destroyMachine(c, "0")
	c.Assert(s.model.EnsureMachineDead(s.ctx, "0"), jc.ErrorIsNil)
	c.Check(s.awaitInstanceStatus(c, "0", status.ProvisioningError).Message, gc.Matches, "cannot stop the instance: instance is busy .*")

	s.cloud.on(stop, nil)
	s.await(c, func(v state.ModelView) bool { return len(v.Machines()) == 1 })
	c.Check(statetest.Read(c, s.model, state.ModelView.Machines)[0].Life, gc.Equals, life.Dying)
	c.Check(s.cloud.running(), jc.DeepEquals, []string{"1", "99"})
}
