//go:build bench

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/tests/internal/rig"
)

const peerCharm = "./testdata/peer"

type hookSuite struct{ localSuite }

var _ = gc.Suite(&hookSuite{})

func (s *hookSuite) TestHookTool(c *gc.C) {
	s.bootstrap(c)
	s.Run(c, "deploy", peerCharm)
	s.AwaitActive(c, "peer/0")
	tools := []string{"config-get journal", "juju-log hello"}
	output := s.Run(c, append([]string{"exec", "--unit", "peer/0", "--", build(c, "stopwatch"), build(c, "empty")}, tools...)...)
	times := make([]time.Duration, 1+len(tools))
	for i, line := range strings.Fields(output) {
		_, err := fmt.Sscan(line, &times[i])
		c.Assert(err, jc.ErrorIsNil, gc.Commentf("%s", output))
	}
	for i, tool := range tools {
		reportRatio("A hook tool call: `"+strings.Fields(tool)[0]+"`", times[1+i], times[0], 2)
	}
}

func (s *hookSuite) TestSettling(c *gc.C) {
	const units, machines, runs = 20, 4, 5
	tools := c.MkDir()
	empty := build(c, "empty")
	for _, tool := range []string{"juju-log", "config-get", "relation-set", "relation-get", "status-set"} {
		c.Assert(os.Symlink(empty, filepath.Join(tools, tool)), jc.ErrorIsNil)
	}
	var figures, baselines []time.Duration
	var counts []int
	for range runs {
		figure, hooks := s.settle(c, units, machines)
		s.killAll()
		s.SetUpTest(c)
		figures, baselines, counts = append(figures, figure), append(baselines, replay(c, hooks, tools)), append(counts, len(hooks))
	}
	reportRatio(fmt.Sprintf("%d peer units on %d machines settling (%d hooks)", units, machines, median(counts)), median(figures), median(baselines), 2)
}

// hookRun is a line of the peer charm's journal.
type hookRun struct{ machine, hook, meeting string }

func readJournal(path string) (hooks []hookRun) {
	data, _ := os.ReadFile(path)
	for line := range strings.Lines(string(data)) {
		if fields := strings.SplitN(line, " ", 3); len(fields) == 3 && strings.HasSuffix(line, "\n") {
			hooks = append(hooks, hookRun{fields[0], fields[1], strings.TrimSpace(fields[2])})
		}
	}
	return hooks
}

// settle times a deploy to running machines, until every unit has read every other's data and is idle.
func (s *hookSuite) settle(c *gc.C, units, machines int) (time.Duration, []hookRun) {
	s.bootstrap(c)
	s.Run(c, "add-machine", "-n", strconv.Itoa(machines))
	s.Run(c, "wait-for", "model", "default", "--query", `forEach(machines, m => m.status=="started")`)
	var places, names []string
	for i := range units {
		places, names = append(places, strconv.Itoa(i%machines)), append(names, "peer/"+strconv.Itoa(i))
	}
	journal := filepath.Join(c.MkDir(), "journal")

	began := time.Now()
	s.Run(c, "deploy", peerCharm, "-n", strconv.Itoa(units), "--to", strings.Join(places, ","), "--config", "journal="+journal)
	// The journal is cheaper to watch than the status.
	c.Assert(rig.Poll(20*time.Millisecond, func() bool {
		meetings := map[string]bool{"": true}
		for _, run := range readJournal(journal) {
			meetings[run.meeting] = true
		}
		return len(meetings) == 1+units*(units-1)
	}), jc.IsTrue)
	for {
		s.AwaitActive(c, names...)
		taken, hooks := time.Since(began), readJournal(journal)
		<-time.After(time.Second)
		if len(readJournal(journal)) == len(hooks) {
			return taken, hooks
		}
	}
}

// replay times the same hooks from a plain loop for each machine, with the tools in the given directory.
func replay(c *gc.C, hooks []hookRun, tools string) time.Duration {
	byMachine := map[string][]string{}
	for _, run := range hooks {
		byMachine[run.machine] = append(byMachine[run.machine], run.hook)
	}
	return stopwatch(func() {
		var loops sync.WaitGroup
		for machine, hooks := range byMachine {
			loops.Go(func() {
				for _, hook := range hooks {
					cmd := exec.Command(peerCharm + "/dispatch")
					cmd.Env = []string{"PATH=" + tools, "JUJU_MACHINE_ID=" + machine, "JUJU_DISPATCH_PATH=hooks/" + hook}
					c.Check(cmd.Run(), jc.ErrorIsNil)
				}
			})
		}
		loops.Wait()
	})
}
