package machine_test

import (
	"bytes"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agents/agenttest"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/logstore"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/names"
	"github.com/grigri-dev/grigri/worker"
	"github.com/grigri-dev/grigri/worker/workertest"
)

// deployerSuite has db/0 and db/1 assigned to the machine.
type deployerSuite struct{ fixture }

var _ = gc.Suite(&deployerSuite{})

func (s *deployerSuite) SetUpTest(c *gc.C) {
	s.fixture.SetUpTest(c)
	agenttest.InstallTools(c, s.conf)

	files := charmtest.New("db").With("hooks/install", "#!/bin/sh\necho >>installs\n")
	archive := files.Bytes(c)
	_, err := s.server.Blobs.Put(bytes.NewReader(archive), int64(len(archive)))
	c.Assert(err, jc.ErrorIsNil)
	units, err := s.server.Model.Deploy(s.ctx, state.DeployArgs{
		CharmURL: statetest.AddCharm(c, s.server.Model, files).URL, NumUnits: 2, Placement: []string{"0", "0"},
	})
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(s.server.Model.AssignUnits(s.ctx, units), jc.ErrorIsNil)
}

func (s *deployerSuite) dir(unit string) string {
	return agent.Dir(s.conf.Paths.DataDir, names.NewUnitTag(unit))
}

func (s *deployerSuite) unitReport(unit string, keys ...string) string {
	path := append([]string{dependency.KeyManifolds, "unit-agent-deployer", "report", "workers", unit, "report"}, keys...)
	text, _ := agenttest.Lookup(s.engine.Report(), path...).(string)
	return text
}

func (s *deployerSuite) awaitRunning(c *gc.C, units ...string) {
	for _, unit := range units {
		agenttest.Await(c, "the uniter of "+unit, func() bool { return s.unitReport(unit, "manifolds", "uniter", "state") == "started" })
		s.await(c, unit+" to be idle", func(v state.ModelView) bool { return v.UnitStatus(unit).Agent.Status == status.Idle })
	}
}

func (s *deployerSuite) awaitRecalled(c *gc.C, unit string) {
	s.await(c, unit+" to be removed", func(v state.ModelView) bool {
		_, err := v.Unit(unit)
		return errors.Is(err, errors.NotFound)
	})
	agenttest.Await(c, "the files of "+unit+" to go", func() bool {
		_, err := os.Stat(s.dir(unit))
		return os.IsNotExist(err)
	})
	tag := names.NewUnitTag(unit)
	c.Check(agent.ToolsDir(s.conf.Paths.DataDir, tag), jc.DoesNotExist)
	c.Check(agent.LogPath(s.conf.Paths.LogDir, tag), jc.DoesNotExist)
}

func (s *deployerSuite) destroy(c *gc.C, unit string, how state.Removal) {
	c.Assert(s.server.Model.DestroyUnit(s.ctx, unit, how), jc.ErrorIsNil)
}

func (s *deployerSuite) TestUnitsComeAndGo(c *gc.C) {
	s.start(c)
	s.awaitRunning(c, "db/0", "db/1")
	conf, err := agent.Read(filepath.Join(s.dir("db/0"), "agent.conf"))
	c.Assert(err, jc.ErrorIsNil)
	c.Check(conf.APIPassword, gc.Not(gc.Equals), "")
	c.Check(conf.Values, jc.DeepEquals, s.conf.Values)
	c.Check(s.awaitLog(c, "deploying db/1").Entity, gc.Equals, "machine-0")
	c.Check(agent.LogPath(s.conf.Paths.LogDir, conf.Tag), jc.IsNonEmptyFile)

	s.destroy(c, "db/0", state.Removal{})
	s.awaitRecalled(c, "db/0")
	s.awaitRunning(c, "db/1")
	c.Check(agent.CanUninstall(s.config.Agent), jc.IsFalse)
}

func (s *deployerSuite) TestAUnitsAgentKeepsItsOwnPasswordAddressesAndLog(c *gc.C) {
	saved := func() agent.Config {
		conf, err := agent.Read(filepath.Join(s.dir("db/0"), "agent.conf"))
		c.Assert(err, jc.ErrorIsNil)
		return conf
	}
	s.start(c)
	s.awaitRunning(c, "db/0", "db/1")
	conf := saved()
	c.Check(conf.Tag, gc.Equals, names.Tag(names.NewUnitTag("db/0")))
	for password, works := range map[string]bool{conf.OldPassword: false, conf.APIPassword: true} {
		_, err := s.server.State.Authenticate(s.ctx, statetest.ModelUUID, conf.Tag, password, "")
		c.Check(err == nil, gc.Equals, works, gc.Commentf("%v", err))
	}

	// Reconnecting gives the unit something to log at the new level.
	c.Assert(s.server.Model.UpdateConfig(s.ctx, map[string]any{"logging-config": "<root>=DEBUG"}, nil), jc.ErrorIsNil)
	_, port, _ := net.SplitHostPort(s.server.Addr)
	moved := net.JoinHostPort("localhost", port)
	c.Assert(s.server.State.SetAPIAddresses(s.ctx, []string{moved}), jc.ErrorIsNil)
	agenttest.Await(c, "a connection to "+moved, func() bool {
		return s.unitReport("db/0", "manifolds", "api-caller", "report", "address") == moved
	})
	c.Check(saved().APIAddresses, jc.DeepEquals, []string{moved})
	agenttest.Await(c, "the unit's log to reach the controller at DEBUG", func() (found bool) {
		query := logstore.Query{Replay: true, IncludeEntity: []string{"unit-db-0"}}
		_ = s.server.Logs.Read(s.ctx, statetest.ModelUUID, query, func(record logstore.Record) error {
			found = found || record.Level.String() == "DEBUG"
			return nil
		})
		return found
	})
}

