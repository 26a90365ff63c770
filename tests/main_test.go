// Package tests checks the whole product, with the real binaries on the local provider.
package tests

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/tests/internal/rig"
)

// bin holds the binaries under test.
var bin string

func Test(t *testing.T) {
	bin = t.TempDir()
	if err := rig.Make("build", "examples", "BIN="+bin); err != nil {
		t.Fatal(err)
	}
	t.Run("suites", func(t *testing.T) { rig.RunSuites(t, rig.Suites(), 4) })
	t.Run("scripts", runScripts)
}

// localSuite gives each test a JUJU_DATA of its own, and ends what the test left running.
type localSuite struct {
	rig.Operator
}

func (s *localSuite) SetUpTest(c *gc.C) {
	// Too long for a socket's path, and awkward for a shell.
	s.Operator = rig.Operator{Bin: bin, Data: filepath.Join(c.MkDir(), "it's $my data", strings.Repeat("long", 50))}
}

func (s *localSuite) TearDownTest(*gc.C) { killAll(s.Operator) }

func killAll(o rig.Operator) {
	rig.Poll(rig.Patience/10000, func() bool {
		left := o.Processes()
		for _, process := range left {
			_ = syscall.Kill(process.PID, syscall.SIGKILL)
		}
		return len(left) == 0
	})
}

func (s *localSuite) bootstrap(c *gc.C, name string) {
	s.Run(c, "bootstrap", "local", name, "--config", "allow-unconfined=true")
}

// agentPID waits for the agent of a machine, told by its address, to be running.
func (s *localSuite) agentPID(c *gc.C, address string) int {
	var pid int
	s.Await(c, "the agent at "+address, func() bool {
		for _, process := range s.Processes() {
			flag := slices.Index(process.Args, "--data-dir")
			if flag < 0 || process.Args[1] != "machine" {
				continue
			}
			confs, _ := os.ReadDir(filepath.Join(process.Args[flag+1], "agents"))
			for _, dir := range confs {
				conf, _ := os.ReadFile(filepath.Join(process.Args[flag+1], "agents", dir.Name(), "agent.conf"))
				if strings.Contains(string(conf), "BIND_ADDRESS: "+address+"\n") {
					pid = process.PID
				}
			}
		}
		return pid != 0
	})
	return pid
}

// crash kills an agent outright and waits until it is gone.
func (s *localSuite) crash(c *gc.C, pid int) {
	c.Assert(syscall.Kill(pid, syscall.SIGKILL), jc.ErrorIsNil)
	s.Await(c, "the killed agent to go", func() bool { return syscall.Kill(pid, 0) != nil })
}

// cutPower kills every process of a machine, its supervisor included.
func (s *localSuite) cutPower(c *gc.C, root string) {
	s.Await(c, root+" to be off", func() bool {
		running := slices.DeleteFunc(s.Processes(), func(p rig.Process) bool { return !strings.HasPrefix(p.Args[0], root+"/") })
		for _, process := range running {
			_ = syscall.Kill(process.PID, syscall.SIGKILL)
		}
		return len(running) == 0
	})
}
