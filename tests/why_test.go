package tests

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/tests/internal/rig"
)

const lostAgent = "has lost its agent, which is not connected to the controller"

// foreignArch is a constraint that no local machine can meet.
func foreignArch() string {
	if runtime.GOARCH == "s390x" {
		return "arch=amd64"
	}
	return "arch=s390x"
}

func (s *whySuite) TestFailedHookHoldsUpTheModel(c *gc.C) {
	s.on(c, "db.stop", `printf 'flushing\n\033[2Jcannot flush: disk is read-only\n' >&2; exit 1`)
	s.deploy(c, "db", "")
	s.started(c, "db/0")
	s.Await(c, "nothing to explain", func() bool { return s.Run(c, "why") == "Model admin/"+s.model+" is settled." })
	c.Check(s.Try("status").Stderr, gc.Not(jc.Contains), "grigri why")
	c.Check(s.Try("why", "db/7").String(), gc.Matches, `(?s)exit 1\n.*ERROR cannot explain "db/7": .*`)

	const inError = "unit db/0 is in error: its stop hook exited 1"
	s.Run(c, "remove-application", "db", "--no-prompt")
	s.explains(c, "db", "failed-hook", "application db is being removed", inError)
	c.Check(s.Try("status").Stderr, jc.Contains, `run "grigri why"`)
	c.Check(s.Try("remove-unit", "db/0", "--no-prompt").Stderr, jc.Contains, "the removal is held up:\nunit db/0 is being removed\n  but it is in error")

	// From another model, the commands name this one.
	s.Run(c, "switch", "default")
	destroy := s.Try("destroy-model", s.model, "--no-prompt", "--timeout", "1ms")
	c.Check(destroy.Stderr, jc.Contains, "model "+s.model+" is being destroyed\n  because application db is being removed\n  because "+inError)
	c.Check(destroy.Stderr, jc.Contains, `| \x1b[2Jcannot flush: disk is read-only`)
	cause := s.await(c, "the hook", func(cause params.Cause) bool { return cause.Kind == "failed-hook" }, "-m", s.model)
	c.Check(cause.Output, jc.DeepEquals, []string{"flushing", "\x1b[2Jcannot flush: disk is read-only"})
	c.Check(cause.ExitCode, gc.Equals, 1)
	c.Check(cause.Since.IsZero(), jc.IsFalse)

	s.on(c, "db.stop", "")
	s.follow(c, cause, "resolved")
	s.Await(c, "the model to go", func() bool { return strings.Contains(s.Try("why", "-m", s.model).Stderr, "not found") })
}

func (s *whySuite) TestAlikeFailuresShareOneCommand(c *gc.C) {
	s.Run(c, "model-config", "automatically-retry-hooks=true")
	s.on(c, "web.start", `juju-log -l ERROR "Traceback: no such port"; exit 3`)
	s.Run(c, "add-machine")
	s.deploy(c, "web", "", "-n", "2", "--to", "0,0")
	s.await(c, "a retry", func(cause params.Cause) bool { return cause.Kind == "failed-hook" && !cause.NextRetry.IsZero() })

	s.Run(c, "model-config", "automatically-retry-hooks=false")
	for _, unit := range []string{"web/0", "web/1"} {
		s.await(c, "no retry", func(cause params.Cause) bool { return cause.Kind == "failed-hook" && cause.NextRetry.IsZero() }, unit)
	}
	cause := s.explains(c, "model", "failed-hook", "unit web/0 is in error: its start hook exited 3")
	c.Check(cause.Alike, jc.DeepEquals, []params.CauseEntity{{Kind: "unit", ID: "web/1"}})
	c.Check(cause.Output, jc.DeepEquals, []string{"Traceback: no such port"})
	s.follow(c, cause, "--no-retry")
	s.started(c, "web/0", "web/1")
}

