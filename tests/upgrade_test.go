package tests

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/tests/internal/rig"
)

// upgradeSuite takes a controller and a model through real builds.
type upgradeSuite struct {
	localSuite
	// journals is the directory of the charm "probe".
	journals string
}

var _ = gc.Suite(&upgradeSuite{})

const (
	build1 = "3.6.14.1"
	build2 = "3.6.14.2"
	build3 = "3.6.14.3"
)

// dataDir returns that of a model's machine 0.
func (s *upgradeSuite) dataDir(c *gc.C, model string) string {
	var shown map[string]struct {
		UUID string `json:"model-uuid"`
	}
	c.Assert(json.Unmarshal([]byte(s.Run(c, "show-model", model, "--format", "json")), &shown), jc.ErrorIsNil)
	controllers, err := os.ReadDir(filepath.Join(s.Data, "local"))
	c.Assert(err, jc.ErrorIsNil)
	return filepath.Join(s.Data, "local", controllers[0].Name(), shown[model].UUID, "machine-0/var/lib/juju")
}

func (s *upgradeSuite) journal() []string {
	text, _ := os.ReadFile(filepath.Join(s.journals, "probe-0"))
	return strings.Fields(string(text))
}

// holdHook starts a hook that runs until release is called.
func (s *upgradeSuite) holdHook(c *gc.C, round string) (release func()) {
	hold := filepath.Join(s.journals, "hold")
	c.Assert(syscall.Mkfifo(hold, 0o600), jc.ErrorIsNil)
	pipe, err := os.OpenFile(hold, os.O_RDWR, 0)
	c.Assert(err, jc.ErrorIsNil)
	s.Run(c, "config", "probe", "round="+round)
	s.Await(c, "the hook to start", func() bool { return slices.Contains(s.journal(), "round-"+round) })
	return func() {
		defer pipe.Close()
		_, err := pipe.WriteString("\n")
		c.Assert(err, jc.ErrorIsNil)
		s.AwaitStatus(c, "the hook to end", func(status rig.Status) bool { return status.Unit("probe/0").Agent.Current == "idle" })
		c.Assert(os.Remove(hold), jc.ErrorIsNil)
	}
}

func (s *upgradeSuite) awaitOutput(c *gc.C, text string, args ...string) {
	s.Await(c, text, func() bool { return strings.Contains(s.Try(args...).Stdout, text) })
}

func (s *upgradeSuite) awaitVersion(c *gc.C, version string) rig.Status {
	return s.AwaitStatus(c, "the agents to run "+version, func(status rig.Status) bool {
		unit := status.Unit("probe/0").Agent
		return status.Machines["0"].Agent.Version == version && unit.Version == version && unit.Current == "idle"
	})
}

// failWith runs an upgrade that the faulty release is to fail, and checks that its step is undone.
func (s *upgradeSuite) failWith(c *gc.C, dataDir, fault, reason string, args ...string) {
	c.Assert(os.WriteFile(filepath.Join(dataDir, "fault"), []byte(fault), 0o600), jc.ErrorIsNil)
	result := s.Try(args...)
	c.Check(result.Code, gc.Equals, 1)
	c.Assert(result.Stderr, jc.Contains, "machine 0: "+reason)
	c.Check(filepath.Join(dataDir, "furniture"), jc.DoesNotExist)
	conf, _ := os.ReadFile(filepath.Join(dataDir, "agents/machine-0/agent.conf"))
	c.Check(string(conf), jc.Contains, "upgradedToVersion: "+build2)
	c.Assert(os.Remove(filepath.Join(dataDir, "fault")), jc.ErrorIsNil)
}

