package jujud_test

import (
	"bytes"
	"context"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/agents/agenttest"
	"github.com/grigri-dev/grigri/internal/apiserver/apiservertest"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/jujud"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/names"
)

func Test(t *testing.T) { gc.TestingT(t) }

// TestMain makes the test binary stand in for jujud when it is run by that name.
func TestMain(m *testing.M) {
	if os.Args[0] == "jujud" {
		os.Exit(jujud.Main(os.Args[1:], os.Stdout, os.Stderr))
	}
	os.Exit(m.Run())
}

type suite struct {
	ctx    context.Context
	server *apiservertest.Server
	// conf is the first agent.conf of a new machine.
	conf    agent.Config
	started []*process
}

var _ = gc.Suite(&suite{ctx: context.Background()})

func (s *suite) SetUpSuite(c *gc.C)    { s.server = apiservertest.Start(c) }
func (s *suite) TearDownSuite(c *gc.C) { s.server.Close(c) }

func (s *suite) SetUpTest(c *gc.C) {
	s.install(c, names.NewMachineTag(statetest.AddMachine(c, s.server.Model)))
}

func (s *suite) TearDownTest(*gc.C) {
	for _, p := range s.started {
		_ = p.cmd.Process.Kill()
		<-p.ended
	}
	s.started = nil
}

func (s *suite) install(c *gc.C, tag names.Tag) {
	s.conf = agenttest.Config(c, s.server.Info(statetest.ModelUUID, tag))
	c.Assert(s.conf.Write(), jc.ErrorIsNil)
}

type process struct {
	cmd    *exec.Cmd
	stderr bytes.Buffer
	ended  chan struct{}
}

// start runs the agent that conf describes.
func (s *suite) start(c *gc.C, flags ...string) *process {
	args := []string{"machine", "--machine-id", s.conf.Tag.Id()}
	if s.conf.Tag.Kind() == names.UnitTagKind {
		args = []string{"unit", "--unit-name", s.conf.Tag.Id()}
	}
	self, err := os.Executable()
	c.Assert(err, jc.ErrorIsNil)
	p := &process{ended: make(chan struct{})}
	p.cmd = exec.Command(self, append(append(args, "--data-dir", s.conf.Paths.DataDir), flags...)...)
	p.cmd.Args[0], p.cmd.Stderr = "jujud", &p.stderr
	c.Assert(p.cmd.Start(), jc.ErrorIsNil)
	go func() {
		defer close(p.ended)
		_ = p.cmd.Wait()
	}()
	s.started = append(s.started, p)
	return p
}

func (p *process) exitCode(c *gc.C) int {
	select {
	case <-p.ended:
	case <-time.After(agenttest.Patience):
		c.Fatal("jujud did not exit")
	}
	c.Log(p.stderr.String())
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) signal(c *gc.C, signal os.Signal) int {
	c.Assert(p.cmd.Process.Signal(signal), jc.ErrorIsNil)
	return p.exitCode(c)
}

func (s *suite) await(c *gc.C, what string, done func(state.ModelView) bool) {
	agenttest.AwaitModel(c, s.server.State, statetest.ModelUUID, what, done)
}

// startMachine returns once the new process has itself reported the machine as started.
func (s *suite) startMachine(c *gc.C, flags ...string) *process {
	id := s.conf.Tag.Id()
	c.Assert(s.server.Model.SetMachineStatus(s.ctx, id, status.Info{Status: status.Stopped}), jc.ErrorIsNil)
	p := s.start(c, flags...)
	s.await(c, "the machine to start", func(v state.ModelView) bool { return v.MachineStatus(id).Agent.Status == status.Started })
	return p
}

func (s *suite) log() string {
	data, _ := os.ReadFile(agent.LogPath(s.conf.Paths.LogDir, s.conf.Tag))
	return string(data)
}

func (s *suite) TestCommandLine(c *gc.C) {
	empty := c.MkDir()
	for _, test := range []struct {
		args   []string
		code   int
		output string
	}{
		{[]string{"version"}, 0, version.CurrentBinary().String() + "\n"},
		{[]string{"dance"}, 2, `ERROR unknown command "dance"`},
		{[]string{"machine"}, 2, "ERROR --machine-id needs an id such as 0, not \"\"\nSee \"jujud machine --help\".\n"},
		{[]string{"machine", "--machine-id", "0", "--loud"}, 2, "ERROR unknown flag: --loud"},
		{[]string{"unit", "--unit-name", "db"}, 2, `ERROR --unit-name needs a name such as db/0, not "db"`},
		{[]string{"machine", "--machine-id", "3", "--data-dir", empty}, 1, "ERROR cannot run the agent of machine 3: " + empty + "/agents/machine-3/agent.conf does not exist"},
		{[]string{"bootstrap-state", "--data-dir", empty}, 1, "ERROR cannot run the agent of machine 0"},
	} {
		var output bytes.Buffer
		c.Check(jujud.Main(test.args, &output, &output), gc.Equals, test.code, gc.Commentf("%q", test.args))
		c.Check(output.String(), jc.HasPrefix, test.output)
	}
	c.Check(os.Remove(empty), jc.ErrorIsNil)
}