func (s *whySuite) TestHungHookHoldsTheMachineLock(c *gc.C) {
	s.on(c, "db.start", hang)
	s.deploy(c, "db", "")
	child := s.awaitFile(c, "child")
	s.deploy(c, "web", "", "--to", "0")
	cause := s.explains(c, "web", "running-hook", "unit web/0 is waiting for the machine lock, which db/0 holds", "unit db/0 is running its start hook")
	c.Check(s.Try("cancel-hook", "web/0").Stderr, jc.Contains, "it is running none")

	s.follow(c, cause, "cancel-hook")
	c.Check(slices.ContainsFunc(s.Processes(), func(p rig.Process) bool { return strconv.Itoa(p.PID) == child }), jc.IsFalse)
	s.AwaitActive(c, "web/0")
	cause = s.explains(c, "db/0", "failed-hook", "unit db/0 is in error: its start hook failed")
	c.Check(cause.Error, gc.Equals, "cancelled by cancel-hook")
	s.follow(c, cause, "--no-retry")
	s.started(c, "db/0", "web/0")

	// An action can hold the lock too.
	s.Run(c, "exec", "--unit", "db/0", "--background", "--parallel=false", "touch '"+s.dir+"/acting'; tail -f /dev/null")
	s.awaitFile(c, "acting")
	s.Run(c, "config", "web", "round=1")
	cause = s.await(c, "the task", func(cause params.Cause) bool { return cause.Kind == "running-task" }, "web/0")
	c.Check(chain(cause), gc.Matches, `unit web/0 is waiting for the machine lock, which db/0 holds < unit db/0 is running task \d+ .*`)
	s.follow(c, cause, "cancel-task")
	s.started(c, "db/0", "web/0")
}

func (s *whySuite) TestPendingMachine(c *gc.C) {
	s.Run(c, "add-machine", "--constraints", foreignArch())
	s.deploy(c, "web", "", "--to", "0")
	cause := s.explains(c, "web", "pending-machine", "unit web/0 is waiting for its machine", "machine 0 is pending: it failed to start")
	c.Check(cause.Error, jc.Contains, "cannot meet the constraint "+foreignArch())
	c.Check(cause.NextRetry.IsZero(), jc.IsFalse)
	s.follow(c, cause, "remove-machine")
	c.Check(s.settled(c).Machines, gc.HasLen, 0)
}

func (s *whySuite) TestPendingMachineStartsOnceMended(c *gc.C) {
	// No machine can be given an address while their directory is a link to nothing.
	found, err := filepath.Glob(filepath.Join(s.Data, "local", "*", "addresses"))
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(found, gc.HasLen, 1)
	addresses := found[0]
	c.Assert(os.Rename(addresses, addresses+".aside"), jc.ErrorIsNil)
	c.Assert(os.Symlink("addresses.mended", addresses), jc.ErrorIsNil)

	s.deploy(c, "web", "")
	cause := s.explains(c, "web", "pending-machine", "unit web/0 is waiting for its machine", "machine 0 is pending: it failed to start")
	c.Check(cause.Error, jc.Contains, "an address")
	c.Check(cause.Remedies[0].Advice, jc.Contains, "what the error names")
	c.Assert(os.Rename(addresses+".aside", addresses+".mended"), jc.ErrorIsNil)
	s.started(c, "web/0")
	c.Check(s.settled(c).Machines, gc.HasLen, 1)
}

func (s *whySuite) TestLostAgent(c *gc.C) {
	s.deploy(c, "web", "")
	s.started(c, "web/0")
	s.stopAgent(c, "0")
	cause := s.explains(c, "web/0", "lost-agent", "unit web/0 has lost its agent", "machine 0 "+lostAgent)
	c.Check(cause.Since.IsZero(), jc.IsFalse)
	explanation, _ := s.ask()
	c.Check(explanation.Causes, gc.HasLen, 1)
	s.follow(c, cause, "local start")
	s.started(c, "web/0")
}

