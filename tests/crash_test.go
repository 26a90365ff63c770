package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/tests/internal/rig"
)

// crashSuite kills agents under one unit of the charm "probe".
type crashSuite struct {
	localSuite
	dir string
	// The addresses of the two machines.
	controller, machine string
}

var _ = gc.Suite(&crashSuite{})

func (s *crashSuite) SetUpTest(c *gc.C) {
	s.localSuite.SetUpTest(c)
	s.dir = c.MkDir()
	s.bootstrap(c, "crash")
	s.Run(c, "switch", "controller")
	s.controller = s.AwaitStatus(c, "the controller machine", func(s rig.Status) bool { return s.Machines["0"].Address != "" }).Machines["0"].Address
	s.Run(c, "switch", "default")
	s.Run(c, "deploy", rig.Checkout("tests/testdata/probe"), "--config", "dir="+s.dir)
	s.Await(c, "start", func() bool { return s.attempts("start") == 1 })
	s.machine = s.AwaitActive(c, "probe/0").Machines["0"].Address
}

func (s *crashSuite) journal() []string {
	text, _ := os.ReadFile(filepath.Join(s.dir, "probe-0"))
	return strings.Fields(string(text))
}

func (s *crashSuite) attempts(hook string) (n int) {
	for _, entry := range s.journal() {
		if entry == hook {
			n++
		}
	}
	return n
}

// begin starts a round, and returns the moment its hook has written the journal.
func (s *crashSuite) begin(c *gc.C, round int) {
	s.Run(c, "config", "probe", "round="+strconv.Itoa(round))
	c.Assert(rig.Poll(200*time.Microsecond, func() bool { return s.attempts("round-"+strconv.Itoa(round)) > 0 }), jc.IsTrue)
}

// finish waits for a round to end, and checks that each earlier one committed exactly once.
func (s *crashSuite) finish(c *gc.C, round int) {
	prefix := fmt.Sprintf("round %d after ", round)
	status := s.AwaitStatus(c, prefix, func(s rig.Status) bool {
		unit := s.Unit("probe/0")
		return unit.Agent.Current == "idle" && strings.HasPrefix(unit.Workload.Message+" ", prefix) && s.Machines["0"].Agent.Current == "started"
	})
	want := prefix
	for earlier := 1; earlier < round; earlier++ {
		want += strconv.Itoa(earlier) + ","
	}
	c.Assert(strings.TrimSpace(status.Unit("probe/0").Workload.Message), gc.Equals, strings.TrimSpace(want))
}

func (s *crashSuite) TestIdleUnitRepeatsNothing(c *gc.C) {
	before := s.journal()
	s.crash(c, s.agentPID(c, s.machine))
	s.begin(c, 1)
	s.finish(c, 1)
	s.crash(c, s.agentPID(c, s.controller))
	s.AwaitActive(c, "probe/0")
	s.begin(c, 2)
	s.finish(c, 2)
	c.Check(s.journal(), jc.DeepEquals, append(before, "round-1", "round-2"))
}

func (s *crashSuite) TestInterruptedHookRunsAgainAndCommitsOnce(c *gc.C) {
	hold := filepath.Join(s.dir, "hold")
	c.Assert(syscall.Mkfifo(hold, 0o600), jc.ErrorIsNil)
	// Held open, so that the hook blocks in reading it and not in opening it.
	pipe, err := os.OpenFile(hold, os.O_RDWR, 0)
	c.Assert(err, jc.ErrorIsNil)
	defer pipe.Close()
	s.begin(c, 1)
	s.Await(c, "the hook to block", func() bool { return s.hooksReading(hold) == 1 })
	c.Assert(os.Remove(hold), jc.ErrorIsNil)

	s.crash(c, s.agentPID(c, s.machine))
	s.finish(c, 1)
	c.Check(s.attempts("round-1"), gc.Equals, 2)
	c.Check(s.hooksReading(hold+" (deleted)"), gc.Equals, 0)
	s.begin(c, 2)
	s.finish(c, 2)
}

func (s *crashSuite) hooksReading(path string) (n int) {
	for _, process := range s.Processes() {
		if stdin, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/0", process.PID)); stdin == path {
			n++
		}
	}
	return n
}

// Each kill lands as the hook exits, so it races with the commit.
func (s *crashSuite) TestKillsAroundTheCommit(c *gc.C) {
	victims := []string{s.machine, s.controller, s.machine, s.controller}
	for i, address := range victims {
		pid := s.agentPID(c, address)
		s.begin(c, i+1)
		s.crash(c, pid)
		s.finish(c, i+1)
	}
	s.begin(c, len(victims)+1)
	s.finish(c, len(victims)+1)
	c.Check([2]int{s.attempts("install"), s.attempts("start")}, gc.Equals, [2]int{1, 1})
}

func (s *crashSuite) TestAcknowledgedChangesSurviveTheController(c *gc.C) {
	pid := s.agentPID(c, s.controller)
	s.Run(c, "config", "probe", "round=1")
	s.Run(c, "deploy", rig.Checkout("tests/testdata/probe"), "second", "--config", "dir="+s.dir)
	s.crash(c, pid)

	status := s.AwaitActive(c, "probe/0", "second/0")
	c.Check(status.Machines, gc.HasLen, 2)
	s.finish(c, 1)
}
