package tests

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/tests/internal/rig"
)

// haSuite runs a controller on several machines.
type haSuite struct{ localSuite }

var _ = gc.Suite(&haSuite{})

// insist repeats a command that a failover may cut short, and that is safe to repeat.
func (s *haSuite) insist(c *gc.C, args ...string) (output string) {
	s.Await(c, strings.Join(args, " ")+" to succeed", func() bool {
		result := s.Try(args...)
		output = result.Stdout
		return result.Code == 0
	})
	return output
}

func (s *haSuite) modelUUID(c *gc.C, name string) string {
	var shown map[string]struct {
		UUID string `json:"model-uuid"`
	}
	c.Assert(json.Unmarshal([]byte(s.insist(c, "show-model", name, "--format", "json")), &shown), jc.ErrorIsNil)
	return shown[name].UUID
}

// root returns the directory of a machine of the controller's model.
func (s *haSuite) root(c *gc.C, id string) string {
	controllers, err := os.ReadDir(filepath.Join(s.Data, "local"))
	c.Assert(err, jc.ErrorIsNil)
	return filepath.Join(s.Data, "local", controllers[0].Name(), s.modelUUID(c, "controller"), "machine-"+id)
}

// round changes the charm's config, and waits until the unit has acted on it and is seen to be connected.
func (s *haSuite) round(c *gc.C, n int) {
	s.insist(c, "config", "probe", fmt.Sprint("round=", n))
	s.AwaitStatus(c, fmt.Sprint("round ", n), func(status rig.Status) bool {
		unit := status.Unit("probe/0")
		return unit.Agent.Current == "idle" && strings.HasPrefix(unit.Workload.Message, fmt.Sprint("round ", n))
	})
}

func (s *haSuite) TestLosingOneControllerAndThenMost(c *gc.C) {
	s.bootstrap(c, "ha")
	s.Run(c, "deploy", rig.Checkout("tests/testdata/probe"), "--config", "dir="+c.MkDir())
	s.AwaitActive(c, "probe/0")
	c.Check(s.Try("enable-ha", "-n", "4").Stderr, jc.Contains, "want 3 or 5 controllers, not 4")
	c.Check(s.Try("recover-controller", "--no-prompt").Stderr, jc.Contains, "machine 0 has quorum, so there is nothing to recover")
	c.Check(s.Run(c, "enable-ha"), gc.Equals, "maintaining machines: 0\nadding machines: 1, 2")
	s.AwaitVoters(c, "0", "1", "2")
	s.round(c, 1)
	first, second, third := s.root(c, "0"), s.root(c, "1"), s.root(c, "2")

	// The first controller took the charm, and runs every model's workers.
	s.cutPower(c, first)
	s.round(c, 2)
	s.Await(c, "doctor to name the controller that is down", func() bool {
		return strings.Contains(s.Try("doctor").Stdout, "2 of 3 controllers in touch")
	})
	s.insist(c, "engine", "probe/0")
	s.insist(c, "add-unit", "probe")
	s.AwaitActive(c, "probe/1")
	s.Await(c, "the logs of the others", func() bool {
		log := s.Try("debug-log", "-m", "controller", "--replay", "--no-tail").Stdout
		return strings.Contains(log, "controller-1: ") && strings.Contains(log, "controller-2: ") && strings.Contains(log, "controller machine 0 does not answer")
	})

	// It is replaced while it is off. When it comes back, it learns that it has been removed.
	s.Await(c, "machine 0 to go", func() bool {
		return strings.Contains(s.Try("remove-machine", "-m", "controller", "0", "--force", "--no-wait", "--keep-instance", "--no-prompt").Stderr, "not found")
	})
	s.insist(c, "enable-ha")
	s.AwaitVoters(c, "1", "2", "3")
	s.Run(c, "local", "start")
	s.Await(c, "machine 0 to uninstall its agent", func() bool {
		_, err := os.Stat(filepath.Join(first, "var/lib/juju/agents"))
		return os.IsNotExist(err)
	})
	s.round(c, 3)
	c.Check(s.AwaitActive(c, "probe/0").Unit("probe/0").Workload.Message, gc.Equals, "round 3 after 1,2,")

	// The survivor says that it has no quorum, also after a restart.
	survivor := s.AwaitVoters(c, "1", "2", "3")["3"].Address
	s.cutPower(c, second)
	s.cutPower(c, third)
	noQuorum := func() bool { return strings.Contains(s.Try("status").Stderr, "no quorum") }
	s.Await(c, "the loss of quorum", noQuorum)
	s.Await(c, "why to offer the way out", func() bool { return strings.Contains(s.Try("why").Stdout, "grigri recover-controller") })
	s.crash(c, s.agentPID(c, survivor))
	s.Await(c, "the loss of quorum, after a restart", noQuorum)
	s.Await(c, "doctor and the metrics to do without quorum", func() bool {
		return strings.Contains(s.Try("doctor").Stdout, "grigri recover-controller -c ha") && strings.Contains(scrape(c, s.Operator, "ha"), "\ngrigri_store_quorum 0\n")
	})
	c.Check(s.Try("recover-controller", "--no-prompt").Stderr, jc.Contains, "Controller ha is running on machine 3.")
	s.round(c, 4)

	// The lost majority comes back as ordinary machines, of which one is made a controller again.
	s.Run(c, "local", "start")
	s.Await(c, "machines 1 and 2 to give up their keys", func() bool {
		for id, root := range map[string]string{"1": second, "2": third} {
			if conf, err := os.ReadFile(filepath.Join(root, "var/lib/juju/agents/machine-"+id, "agent.conf")); err != nil || strings.Contains(string(conf), "caprivatekey") {
				return false
			}
		}
		return true
	})
	for _, root := range []string{second, third} {
		_, err := os.Stat(filepath.Join(root, "var/lib/juju/db/removed"))
		c.Check(err, jc.ErrorIsNil)
	}
	s.insist(c, "enable-ha", "--to", "1")
	c.Check(slices.Sorted(maps.Keys(s.AwaitVoters(c, "1", "3", "1004"))), jc.DeepEquals, []string{"1", "1004", "2", "3"})
	s.round(c, 5)
}
