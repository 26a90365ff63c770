package machine_test

import (
	"context"
	"encoding/json"
	"net"
	"os"
	"sync/atomic"
	"syscall"

	"github.com/juju/errors"
	"github.com/juju/loggo"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agents/agenttest"
	"github.com/grigri-dev/grigri/internal/agents/machine"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/worker"
	"github.com/grigri-dev/grigri/worker/workertest"
)

type machineSuite struct{ fixture }

var _ = gc.Suite(&machineSuite{})

func (s *machineSuite) TestSet(c *gc.C) {
	const upgraded = " upgrade-check-flag upgrade-steps-flag"
	const notMigrating = " migration-fortress migration-inactive-flag" + upgraded
	manifolds := machine.Manifolds(machine.Config{Env: agenttest.Env(c, s.conf)}, nil)
	c.Check(dependency.CheckInputs(manifolds), jc.ErrorIsNil)
	c.Check(agenttest.Graph(manifolds), jc.DeepEquals, map[string]string{
		"agent":                      "",
		"termination-signal-handler": "",
		"api-config-watcher":         "agent",
		"api-caller":                 "agent api-config-watcher",
		"failure-reporter":           "api-caller",
		"engine-reporter":            "api-caller",
		"host-firewall":              "agent api-caller",
		"upgrade-steps-gate":         "",
		"upgrade-steps-flag":         "upgrade-steps-gate",
		"upgrade-check-gate":         "",
		"upgrade-check-flag":         "upgrade-check-gate",
		"upgrader":                   "agent api-caller upgrade-check-gate upgrade-steps-gate",
		"upgrade-steps-runner":       "agent api-caller upgrade-steps-gate",
		"state-converter":            "agent api-caller" + notMigrating,
		"serving-info-setter":        "agent api-caller" + notMigrating,
		"migration-fortress":         upgraded[1:],
		"migration-inactive-flag":    "api-caller" + upgraded,
		"migration-minion":           "agent api-caller migration-fortress" + upgraded,
		"machiner":                   "agent api-caller" + notMigrating,
		"machine-action-runner":      "agent api-caller" + notMigrating,
		"unit-agent-deployer":        "agent api-caller" + upgraded,
		"lxd-container-provisioner":  "agent api-caller" + notMigrating,
		"kvm-container-provisioner":  "agent api-caller" + notMigrating,
		"logging-config-updater":     "agent api-caller" + notMigrating,
		"api-address-updater":        "agent api-caller" + notMigrating,
		"reboot-executor":            "agent api-caller" + notMigrating,
		"storage-provisioner":        "agent api-caller" + notMigrating,
		"disk-manager":               "agent api-caller" + notMigrating,
		"proxy-config-updater":       "agent api-caller" + notMigrating,
		"ssh-authkeys-updater":       "agent api-caller" + notMigrating,
		"ssh-identity-writer":        "agent api-caller" + notMigrating,
		"host-key-reporter":          "agent api-caller" + notMigrating,
		"log-sender":                 "api-caller" + notMigrating,
	})
}

func (s *machineSuite) record(c *gc.C) state.Machine {
	return statetest.Read(c, s.server.Model, func(v state.ModelView) state.Machine {
		record, _ := v.Machine("0")
		return record
	})
}

func (s *machineSuite) TestMachineStartsAndIsRemoved(c *gc.C) {
	s.start(c)
	s.awaitStatus(c, status.Started, "")
	hostname, _ := os.Hostname()
	c.Check(s.record(c).Hostname, gc.Equals, hostname)
	c.Check(s.record(c).AgentAddresses, jc.DeepEquals, []cloud.Address{{Value: "127.1.2.3", Scope: "local-cloud"}})
	s.await(c, "the version", func(v state.ModelView) bool { return v.MachineStatus("0").AgentVersion == version.Current() })
	c.Check(agenttest.Saved(c, s.conf).APIPassword, gc.Not(gc.Equals), "")

	_, err := s.server.Model.DestroyMachine(s.ctx, "0", state.Removal{})
	c.Assert(err, jc.ErrorIsNil)
	c.Check(errors.Is(workertest.CheckKilled(c, s.engine), worker.ErrTerminateAgent), jc.IsTrue)
	c.Check(s.record(c).Life, gc.Equals, life.Dead)
	c.Check(agent.CanUninstall(s.config.Agent), jc.IsTrue)
	s.awaitStatus(c, status.Stopped, "")
}

func (s *machineSuite) TestWholeHostReportsNoLoopbackAddress(c *gc.C) {
	s.conf.Values = nil
	s.start(c)
	s.awaitStatus(c, status.Started, "")
	for _, address := range s.record(c).AgentAddresses {
		c.Check(net.ParseIP(address.Value).IsGlobalUnicast(), jc.IsTrue)
	}
}

func (s *machineSuite) TestAbortTerminatesWithoutUninstalling(c *gc.C) {
	s.start(c)
	s.abort <- syscall.SIGABRT
	c.Check(errors.Is(workertest.CheckKilled(c, s.engine), worker.ErrTerminateAgent), jc.IsTrue)
	c.Check(agent.CanUninstall(s.config.Agent), jc.IsFalse)
}

