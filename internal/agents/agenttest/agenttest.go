// Package agenttest helps tests to run agents and to wait for what they do.
package agenttest

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/juju/clock"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/names"
	"github.com/grigri-dev/grigri/worker/workertest"
)

// Patience is how long a test waits before it gives up.
const Patience = 90 * time.Second

// Config returns the first configuration of the agent that logs in with info,
// on a machine whose root is a new directory. It is not yet written.
func Config(c *gc.C, info api.Info) agent.Config {
	return agent.Config{
		Tag:               info.Tag,
		Paths:             agent.PathsUnder(c.MkDir()),
		Nonce:             info.Nonce,
		UpgradedToVersion: version.Current(),
		CACert:            info.CACert,
		Controller:        names.NewControllerTag(statetest.ControllerUUID),
		Model:             info.ModelTag,
		APIAddresses:      info.Addrs,
		OldPassword:       info.Password,
	}
}

// Env writes config and returns what its engine needs. It logs to the test's log.
func Env(c *gc.C, config agent.Config) common.Env {
	c.Assert(config.Write(), jc.ErrorIsNil)
	return common.Env{Agent: agent.New(config), Clock: clock.WallClock, Logs: common.NewLogs(Log{c})}
}

// InstallTools gives the machine what units need in order to run hooks that call no tool.
func InstallTools(c *gc.C, config agent.Config) {
	tools := agent.SharedToolsDir(config.Paths.DataDir, version.CurrentBinary())
	c.Assert(os.MkdirAll(tools, 0o755), jc.ErrorIsNil)
	c.Assert(os.WriteFile(filepath.Join(tools, "jujuc"), nil, 0o755), jc.ErrorIsNil)
}

// Log is a writer to a test's log.
type Log struct{ C *gc.C }

func (l Log) Write(text []byte) (int, error) {
	l.C.Log(strings.TrimSuffix(string(text), "\n"))
	return len(text), nil
}

// Saved returns what the agent's agent.conf holds now.
func Saved(c *gc.C, config agent.Config) agent.Config {
	saved, err := agent.Read(agent.ConfigPath(config.Paths.DataDir, config.Tag))
	c.Assert(err, jc.ErrorIsNil)
	return saved
}

// Await waits for a condition that gives no signal of its own.
func Await(c *gc.C, what string, done func() bool) {
	tick := time.NewTicker(5 * time.Millisecond)
	defer tick.Stop()
	for deadline := time.Now().Add(Patience); !done(); <-tick.C {
		if time.Now().After(deadline) {
			c.Fatalf("timed out waiting for %s", what)
		}
	}
}

// AwaitModel waits until a model satisfies done.
func AwaitModel(c *gc.C, st *state.State, uuid, what string, done func(state.ModelView) bool) {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	err := st.Watch(ctx, func(v state.View) (bool, error) {
		model, err := v.In(uuid)
		return err == nil && done(model), err
	})
	c.Assert(err, jc.ErrorIsNil, gc.Commentf("waiting for %s", what))
}

// Lookup follows keys down through a report, and returns nil if one is missing.
func Lookup(report map[string]any, keys ...string) any {
	var value any = report
	for _, key := range keys {
		parent, _ := value.(map[string]any)
		value = parent[key]
	}
	return value
}

// AwaitEntry waits until a key of a manifold's entry in the engine's report contains text.
func AwaitEntry(c *gc.C, engine dependency.Reporter, manifold, key, text string) {
	Await(c, manifold+" to have "+key+" "+text, func() bool {
		value, _ := Lookup(engine.Report(), dependency.KeyManifolds, manifold, key).(string)
		return strings.Contains(value, text)
	})
}

// Stop stops an engine, and first logs its report for whoever reads a failure.
func Stop(c *gc.C, engine *dependency.Engine) {
	report, err := json.Marshal(engine.Report())
	c.Check(err, jc.ErrorIsNil)
	c.Logf("%s", report)
	workertest.DirtyKill(c, engine)
}

// Graph maps each manifold's name to its inputs, sorted and joined by spaces.
func Graph(manifolds dependency.Manifolds) map[string]string {
	graph := map[string]string{}
	for name, manifold := range manifolds {
		graph[name] = strings.Join(slices.Sorted(slices.Values(manifold.Inputs)), " ")
	}
	return graph
}