func (s *whySuite) TestRefusedCredentials(c *gc.C) {
	s.deploy(c, "web", "")
	s.started(c, "web/0")
	path := filepath.Join(s.stopAgent(c, "0"), "agents", "machine-0", "agent.conf")
	conf, err := os.ReadFile(path)
	c.Assert(err, jc.ErrorIsNil)
	conf = regexp.MustCompile(`(?m)^(\w*password): .*$`).ReplaceAll(conf, []byte("$1: "+strings.Repeat("wrong", 8)))
	c.Assert(os.WriteFile(path, conf, 0o600), jc.ErrorIsNil)
	s.Run(c, "local", "start")

	cause := s.explains(c, "web", "refused-credentials",
		"unit web/0 has lost its agent", "machine 0 cannot log in: the controller refuses its agent's credentials")
	s.follow(c, cause, "reissue-credentials 0")
	s.started(c, "web/0")
}

func (s *whySuite) TestCrashLoopingWorker(c *gc.C) {
	s.deploy(c, "web", "")
	s.deploy(c, "db", "", "--to", s.AwaitActive(c, "web/0").Unit("web/0").Machine)
	s.started(c, "web/0", "db/0")
	dataDir := s.stopAgent(c, "0")
	progress := func(unit string) string { return filepath.Join(dataDir, "agents", unit, "state", "progress.json") }
	good, err := os.ReadFile(progress("unit-db-0"))
	c.Assert(err, jc.ErrorIsNil)
	for _, unit := range []string{"unit-web-0", "unit-db-0"} {
		c.Assert(os.WriteFile(progress(unit), []byte("{"), 0o600), jc.ErrorIsNil)
	}
	s.Run(c, "local", "start")

	cause := s.explains(c, "web", "failing-worker", "unit web/0 has a worker that keeps failing: uniter")
	c.Check(cause.Error, jc.Contains, "progress.json is damaged")
	c.Check(cause.Failures >= 3, jc.IsTrue)
	s.explains(c, "db", "failing-worker", "unit db/0 has a worker that keeps failing: uniter")

	// One is mended as the error says, and the other given up.
	c.Assert(os.WriteFile(progress("unit-db-0"), good, 0o600), jc.ErrorIsNil)
	s.follow(c, cause, "debug-log")
	s.follow(c, cause, "remove-unit")
	s.started(c, "db/0")

	// An agent that cannot even be installed has its machine's to speak for it.
	obstacle := filepath.Join(dataDir, "agents", "unit-db-1")
	c.Assert(os.WriteFile(obstacle, nil, 0o600), jc.ErrorIsNil)
	s.Run(c, "add-unit", "db", "--to", "0")
	cause = s.explains(c, "db/1", "failing-worker", "unit db/1 has a worker that keeps failing: unit-agent-deployer")
	c.Check(cause.Error, jc.Contains, "not a directory")
	c.Assert(os.Remove(obstacle), jc.ErrorIsNil)
	s.started(c, "db/0", "db/1")
}

func (s *whySuite) TestStorageThatWillNotAttachOrGo(c *gc.C) {
	s.deploy(c, "db", "storage: {logs: {type: filesystem, multiple: {range: 0-2}}}", "--storage", "logs=1")
	s.started(c, "db/0")
	_, dataDir := s.agent(c, "0")
	logs := filepath.Join(dataDir, "storage", "logs")

	c.Assert(os.Mkdir(filepath.Join(logs, "1"), 0o755), jc.ErrorIsNil)
	s.Run(c, "add-storage", "db/0", "logs")
	cause := s.explains(c, "db/0", "failed-storage", "unit db/0 is waiting for its storage", "storage logs/1 will not attach")
	c.Check(cause.Error, gc.Matches, `cannot attach: .* is left from another model; move it away \(next try at .*\)`)
	c.Check(cause.NextRetry.IsZero(), jc.IsFalse)
	s.follow(c, cause, "detach-storage")
	s.started(c, "db/0")

	// The provisioner cannot read a directory to see whose the storage is.
	c.Assert(os.Remove(filepath.Join(logs, "0.owner")), jc.ErrorIsNil)
	c.Assert(os.Mkdir(filepath.Join(logs, "0.owner"), 0o755), jc.ErrorIsNil)
	s.Run(c, "remove-unit", "db/0", "--destroy-storage", "--no-prompt")
	cause = s.explains(c, "0", "failed-storage", "machine 0 is being removed", "storage logs/0 will not detach")
	s.follow(c, cause, "remove-storage")
	c.Check(s.settled(c).Machines, gc.HasLen, 0)
}

