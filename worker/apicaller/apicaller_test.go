package apicaller_test

import (
	"context"
	"testing"

	"github.com/juju/errors"
	"github.com/juju/loggo"
	jc "github.com/juju/testing/checkers"
	"go.uber.org/goleak"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/dependency"
	dt "github.com/grigri-dev/grigri/dependency/testing"
	"github.com/grigri-dev/grigri/internal/agents/agenttest"
	"github.com/grigri-dev/grigri/internal/apiserver/apiservertest"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/names"
	"github.com/grigri-dev/grigri/worker"
	"github.com/grigri-dev/grigri/worker/apicaller"
	"github.com/grigri-dev/grigri/worker/workertest"
)

func Test(t *testing.T) { gc.TestingT(t) }

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type suite struct {
	ctx    context.Context
	server *apiservertest.Server
	config agent.Config
}

var _ = gc.Suite(&suite{ctx: context.Background()})

func (s *suite) SetUpSuite(c *gc.C)    { s.server = apiservertest.Start(c) }
func (s *suite) TearDownSuite(c *gc.C) { s.server.Close(c) }

func (s *suite) SetUpTest(c *gc.C) {
	tag := names.NewMachineTag(statetest.AddMachine(c, s.server.Model))
	s.config = agenttest.Config(c, s.server.Info(statetest.ModelUUID, tag))
	c.Assert(s.config.Write(), jc.ErrorIsNil)
}

// restarted is the agent as a new process finds it.
func (s *suite) restarted(c *gc.C) agent.Agent { return agent.New(agenttest.Saved(c, s.config)) }

func (s *suite) connect(connect apicaller.ConnectFunc, a agent.Agent, open apicaller.OpenFunc) error {
	conn, err := connect(s.ctx, a, open, loggo.NewContext(loggo.INFO).GetLogger("test"))
	if err == nil {
		conn.Close()
	}
	return err
}

// checkRecovers checks that a restarted agent gets in, and that its first password no longer does.
func (s *suite) checkRecovers(c *gc.C) {
	err := s.connect(apicaller.ScaryConnect, s.restarted(c), api.Open)
	if errors.Is(err, apicaller.ErrChangedPassword) {
		err = s.connect(apicaller.ScaryConnect, s.restarted(c), api.Open)
	}
	c.Assert(err, jc.ErrorIsNil)
	_, err = s.server.State.Authenticate(s.ctx, statetest.ModelUUID, s.config.Tag, s.config.OldPassword, s.config.Nonce)
	c.Check(errors.Is(err, errors.Unauthorized), jc.IsTrue)
}

func (s *suite) TestOnlyConnectChangesNothing(c *gc.C) {
	s.config.APIPassword = "a-password-that-was-never-set"
	c.Assert(s.config.Write(), jc.ErrorIsNil)
	for range 2 {
		c.Check(s.connect(apicaller.OnlyConnect, s.restarted(c), api.Open), jc.ErrorIsNil)
	}
	c.Check(agenttest.Saved(c, s.config), jc.DeepEquals, s.config)
}

func (s *suite) TestScaryConnectRetiresTheFirstPasswordOnce(c *gc.C) {
	c.Assert(s.connect(apicaller.ScaryConnect, s.restarted(c), api.Open), gc.Equals, apicaller.ErrChangedPassword)
	rotated := agenttest.Saved(c, s.config)
	s.checkRecovers(c)
	c.Check(agenttest.Saved(c, s.config), jc.DeepEquals, rotated)
}

// crashing fails to save a change, or saves it and then calls saved.
type crashing struct {
	agent.Agent
	saved func()
}

func (a crashing) ChangeConfig(change func(*agent.Config) error) error {
	if a.saved == nil {
		return errors.New("disk full")
	}
	defer a.saved()
	return a.Agent.ChangeConfig(change)
}

func (s *suite) TestCrashBeforeSaving(c *gc.C) {
	err := s.connect(apicaller.ScaryConnect, crashing{Agent: s.restarted(c)}, api.Open)
	c.Assert(err, gc.ErrorMatches, "cannot replace the agent's first password: disk full")
	s.checkRecovers(c)
}

// crashAfterSaving returns the password that was saved but never reached the controller.
func (s *suite) crashAfterSaving(c *gc.C) string {
	var conn *api.Conn
	open := func(ctx context.Context, info api.Info, opts api.DialOpts) (_ *api.Conn, err error) {
		conn, err = api.Open(ctx, info, opts)
		return conn, err
	}
	err := s.connect(apicaller.ScaryConnect, crashing{s.restarted(c), func() { conn.Close() }}, open)
	c.Assert(errors.Is(err, api.ErrBroken), jc.IsTrue)
	return agenttest.Saved(c, s.config).APIPassword
}

