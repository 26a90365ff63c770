//go:build bench

package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"sync"
	"time"

	jc "github.com/juju/testing/checkers"
	"golang.org/x/sys/unix"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agents/agenttest"
	"github.com/grigri-dev/grigri/internal/introspect"
	"github.com/grigri-dev/grigri/names"
	"github.com/grigri-dev/grigri/tests/internal/rig"
)

// profiles, if set, is a directory for the controller's profiles. Taking them spoils the figures.
var profiles = os.Getenv("PROFILES")

const (
	// idleWindow has in it one of the garbage collections that Go makes every two minutes.
	idleWindow = 2 * time.Minute
	// profileSlice is how long one CPU profile is. "go tool pprof" adds up a row's.
	profileSlice = time.Second
)

// controllerProcess is the agent of an operator's only local machine.
type controllerProcess struct{ operator rig.Operator }

func (p controllerProcess) find(c *gc.C, command string) rig.Process {
	processes := p.operator.Processes()
	i := slices.IndexFunc(processes, func(process rig.Process) bool { return len(process.Args) > 1 && process.Args[1] == command })
	c.Assert(i, gc.Not(gc.Equals), -1, gc.Commentf("no process runs jujud %s", command))
	return processes[i]
}

func (p controllerProcess) pid(c *gc.C) int        { return p.find(c, "machine").PID }
func (p controllerProcess) supervisor(c *gc.C) int { return p.find(c, "supervise").PID }

func (p controllerProcess) introspect(c *gc.C, path string) []byte {
	args := p.find(c, "machine").Args
	dir := agent.Dir(args[slices.Index(args, "--data-dir")+1], names.NewMachineTag("0"))
	answer, err := introspect.Get(context.Background(), dir, path)
	c.Check(err, jc.ErrorIsNil)
	return answer
}

// watchers is how many watches the store has.
func (p controllerProcess) watchers(c *gc.C) int {
	var report map[string]any
	c.Assert(json.Unmarshal(p.introspect(c, introspect.EnginePath), &report), jc.ErrorIsNil)
	watchers, ok := agenttest.Lookup(report, dependency.KeyManifolds, "state", dependency.KeyReport, "watchers").(float64)
	c.Assert(ok, jc.IsTrue)
	return int(watchers)
}

// idle returns the percentage of a core used, and the most MiB resident, over the idleWindow.
func (p controllerProcess) idle(c *gc.C, profile string) (cpu, resident float64) {
	defer p.profile(c, profile)()
	pid := p.pid(c)
	before := cpuTime(c, pid)
	took := stopwatch(func() { resident = restingMiB(c, pid)[0] })
	return 100 * (cpuTime(c, pid) - before).Seconds() / took.Seconds(), resident
}

// profile writes the controller's NAME-N.cpu and the fleet's NAME.agents until stop is called, and then NAME.heap.
func (p controllerProcess) profile(c *gc.C, name string) (stop func()) {
	if profiles == "" {
		return func() {}
	}
	save := func(suffix, path string) {
		c.Check(os.WriteFile(filepath.Join(profiles, name+suffix), p.introspect(c, path), 0o644), jc.ErrorIsNil)
	}
	agents, err := os.Create(filepath.Join(profiles, name+".agents"))
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(pprof.StartCPUProfile(agents), jc.ErrorIsNil)
	ctx, cancel := context.WithCancel(context.Background())
	var profiling sync.WaitGroup
	profiling.Go(func() {
		for n := 0; ctx.Err() == nil; n++ {
			save(fmt.Sprintf("-%d.cpu", n), introspect.CPUPath+"?duration="+profileSlice.String())
		}
	})
	return func() {
		pprof.StopCPUProfile()
		c.Check(agents.Close(), jc.ErrorIsNil)
		cancel()
		profiling.Wait()
		save(".heap", introspect.HeapPath)
	}
}

// cpuTime is what a process's threads have used, in user and kernel mode.
func cpuTime(c *gc.C, pid int) time.Duration {
	var clock unix.Timespec
	// This is the clock that clock_getcpuclockid(3) gives.
	c.Assert(unix.ClockGettime(int32(^pid<<3|2), &clock), jc.ErrorIsNil)
	return time.Duration(clock.Nano())
}