func (s *whySuite) TestRemovalHeldByARelationAndASubordinate(c *gc.C) {
	s.on(c, "web.db-relation-broken", "exit 1")
	s.on(c, "logger.stop", "exit 2")
	s.on(c, "logger.start", `touch "$dir/logging"`)
	s.on(c, "web.db-relation-joined", `touch "$dir/joined"`)
	s.Run(c, "add-machine")
	s.deploy(c, "db", "provides: {db: sql}", "--to", "0")
	s.deploy(c, "web", "requires: {db: sql}", "--to", "0")
	s.deploy(c, "logger", "subordinate: true\nrequires: {host: {interface: juju-info, scope: container}}")
	s.Run(c, "integrate", "web", "db")
	s.Run(c, "integrate", "web", "logger")
	s.awaitFile(c, "joined")
	s.awaitFile(c, "logging")

	s.Run(c, "remove-application", "db", "--no-prompt")
	cause := s.explains(c, "db", "failed-hook",
		"application db is being removed", "relation web:db db:db is being removed", "unit web/0 is in error: its db-relation-broken hook exited 1")
	s.follow(c, cause, "--no-retry")
	c.Check(s.settled(c).Applications, gc.HasLen, 2)

	s.Run(c, "remove-unit", "web/0", "--no-prompt")
	cause = s.explains(c, "web/0", "failed-hook", "unit web/0 is being removed", "unit logger/0 is in error: its stop hook exited 2")
	s.follow(c, cause, "--no-retry")
	c.Check(s.settled(c).Machines, gc.HasLen, 0)
}

func (s *whySuite) TestOneStuckEntityDelaysNoOther(c *gc.C) {
	s.on(c, "hung.install", hang)
	s.on(c, "broken.install", "exit 1")
	s.Run(c, "add-machine", "--constraints", foreignArch())
	s.Run(c, "add-machine", "-n", "3")
	s.deploy(c, "hung", "provides: {db: sql}", "--to", "1")
	s.deploy(c, "broken", "provides: {db: sql}", "--to", "2")
	s.stopAgent(c, "3")
	s.awaitFile(c, "child")
	s.explains(c, "broken", "failed-hook", "unit broken/0 is in error: its install hook exited 1")
	s.explains(c, "0", "pending-machine", "machine 0 is pending: it failed to start")
	s.Run(c, "remove-machine", "3", "--no-prompt")

	// None of those will ever pass. A neighbour of theirs lives a whole life meanwhile.
	s.deploy(c, "web", "requires: {db: sql}", "-n", "2", "--to", "2")
	s.Run(c, "integrate", "web", "hung")
	s.Run(c, "integrate", "web", "broken")
	s.AwaitActive(c, "web/0", "web/1")
	s.Run(c, "remove-application", "web", "--no-prompt")
	s.AwaitStatus(c, "web and its machine to go", func(s rig.Status) bool { return len(s.Applications) == 2 && len(s.Machines) == 4 })

	explanation, _ := s.ask()
	var roots []string
	for _, cause := range explanation.Causes {
		roots = append(roots, cause.Kind+" "+cause.Chain[len(cause.Chain)-1].ID)
	}
	c.Check(roots, jc.SameContents, []string{"pending-machine 0", "running-hook hung/0", "failed-hook broken/0", "lost-agent 3"})
	s.Run(c, "destroy-model", s.model, "--no-prompt", "--force", "--no-wait")
}

func (s *whySuite) TestUnreachableController(c *gc.C) {
	s.Run(c, "switch", "controller")
	s.stopAgent(c, "0")
	result := s.Try("why", "--format", "json")
	c.Check(result.Code, gc.Equals, 1)
	var explanation params.Explanation
	c.Assert(json.Unmarshal([]byte(result.Stdout), &explanation), jc.ErrorIsNil, gc.Commentf("%s", result))
	c.Check(explanation.Causes[0].Kind, gc.Equals, "unreachable-controller")
	s.follow(c, explanation.Causes[0], "local start")
	s.settled(c)
}
