package fleet_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/juju/clock"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/agents/agenttest"
	"github.com/grigri-dev/grigri/internal/agents/unit"
	"github.com/grigri-dev/grigri/internal/apiserver/apiservertest"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/names"
	"github.com/grigri-dev/grigri/tests/internal/fleet"
	"github.com/grigri-dev/grigri/tests/internal/rig"
)

func Test(t *testing.T) { gc.TestingT(t) }

type fleetSuite struct{}

var _ = gc.Suite(fleetSuite{})

const (
	reportIdle = `Uniter.Update {"agent":{"status":"idle"}}`
	statusSet  = `Uniter.Update {"workload":{"status":"active"}}`
)

// The same unit is run by a real agent on one controller, and simulated on another.
func (fleetSuite) TestSimulatedAgentMakesARealOnesCalls(c *gc.C) {
	real, simulated := newStage(c), newStage(c)
	defer real.close(c)
	defer simulated.close(c)

	config := fleet.Config(real.login)
	config.Paths = agent.PathsUnder(c.MkDir())
	c.Assert(os.MkdirAll(config.Dir(), 0o755), jc.ErrorIsNil)
	buildHookTools(c, config)
	engine, err := unit.NewEngine(fleet.Env(config, clock.WallClock))
	c.Assert(err, jc.ErrorIsNil)
	defer agenttest.Stop(c, engine)

	ctx, cancel := context.WithTimeout(context.Background(), rig.Patience)
	defer cancel()
	agents, err := fleet.Start(ctx, []api.Info{simulated.login}, 0, clock.WallClock)
	c.Assert(err, jc.ErrorIsNil)
	defer agents.Stop()

	real.play(c)
	simulated.play(c)
	c.Check(simulated.unitersCalls(), jc.DeepEquals, real.unitersCalls())
	c.Check(len(real.unitersCalls()) >= 5, jc.IsTrue)
	// The other workers go at their own pace.
	rig.Poll(rig.Patience/10000, func() bool { return slices.Equal(simulated.distinctCalls(), real.distinctCalls()) })
	c.Check(simulated.distinctCalls(), jc.DeepEquals, real.distinctCalls())
	c.Check(agents.Await(ctx, func(p fleet.Progress) bool { return p.Resumes > 1 && p.Applied == "new" && p.Elections == 1 }), jc.ErrorIsNil)
}

func buildHookTools(c *gc.C, config agent.Config) {
	jujuc := filepath.Join(agent.SharedToolsDir(config.Paths.DataDir, version.CurrentBinary()), "jujuc")
	build := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-o", jujuc, rig.Checkout("cmd", "jujuc"))
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	output, err := build.CombinedOutput()
	c.Assert(err, jc.ErrorIsNil, gc.Commentf("%s", output))
}

// stage is a controller with one unit, whose login leads through a tap.
type stage struct {
	*tap
	server *apiservertest.Server
	login  api.Info
}

func newStage(c *gc.C) stage {
	s := stage{server: apiservertest.Start(c)}
	s.tap = newTap(c, s.server)
	s.login = s.server.Info(statetest.ModelUUID, names.NewUnitTag(s.server.Deploy(c, fleet.Charm, 1)[0]))
	s.login.Addrs = []string{s.proxy.Listener.Addr().String()}
	return s
}

func (s stage) close(c *gc.C) {
	s.server.Close(c)
	s.proxy.Close()
}

// play has a unit that is at rest lose its controller, resume, hear of a change and run update-status.
func (s stage) play(c *gc.C) {
	awaitIdleAfter := func(method string) {
		agenttest.Await(c, "the unit to rest after "+method, func() bool { return slices.Contains(fromLast(method, s.calls()), reportIdle) })
	}
	awaitIdleAfter("Uniter.Reconcile")
	s.server.Stop(c)
	s.hurry.Store(true)
	s.forget()
	s.server.Restart(c)
	awaitIdleAfter("Uniter.Reconcile")
	change := state.ConfigChange{Settings: charm.Settings{fleet.Option: []byte(`"new"`)}}
	c.Assert(s.server.Model.UpdateApplicationConfig(context.Background(), "link", change), jc.ErrorIsNil)
	awaitIdleAfter("Uniter.Commit")
	agenttest.Await(c, "update-status", func() bool { return slices.Contains(s.calls(), statusSet) })
}

// fromLast returns the calls from the last of a method onwards.
func fromLast(method string, calls []string) []string {
	for i, call := range slices.Backward(calls) {
		if strings.HasPrefix(call, method+" ") {
			return calls[i:]
		}
	}
	return nil
}

// unitersCalls are those since it last started, in order, without those that time decides.
func (s stage) unitersCalls() []string {
	return slices.DeleteFunc(fromLast("Uniter.Reconcile", s.calls()), func(call string) bool {
		return !strings.HasPrefix(call, "Uniter.") || strings.HasPrefix(call, "Uniter.Watch") || call == statusSet
	})
}

func (s stage) distinctCalls() []string {
	return slices.Compact(slices.Sorted(slices.Values(s.calls())))
}
