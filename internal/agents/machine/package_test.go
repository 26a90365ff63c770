package machine_test

import (
	"context"
	"os"
	"testing"

	jc "github.com/juju/testing/checkers"
	"go.uber.org/goleak"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agents/agenttest"
	"github.com/grigri-dev/grigri/internal/agents/machine"
	"github.com/grigri-dev/grigri/internal/apiserver/apiservertest"
	"github.com/grigri-dev/grigri/internal/logstore"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/names"
	"github.com/grigri-dev/grigri/worker/workertest"
)

func Test(t *testing.T) { gc.TestingT(t) }

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// fixture is machine 0 of a hosted model, whose engine a test starts, and a real API server.
type fixture struct {
	ctx    context.Context
	server *apiservertest.Server
	// conf is the first agent.conf, which a test may edit before it calls start.
	conf   agent.Config
	config machine.Config
	abort  chan os.Signal
	engine *dependency.Engine
}

func (f *fixture) SetUpTest(c *gc.C) {
	*f = fixture{ctx: context.Background(), server: apiservertest.Start(c), abort: make(chan os.Signal, 1)}
	tag := names.NewMachineTag(statetest.AddMachine(c, f.server.Model))
	f.conf = agenttest.Config(c, f.server.Info(statetest.ModelUUID, tag))
	f.conf.Values = map[string]string{agent.BindAddress: "127.1.2.3"}
	f.config.Abort = f.abort
}

func (f *fixture) TearDownTest(c *gc.C) {
	if f.engine != nil {
		agenttest.Stop(c, f.engine)
	}
	f.server.Close(c)
}

// start runs the engine as a new process would.
func (f *fixture) start(c *gc.C) {
	conf := f.conf
	if f.engine != nil {
		workertest.CleanKill(c, f.engine)
		conf = agenttest.Saved(c, conf)
	}
	f.config.Env = agenttest.Env(c, conf)
	var err error
	f.engine, err = machine.NewEngine(f.config, nil)
	c.Assert(err, jc.ErrorIsNil)
}

func (f *fixture) await(c *gc.C, what string, done func(state.ModelView) bool) {
	agenttest.AwaitModel(c, f.server.State, statetest.ModelUUID, what, done)
}

func (f *fixture) awaitStatus(c *gc.C, want status.Value, message string) {
	f.await(c, string(want)+" "+message, func(v state.ModelView) bool {
		got := v.MachineStatus("0").Agent
		return got.Status == want && got.Message == message
	})
}

func (f *fixture) awaitWorker(c *gc.C, name, want string) {
	agenttest.AwaitEntry(c, f.engine, name, dependency.KeyState, want)
}

// awaitLog returns the first record with the message in the model's log.
func (f *fixture) awaitLog(c *gc.C, message string) (found logstore.Record) {
	ctx, cancel := context.WithTimeout(f.ctx, agenttest.Patience)
	defer cancel()
	_ = f.server.Logs.Read(ctx, statetest.ModelUUID, logstore.Query{Replay: true, Follow: true}, func(record logstore.Record) error {
		if record.Message == message && found.Message == "" {
			found = record
			cancel()
		}
		return nil
	})
	c.Assert(found.Message, gc.Equals, message)
	return found
}