func (s *deployerSuite) TestUnitsReturnAfterAnOutageAndARestart(c *gc.C) {
	s.start(c)
	s.awaitRunning(c, "db/0")
	s.server.Stop(c)
	s.awaitWorker(c, "unit-agent-deployer", "stopped")
	s.server.Restart(c)
	s.awaitRunning(c, "db/0")
	s.start(c)
	s.awaitRunning(c, "db/0")
	installs, err := os.ReadFile(filepath.Join(s.dir("db/0"), "charm", "installs"))
	c.Check(err, jc.ErrorIsNil)
	c.Check(string(installs), gc.Equals, "\n")
}

func (s *deployerSuite) TestInterruptedOrDamagedInstallationsHeal(c *gc.C) {
	// The controller never heard of db/0's password.
	conf := s.conf.Clone()
	conf.Tag, conf.Nonce = names.NewUnitTag("db/0"), ""
	c.Assert(conf.Write(), jc.ErrorIsNil)
	c.Assert(os.MkdirAll(s.dir("db/1"), 0o755), jc.ErrorIsNil)
	c.Assert(os.WriteFile(filepath.Join(s.dir("db/1"), "agent.conf"), []byte("rubbish"), 0o600), jc.ErrorIsNil)
	// This one was removed while the machine was down.
	c.Assert(os.MkdirAll(filepath.Join(s.dir("old/7"), "charm"), 0o755), jc.ErrorIsNil)

	s.start(c)
	s.awaitRunning(c, "db/0", "db/1")
	s.awaitRecalled(c, "old/7")
}

func (s *deployerSuite) TestDyingUnitThatNeverRanIsRemoved(c *gc.C) {
	c.Assert(s.server.Model.SetPassword(s.ctx, names.NewUnitTag("db/0"), statetest.AgentPassword), jc.ErrorIsNil)
	s.destroy(c, "db/0", state.Removal{})
	s.start(c)
	s.awaitRecalled(c, "db/0")
}

func (s *deployerSuite) TestUnitRemovedByForceIsRecalled(c *gc.C) {
	s.start(c)
	s.awaitRunning(c, "db/0")
	s.destroy(c, "db/0", state.Removal{Force: true})
	_, err := s.server.Model.RunCleanups(s.ctx)
	c.Assert(err, jc.ErrorIsNil)
	s.awaitRecalled(c, "db/0")
}

// hold claims a unit's agent as "jujud unit" does.
func (s *deployerSuite) hold(c *gc.C, unit string) (release func()) {
	c.Assert(os.MkdirAll(s.dir(unit), 0o755), jc.ErrorIsNil)
	release, err := common.Lock(s.conf.Paths.DataDir, names.NewUnitTag(unit))
	c.Assert(err, jc.ErrorIsNil)
	return release
}

func (s *deployerSuite) TestUnitHeldByAnotherProcessHoldsUpNoOther(c *gc.C) {
	release := s.hold(c, "db/0")
	defer release()
	s.start(c)
	s.awaitRunning(c, "db/1")
	agenttest.Await(c, "the reason", func() bool { return strings.HasPrefix(s.unitReport("db/0", "doing"), "waiting for another process") })
	release()
	s.awaitRunning(c, "db/0")
}

func (s *deployerSuite) TestDyingMachineWaitsForItsUnits(c *gc.C) {
	release := s.hold(c, "db/0")
	defer release()
	c.Assert(s.server.Model.SetPassword(s.ctx, names.NewUnitTag("db/0"), statetest.AgentPassword), jc.ErrorIsNil)
	s.start(c)
	s.awaitRunning(c, "db/1")
	_, err := s.server.Model.DestroyMachine(s.ctx, "0", state.Removal{Force: true, MaxWait: time.Hour})
	c.Assert(err, jc.ErrorIsNil)
	_, err = s.server.Model.RunCleanups(s.ctx)
	c.Assert(err, jc.ErrorIsNil)
	s.awaitStatus(c, status.Stopped, "waiting for the removal of db/0")
	release()
	c.Check(errors.Is(workertest.CheckKilled(c, s.engine), worker.ErrTerminateAgent), jc.IsTrue)
}