func (s *suite) TestCrashesBetweenSavingAndSetting(c *gc.C) {
	s.crashAfterSaving(c)
	s.crashAfterSaving(c)
	s.checkRecovers(c)
}

func (s *suite) TestRequestThatLandsLateLocksNobodyOut(c *gc.C) {
	inFlight := s.crashAfterSaving(c)
	s.checkRecovers(c)
	c.Assert(s.server.Model.SetPassword(s.ctx, s.config.Tag, inFlight), jc.ErrorIsNil)
	s.checkRecovers(c)
}

func (s *suite) TestControllerThatForgotTheRotation(c *gc.C) {
	s.checkRecovers(c)
	c.Assert(s.server.Model.SetPassword(s.ctx, s.config.Tag, s.config.OldPassword), jc.ErrorIsNil)
	s.checkRecovers(c)
}

// filtered is what the engine would see of one attempt to connect.
func (s *suite) filtered(a agent.Agent) error {
	return apicaller.ConnectFilter(a)(s.connect(apicaller.ScaryConnect, a, api.Open))
}

func (s *suite) TestOnlyDeathTerminatesTheAgent(c *gc.C) {
	c.Check(s.filtered(s.restarted(c)), gc.Equals, dependency.ErrBounce)
	id := s.config.Tag.Id()
	_, err := s.server.Model.DestroyMachine(s.ctx, id, state.Removal{})
	c.Assert(err, jc.ErrorIsNil)
	c.Check(s.filtered(s.restarted(c)), jc.ErrorIsNil)
	c.Assert(s.server.Model.EnsureMachineDead(s.ctx, id), jc.ErrorIsNil)

	unprovisioned, err := s.server.Model.AddMachine(s.ctx, state.MachineArgs{})
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(s.server.Model.SetMachineCredentials(s.ctx, unprovisioned.ID, statetest.AgentPassword, statetest.Nonce), jc.ErrorIsNil)
	for name, spoil := range map[string]func(*agent.Config){
		"wrong password":  func(c *agent.Config) { c.APIPassword = "not-the-password-of-this-machine" },
		"wrong nonce":     func(c *agent.Config) { c.Nonce = "other" },
		"unknown machine": func(c *agent.Config) { c.Tag = names.NewMachineTag("99") },
		"unknown model":   func(c *agent.Config) { c.Model = names.NewModelTag(statetest.ControllerUUID) },
		"not provisioned": func(c *agent.Config) { c.Tag = names.NewMachineTag(unprovisioned.ID) },
		"no trusted CA":   func(c *agent.Config) { c.CACert = "rubbish" },
	} {
		config := agenttest.Saved(c, s.config)
		spoil(&config)
		c.Check(s.filtered(agent.New(config)), gc.ErrorMatches, "(?s)cannot connect as machine-.*", gc.Commentf(name))
		c.Assert(agent.CanUninstall(s.restarted(c)), jc.IsFalse, gc.Commentf(name))
	}

	c.Check(s.filtered(s.restarted(c)), gc.Equals, worker.ErrTerminateAgent)
	c.Check(agent.CanUninstall(s.restarted(c)), jc.IsTrue)
	c.Assert(s.server.Model.MarkMachineForRemoval(s.ctx, id), jc.ErrorIsNil)
	c.Assert(s.server.Model.RemoveMachine(s.ctx, id), jc.ErrorIsNil)
	c.Check(s.filtered(s.restarted(c)), gc.Equals, worker.ErrTerminateAgent)
}

func (s *suite) TestManifoldLastsAsLongAsTheConnection(c *gc.C) {
	manifold := apicaller.Manifold(apicaller.ManifoldConfig{
		AgentName:            "agent",
		APIConfigWatcherName: "watcher",
		NewConnection:        apicaller.OnlyConnect,
		Logger:               loggo.NewContext(loggo.INFO).GetLogger("test"),
	})
	c.Check(manifold.Inputs, jc.DeepEquals, []string{"agent", "watcher"})
	start := func(watcher any) (worker.Worker, error) {
		return manifold.Start(dt.StubContext(nil, map[string]any{"agent": s.restarted(c), "watcher": watcher}))
	}
	_, err := start(dependency.ErrMissing)
	c.Check(errors.Is(err, dependency.ErrMissing), jc.IsTrue)

	w, err := start(true)
	c.Assert(err, jc.ErrorIsNil)
	var conn *api.Conn
	c.Assert(manifold.Output(w, &conn), jc.ErrorIsNil)
	workertest.CleanKill(c, w)
	c.Check(conn.Err(), gc.NotNil)

	w, err = start(true)
	c.Assert(err, jc.ErrorIsNil)
	s.server.Restart(c)
	c.Check(workertest.CheckKilled(c, w), gc.ErrorMatches, "lost the connection to the controller at 127.*")
}
