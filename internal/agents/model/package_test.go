package model

import (
	"context"
	"testing"
	"time"

	"github.com/juju/clock"
	"github.com/juju/clock/testclock"
	jc "github.com/juju/testing/checkers"
	"go.uber.org/goleak"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/apiserver/apiservertest"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/names"
	"github.com/grigri-dev/grigri/worker"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func Test(t *testing.T) { gc.TestingT(t) }

// fixture runs model engines against a real controller and a fake cloud.
type fixture struct {
	ctx    context.Context
	cancel context.CancelFunc
	server *apiservertest.Server
	model  *state.ModelState
	cloud  *fakeCloud
	config agent.Config
	// engine is the last of engines, and agent is its own.
	agent   agent.Agent
	engine  *dependency.Engine
	engines []*dependency.Engine
}

func (f *fixture) SetUpTest(c *gc.C) { f.setUp(c, apiservertest.Start(c)) }

func (f *fixture) setUp(c *gc.C, server *apiservertest.Server) {
	*f = fixture{server: server, cloud: newFakeCloud()}
	f.ctx, f.cancel = context.WithTimeout(context.Background(), 90*time.Second)
	f.model = f.server.Model
	f.config = agent.Config{
		Tag:          names.NewMachineTag("0"),
		Paths:        agent.PathsUnder(c.MkDir()),
		Nonce:        statetest.Nonce,
		CACert:       f.server.CACert,
		Controller:   names.NewControllerTag(statetest.ControllerUUID),
		Model:        names.NewModelTag(statetest.ModelUUID),
		APIAddresses: []string{f.server.Addr},
		APIPassword:  statetest.ControllerPassword,
	}
}

func (f *fixture) TearDownTest(c *gc.C) {
	f.stop(c)
	f.cancel()
	f.server.Close(c)
}

type testLog struct{ c *gc.C }

func (l testLog) Write(line []byte) (int, error) {
	l.c.Logf("%s", line)
	return len(line), nil
}

// start runs an engine whose workers' delays pass a hundred times as fast.
func (f *fixture) start(c *gc.C) {
	f.startWith(c, testclock.NewDilatedWallClock(10*time.Millisecond), f.cloud.open)
}

func (f *fixture) startWith(c *gc.C, workersClock clock.Clock, open openEnviron) {
	f.agent = agent.New(f.config)
	env := common.Env{Agent: f.agent, Clock: clock.WallClock, Logs: common.NewLogs(testLog{c})}
	var err error
	f.engine, err = common.StartEngine(engineConfig(env), func(self dependency.Reporter) dependency.Manifolds {
		set := manifolds(env, open, self)
		set[clockName] = engine.Constant(workersClock)
		return set
	})
	c.Assert(err, jc.ErrorIsNil)
	f.engines = append(f.engines, f.engine)
}

func (f *fixture) stop(c *gc.C) {
	for _, e := range f.engines {
		c.Check(worker.Stop(e), jc.ErrorIsNil)
	}
}

func (f *fixture) report(name string) map[string]any {
	return f.engine.Report()[dependency.KeyManifolds].(map[string]any)[name].(map[string]any)
}

func (f *fixture) receive(c *gc.C, signal <-chan struct{}) {
	select {
	case <-signal:
	case <-f.ctx.Done():
		c.Fatalf("timed out; the engine reports %v", f.engine.Report())
	}
}

// eventually waits for a condition that nothing announces.
func (f *fixture) eventually(c *gc.C, holds func() bool) {
	for !holds() {
		select {
		case <-time.After(5 * time.Millisecond):
		case <-f.ctx.Done():
			c.Fatalf("timed out; the engine reports %v", f.engine.Report())
		}
	}
}

func (f *fixture) await(c *gc.C, holds func(state.ModelView) bool) {
	err := f.server.State.Watch(f.ctx, func(v state.View) (bool, error) {
		model, err := v.In(f.model.UUID())
		return err == nil && holds(model), err
	})
	c.Assert(err, jc.ErrorIsNil, gc.Commentf("the engine reports %v", f.engine.Report()))
}

// awaitEnd waits for the engine to stop by itself, without an error.
func (f *fixture) awaitEnd(c *gc.C, e *dependency.Engine) {
	f.eventually(c, func() bool { return e.Report()[dependency.KeyState] == "stopped" })
	c.Check(e.Wait(), jc.ErrorIsNil)
}

func (f *fixture) awaitProvisioned(c *gc.C, ids ...string) {
	for _, id := range ids {
		f.await(c, func(v state.ModelView) bool {
			machine, err := v.Machine(id)
			return err == nil && machine.Provisioned()
		})
	}
}

func (f *fixture) addMachines(c *gc.C, n int) {
	for range n {
		_, err := f.model.AddMachine(f.ctx, state.MachineArgs{})
		c.Assert(err, jc.ErrorIsNil)
	}
}

func (f *fixture) destroyMachine(c *gc.C, id string) {
	_, err := f.model.DestroyMachine(f.ctx, id, state.Removal{})
	c.Assert(err, jc.ErrorIsNil)
}