func (s *machineSuite) TestOutageStopsTheDependentsAndLosesNoLog(c *gc.C) {
	s.start(c)
	s.awaitWorker(c, "machiner", "started")
	s.server.Stop(c)
	agenttest.AwaitEntry(c, s.engine, "machiner", dependency.KeyRootCause, "api-caller")
	s.config.Logger("test").Infof("while away")
	c.Check(agenttest.Lookup(s.engine.Report(), "manifolds", "upgrade-check-flag", "report", "set"), gc.Equals, true)

	s.server.Restart(c)
	s.awaitWorker(c, "machiner", "started")
	record := s.awaitLog(c, "while away")
	c.Check(record.Entity, gc.Equals, "machine-0")
	c.Check(record.Module, gc.Equals, "juju.worker.test")
	c.Check(record.Location, gc.Matches, `manifolds_test.go:\d+`)
}

func (s *machineSuite) TestCheckGateWaitsForTheController(c *gc.C) {
	s.server.Stop(c)
	s.start(c)
	agenttest.AwaitEntry(c, s.engine, "api-caller", dependency.KeyError, s.server.Addr)
	agenttest.AwaitEntry(c, s.engine, "machiner", dependency.KeyWaitingFor, "upgrade-check-flag")
	s.server.Restart(c)
	s.awaitStatus(c, status.Started, "")
}

func (s *machineSuite) TestRefusedAgentKeepsTrying(c *gc.C) {
	c.Assert(s.server.Model.SetPassword(s.ctx, s.conf.Tag, "a-password-that-it-does-not-have"), jc.ErrorIsNil)
	s.start(c)
	agenttest.AwaitEntry(c, s.engine, "api-caller", dependency.KeyError, "invalid entity name or password")
	c.Assert(s.server.Model.SetPassword(s.ctx, s.conf.Tag, s.conf.OldPassword), jc.ErrorIsNil)
	s.awaitStatus(c, status.Started, "")
}

func (s *machineSuite) TestLevelsFollowModelConfig(c *gc.C) {
	s.start(c)
	for _, level := range []loggo.Level{loggo.DEBUG, loggo.WARNING} {
		set := map[string]any{"logging-config": "juju.worker.test=" + level.String()}
		c.Assert(s.server.Model.UpdateConfig(s.ctx, set, nil), jc.ErrorIsNil)
		agenttest.Await(c, level.String(), func() bool { return s.config.Logger("test").EffectiveLogLevel() == level })
	}
}

func (s *machineSuite) TestAgentMovesToANewAddress(c *gc.C) {
	s.start(c)
	s.awaitStatus(c, status.Started, "")
	_, port, _ := net.SplitHostPort(s.server.Addr)
	moved := net.JoinHostPort("localhost", port)
	c.Assert(s.server.State.SetAPIAddresses(s.ctx, []string{moved}), jc.ErrorIsNil)
	agenttest.Await(c, "a connection to "+moved, func() bool {
		return agenttest.Lookup(s.engine.Report(), "manifolds", "api-caller", "report", "address") == moved
	})
	c.Check(agenttest.Saved(c, s.conf).APIAddresses, jc.DeepEquals, []string{moved})
}

func (s *machineSuite) TestUpgradeStepsHoldBackTheWorkersAndRunOnce(c *gc.C) {
	s.conf.UpgradedToVersion = version.MustParse("3.6.13")
	outcomes := make(chan error)
	var successes atomic.Int32
	s.config.UpgradeSteps = []machine.UpgradeStep{{
		Version: s.conf.UpgradedToVersion, Description: "old news",
		Run: func(context.Context, agent.Agent) error { return errors.New("ran again") },
	}, {
		Version: version.Current(), Description: "move the furniture",
		Run: func(ctx context.Context, _ agent.Agent) (err error) {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case err = <-outcomes:
			}
			if err == nil {
				successes.Add(1)
			}
			return err
		},
	}}
	s.start(c)
	s.awaitStatus(c, status.Started, "upgrading to "+version.Current().String())
	agenttest.AwaitEntry(c, s.engine, "unit-agent-deployer", dependency.KeyWaitingFor, "upgrade-steps-flag")

	outcomes <- errors.New("too heavy")
	s.awaitStatus(c, status.Error, "cannot upgrade to "+version.Current().String()+": move the furniture: too heavy")
	c.Check(agenttest.Saved(c, s.conf).UpgradedToVersion, gc.Equals, s.conf.UpgradedToVersion)

	close(outcomes)
	s.awaitStatus(c, status.Started, "")
	c.Check(agenttest.Saved(c, s.conf).UpgradedToVersion, gc.Equals, version.Current())
	s.start(c)
	s.awaitWorker(c, "machiner", "started")
	c.Check(successes.Load(), gc.Equals, int32(1))
}

func (s *machineSuite) TestReportReachesTheUser(c *gc.C) {
	s.start(c)
	s.awaitWorker(c, "machiner", "started")
	var result params.EngineReport
	err := s.server.Admin(c, statetest.ModelUUID).Call(s.ctx, "Engines", 1, "Report", params.EngineReportArgs{Target: "0"}, &result)
	c.Assert(err, jc.ErrorIsNil)
	var report map[string]any
	c.Assert(json.Unmarshal(result.Report, &report), jc.ErrorIsNil)
	c.Check(agenttest.Lookup(report, "manifolds", "machiner", "state"), gc.Equals, "started")
}
