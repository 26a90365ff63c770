package uniter_test

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/agents/unit"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/logfile"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/names"
	"github.com/grigri-dev/grigri/worker"
)

// unitAgent is a unit's whole engine, on a machine of its own.
type unitAgent struct {
	rig     *rig
	name    string
	paths   agent.Paths
	engine  *dependency.Engine
	logFile *logfile.File
	// consumed counts the journal's entries that the test has seen.
	consumed int
}

func (r *rig) deploy(c *gc.C, files charmtest.Files, n int) []*unitAgent {
	first := len(r.agents)
	for _, name := range r.Deploy(c, files, n) {
		// Too long for a socket's path, and awkward for a shell.
		paths := agent.PathsUnder(filepath.Join(c.MkDir(), strings.Repeat("a long name ", 17)))
		tools := agent.SharedToolsDir(paths.DataDir, version.CurrentBinary())
		c.Assert(os.MkdirAll(tools, 0o755), jc.ErrorIsNil)
		c.Assert(os.Symlink(jujuc, filepath.Join(tools, "jujuc")), jc.ErrorIsNil)
		a := &unitAgent{rig: r, name: name, paths: paths}
		a.logFile = logfile.New(filepath.Join(r.dir, a.stem()+".log"))
		r.agents = append(r.agents, a)
	}
	return r.agents[first:]
}

// stem begins the names of the unit's files in the rig's directory.
func (a *unitAgent) stem() string { return strings.Replace(a.name, "/", "-", 1) }

func (a *unitAgent) start(c *gc.C) *unitAgent {
	config := agent.Config{
		Tag: names.NewUnitTag(a.name), Paths: a.paths, UpgradedToVersion: version.Current(), CACert: a.rig.CACert,
		Controller: names.NewControllerTag(statetest.ControllerUUID), Model: names.NewModelTag(statetest.ModelUUID),
		APIAddresses: []string{a.rig.Addr}, APIPassword: statetest.AgentPassword, OldPassword: statetest.AgentPassword,
	}
	c.Assert(config.Write(), jc.ErrorIsNil)
	var err error
	a.engine, err = unit.NewEngine(common.Env{Agent: agent.New(config), Clock: a.rig.clock, Logs: common.NewLogs(a.logFile)})
	c.Assert(err, jc.ErrorIsNil)
	return a
}

func (a *unitAgent) stop(c *gc.C) {
	if a.engine != nil {
		a.engine.Kill()
		c.Check(a.wait(c), jc.ErrorIsNil)
	}
}

// wait returns the error with which the engine ends.
func (a *unitAgent) wait(c *gc.C) error {
	ended := make(chan error, 1)
	go func(w worker.Worker) { ended <- w.Wait() }(a.engine)
	await(c, a.name+" to stop", func() bool { return len(ended) > 0 })
	a.engine = nil
	c.Check(a.logFile.Close(), jc.ErrorIsNil)
	return errors.Cause(<-ended)
}

func (a *unitAgent) log() string { return a.rig.read(a.stem() + ".log") }

// report returns the uniter's part of the engine's report.
func (a *unitAgent) report() map[string]any {
	report := a.engine.Report()
	for _, key := range []string{dependency.KeyManifolds, "uniter", dependency.KeyReport} {
		report, _ = report[key].(map[string]any)
	}
	return report
}

func (a *unitAgent) status(c *gc.C) state.UnitStatus {
	return statetest.Read(c, a.rig.Model, func(v state.ModelView) state.UnitStatus { return v.UnitStatus(a.name) })
}

func (a *unitAgent) idle(c *gc.C) bool {
	return a.report()["activity"] == "idle" && a.status(c).Agent.Status == status.Idle
}

// databag returns the unit's own bag in relation 0, as the controller has it.
func (a *unitAgent) databag(c *gc.C) map[string]string {
	return statetest.Read(c, a.rig.Model, func(v state.ModelView) map[string]string {
		bag, err := v.Databag(a.name, 0, a.name)
		c.Check(err, jc.ErrorIsNil)
		return bag.Values
	})
}

// unread returns the hooks that have begun since the last call of news.
func (a *unitAgent) unread() []string {
	lines := strings.Split(a.rig.read(a.stem()+".journal"), "\n")
	return lines[a.consumed : len(lines)-1]
}

func (a *unitAgent) news() []string {
	hooks := a.unread()
	a.consumed += len(hooks)
	return hooks
}

// expect waits for the unit to run exactly these hooks and come to rest.
func (a *unitAgent) expect(c *gc.C, hooks ...string) {
	await(c, a.name+" to run "+strings.Join(hooks, ", "), func() bool { return len(a.unread()) >= len(hooks) && a.idle(c) })
	c.Assert(a.news(), jc.DeepEquals, hooks)
}

func (a *unitAgent) awaitFailure(c *gc.C) (agent status.Info) {
	await(c, a.name+" to fail", func() bool {
		agent = a.status(c).Agent
		return agent.Status == status.Error
	})
	return agent
}

// run returns the output of a script, which it runs once in a hook.
func (a *unitAgent) run(c *gc.C, script string) string {
	a.rig.on(c, a.stem()+".config-changed", `rm "$script"; { `+script+`; } >"$dir/output" 2>&1`)
	a.rig.configure(c, strings.Split(a.name, "/")[0], rand.Text())
	a.expect(c, "config-changed")
	return a.rig.read("output")
}