func (s *suite) TestSignalsStopTheAgentAndKeepItsFiles(c *gc.C) {
	for _, signal := range []os.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGABRT} {
		p := s.startMachine(c)
		c.Check(p.signal(c, signal), gc.Equals, 0)
		c.Check(p.stderr.String(), gc.Equals, "")
		c.Check(s.conf.Dir(), jc.IsDirectory)
	}
	c.Check(strings.Count(s.log(), " stopped\n"), gc.Equals, 3)
}

func (s *suite) TestDebugLogCanBeShown(c *gc.C) {
	p := s.startMachine(c, "--debug", "--show-log")
	c.Check(p.signal(c, syscall.SIGTERM), gc.Equals, 0)
	c.Check(p.stderr.String(), jc.Contains, " DEBUG ")
	c.Check(p.stderr.String(), gc.Equals, s.log())
}

func (s *suite) TestSecondAgentIsRefused(c *gc.C) {
	s.startMachine(c)
	second := s.start(c)
	c.Check(second.exitCode(c), gc.Equals, 1)
	c.Check(second.stderr.String(), gc.Matches, `ERROR cannot run the agent of machine \d+: it is already running\n`)
}

func (s *suite) TestRemovedMachineUninstallsAndStaysStopped(c *gc.C) {
	p := s.startMachine(c)
	_, err := s.server.Model.DestroyMachine(s.ctx, s.conf.Tag.Id(), state.Removal{})
	c.Assert(err, jc.ErrorIsNil)
	c.Check(p.exitCode(c), gc.Equals, 0)
	c.Check(s.conf.Dir(), jc.DoesNotExist)
	c.Check(s.start(c).exitCode(c), gc.Equals, 0)
}

func (s *suite) TestDamagedConfigurationIsRestored(c *gc.C) {
	s.startMachine(c).signal(c, syscall.SIGKILL)
	c.Assert(os.Truncate(agent.ConfigPath(s.conf.Paths.DataDir, s.conf.Tag), 0), jc.ErrorIsNil)
	s.startMachine(c)
	c.Check(s.log(), jc.Contains, "restored the last good configuration")
}

// The first login takes a few milliseconds, and each round kills it at another point.
func (s *suite) TestFirstLoginSurvivesKills(c *gc.C) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 8 {
		s.SetUpTest(c)
		p := s.start(c)
		agenttest.Await(c, "the agent to begin", func() bool { return s.log() != "" })
		<-time.After(time.Duration(random.Int64N(int64(20 * time.Millisecond))))
		p.signal(c, syscall.SIGKILL)

		c.Check(s.startMachine(c).signal(c, syscall.SIGTERM), gc.Equals, 0)
		_, err := s.server.State.Authenticate(s.ctx, statetest.ModelUUID, s.conf.Tag, s.conf.OldPassword, s.conf.Nonce)
		c.Check(errors.Is(err, errors.Unauthorized), jc.IsTrue)
	}
}

func (s *suite) TestUnitRunsAsItsOwnProcess(c *gc.C) {
	unit := s.server.Deploy(c, charmtest.New("db").With("hooks/start", "#!/bin/sh\n: >started\n"), 1)[0]
	s.install(c, names.NewUnitTag(unit))
	agenttest.InstallTools(c, s.conf)
	p := s.start(c)
	agenttest.Await(c, "the start hook", func() bool {
		_, err := os.Stat(s.conf.Dir() + "/charm/started")
		return err == nil
	})
	second := s.start(c)
	c.Check(second.exitCode(c), gc.Equals, 1)
	c.Check(second.stderr.String(), jc.Contains, "it is already running\nA machine's agent runs its units")

	c.Assert(s.server.Model.DestroyUnit(s.ctx, unit, state.Removal{}), jc.ErrorIsNil)
	c.Check(p.exitCode(c), gc.Equals, 0)
	s.await(c, "the unit to be dead", func(v state.ModelView) bool {
		stage, _ := v.Life(s.conf.Tag)
		return stage == life.Dead
	})
	c.Check(agent.UninstallMarkerPath(s.conf.Paths.DataDir), jc.DoesNotExist)
}