func (s *upgradeSuite) TestGoodAndBadReleases(c *gc.C) {
	second := c.MkDir()
	c.Assert(rig.Make("build", "BUILD=2", "BIN="+second), jc.ErrorIsNil)
	s.journals = c.MkDir()
	s.bootstrap(c, "up")
	s.Run(c, "deploy", rig.Checkout("tests/testdata/probe"), "--config", "dir="+s.journals)
	faulty := rig.FaultyRelease(c, bin, 3)
	s.Await(c, "start", func() bool { return slices.Contains(s.journal(), "start") })
	s.AwaitActive(c, "probe/0")
	controller, machine, hooks := s.dataDir(c, "controller"), s.dataDir(c, "default"), s.journal()
	oldest, newest := filepath.Join(c.MkDir(), "oldest.tar.gz"), filepath.Join(c.MkDir(), "newest.tar.gz")
	s.Run(c, "create-backup", "--filename", oldest)

	c.Log("The new client upgrades the controller, once a hook in another model has ended.")
	s.Bin = second
	c.Check(s.Try("upgrade-model").Stderr, jc.Contains, `Run "grigri upgrade-controller" first.`)
	c.Check(s.Run(c, "upgrade-controller", "--dry-run"), gc.Equals, "would upgrade controller up from "+build1+" to "+build2+"\nmachines: 0")
	c.Check(s.Run(c, "status", "-m", "controller"), gc.Not(jc.Contains), build2)
	release := s.holdHook(c, "1")
	s.Run(c, "upgrade-controller", "--no-wait")
	s.awaitOutput(c, "waiting for hooks and tasks to end on machine 0 of admin/default", "why", "-m", "controller")
	s.awaitOutput(c, "upgrading the controller to "+build2, "doctor")
	release()
	s.awaitOutput(c, `"upgrade-available":"`+build2+`"`, "status", "--format", "json")
	s.awaitVersion(c, build1)

	c.Log("The model follows, between hooks.")
	release = s.holdHook(c, "2")
	s.Run(c, "upgrade-model", "--no-wait")
	s.awaitOutput(c, "upgrading to "+build2+": waiting for probe/0", "status")
	s.awaitOutput(c, "is being upgraded to "+build2, "doctor")
	release()
	c.Check(s.awaitVersion(c, build2).Unit("probe/0").Workload.Message, gc.Equals, "round 2 after 1,")

	c.Log("A controller that crashes, at once or with writes paused, goes back with its data unchanged.")
	s.failWith(c, controller, "crash", "it crashed (exit status 2): panic: bad release", "upgrade-controller", "--agent-dir", faulty)
	c.Check(s.Run(c, "status", "-m", "controller"), jc.Contains, "upgrade to "+build3+" failed: machine 0: it crashed")
	s.failWith(c, controller, "migration", "it crashed (exit status 7)", "upgrade-controller", "--agent-version", build3)
	c.Check(s.Run(c, "show-user", "admin"), gc.Not(jc.Contains), "the second")

	c.Log("Mended, it runs its step and its migration.")
	c.Check(s.Run(c, "upgrade-controller", "--agent-version", build3), gc.Equals, "upgraded controller up to "+build3)
	c.Check(s.Run(c, "show-user", "admin"), jc.Contains, "display-name: admin the second\n")
	c.Check(filepath.Join(controller, "furniture"), jc.IsNonEmptyFile)

	c.Log("A machine whose step fails, or hangs, goes back too.")
	s.awaitVersion(c, build2)
	s.failWith(c, machine, "step", `the step "move the furniture" failed: too heavy`, "upgrade-model", "--agent-version", build3)
	s.failWith(c, machine, "hang", "it went 1s without becoming healthy", "upgrade-model", "--agent-version", build3, "--timeout", "1s")
	s.awaitVersion(c, build2)
	s.awaitOutput(c, "machine 0 could not upgrade to "+build3+", and runs "+build2, "why")
	c.Check(s.journal(), jc.DeepEquals, append(hooks, "round-1", "round-2"))

	c.Log("A client restores the backup of an earlier release, and not of a later one.")
	s.Run(c, "create-backup", "--filename", newest)
	c.Check(s.Try("restore-backup", newest).Stderr, jc.Contains, "Restore it with version "+build3+" or later.")
	s.cutPower(c, strings.TrimSuffix(controller, "/var/lib/juju"))
	c.Check(s.Try("restore-backup", oldest, "--replace").Stderr, jc.Contains, "It has this client's version, "+build2)
	c.Check(s.Run(c, "upgrade-controller"), gc.Equals, "no upgrades available: controller up has version "+build2)
	s.awaitVersion(c, build2)
	c.Check(s.Run(c, "upgrade-model"), gc.Equals, "upgraded model admin/default to "+build2)
}
