package tests

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/tests/internal/rig"
)

// migrationSuite moves a model between two controllers.
type migrationSuite struct {
	localSuite
	journals string
	fifos    []*os.File
}

var _ = gc.Suite(&migrationSuite{})

func (s *migrationSuite) TearDownTest(c *gc.C) {
	s.localSuite.TearDownTest(c)
	for _, fifo := range s.fifos {
		c.Check(fifo.Close(), jc.ErrorIsNil)
	}
}

// keeperDispatch starts a workload and makes a secret and a databag.
const keeperDispatch = `#!/bin/sh
set -eu
case ${JUJU_DISPATCH_PATH##*/} in
install)
	setsid sleep 3600 </dev/null >/dev/null 2>&1 &
	state-set workload=$!
	juju-log "installed the keeper"
	status-set active ;;
config-changed)
	hold=$(config-get hold 2>/dev/null) || true
	if [ -p "$hold" ]; then
		echo begun >>"$hold.log"
		read -r _ <"$hold"
		echo ended >>"$hold.log"
	fi ;;
leader-elected)
	secret-get --label key >/dev/null 2>&1 || secret-add --label key password=hunter2 ;;
*-relation-joined)
	relation-set greeting=hello ;;
esac
`

// journal returns the hooks that probe/0 has run.
func (s *migrationSuite) journal(c *gc.C) string {
	data, err := os.ReadFile(filepath.Join(s.journals, "probe-0"))
	c.Assert(err, jc.ErrorIsNil)
	return string(data)
}

func (s *migrationSuite) settle(c *gc.C) rig.Status {
	return s.AwaitActive(c, "probe/0", "probe/1", "keeper/0")
}

// export leaves out the kinds that any hook writes to: a follower runs one whenever its agent starts.
func (s *migrationSuite) export(c *gc.C, target string) map[string]params.ExportedKind {
	var summary params.ExportSummary
	c.Assert(json.Unmarshal([]byte(s.once(c, "default", target, "--dry-run", "--format", "json")), &summary), jc.ErrorIsNil)
	maps.DeleteFunc(summary.Kinds, func(kind string, _ params.ExportedKind) bool {
		return kind == "history" || kind == "progress" || kind == "unit-status"
	})
	return summary.Kinds
}

// once runs "migrate" as soon as every agent has connected.
func (s *migrationSuite) once(c *gc.C, args ...string) string {
	var result rig.Result
	s.Await(c, "the agents to connect", func() bool {
		result = s.Try(append([]string{"migrate"}, args...)...)
		return !strings.Contains(result.Stderr, "not connected: ")
	})
	c.Assert(result.Code, gc.Equals, 0, gc.Commentf("%s", result))
	return result.Stdout
}

// holdHook has the keeper block in a hook, which keeps a migration in its first phase.
func (s *migrationSuite) holdHook(c *gc.C) (log func() string, release func()) {
	hold := filepath.Join(c.MkDir(), "hold")
	c.Assert(syscall.Mkfifo(hold, 0o600), jc.ErrorIsNil)
	fifo, err := os.OpenFile(hold, os.O_RDWR, 0)
	c.Assert(err, jc.ErrorIsNil)
	s.fifos = append(s.fifos, fifo)
	log = func() string {
		data, _ := os.ReadFile(hold + ".log")
		return string(data)
	}
	s.Run(c, "config", "keeper", "hold="+hold)
	s.Await(c, "the hook to begin", func() bool { return log() != "" })
	return log, func() {
		// There is a line for each time that the hook may run.
		_, err := fifo.WriteString(strings.Repeat("\n", 100))
		c.Assert(err, jc.ErrorIsNil)
	}
}

func (s *migrationSuite) awaitArrival(c *gc.C, controller string) {
	s.Await(c, "the client to follow the model", func() bool {
		s.Try("status")
		return s.Try("switch").Stdout == controller+":admin/default\n"
	})
}

// awaitWorkers waits until a worker of the model and one of the keeper's machine are both running, or both held back by the migration.
func (s *migrationSuite) awaitWorkers(c *gc.C, halted bool) {
	for target, name := range map[string]string{"model": "compute-provisioner", "0": "machiner"} {
		s.Await(c, name+" to halt or resume", func() bool {
			var report struct {
				Manifolds map[string]struct {
					State      string
					WaitingFor string `json:"waiting-for"`
				}
			}
			_ = json.Unmarshal([]byte(s.Try("engine", target, "--format", "json").Stdout), &report)
			if halted {
				return report.Manifolds[name].State == "stopped" && strings.HasPrefix(report.Manifolds[name].WaitingFor, "migration-")
			}
			return report.Manifolds[name].State == "started"
		})
	}
}

func (s *migrationSuite) controllerPID(c *gc.C, name string) int {
	var status rig.Status
	c.Assert(json.Unmarshal([]byte(s.Run(c, "status", "-m", name+":controller", "--format", "json")), &status), jc.ErrorIsNil)
	return s.agentPID(c, status.Machines["0"].Address)
}

func (s *migrationSuite) TestThereAndBackThroughCrashes(c *gc.C) {
	s.journals = c.MkDir()
	s.bootstrap(c, "west")
	s.bootstrap(c, "east")
	keeper := charmtest.New("keeper", "provides: {db: {interface: sql}}", "resources: {data: {type: file, filename: data}}", "storage: {disk: {type: filesystem}}")
	keeperDir := keeper.With("dispatch", keeperDispatch).With("config.yaml", "options: {hold: {type: string}}").Dir(c)
	s.Run(c, "deploy", rig.Checkout("tests/testdata/probe"), "-n", "2", "--config", "dir="+s.journals)
	s.AwaitActive(c, "probe/0", "probe/1")
	s.Run(c, "deploy", keeperDir, "--to", "0", "--resource", "data="+filepath.Join(keeperDir, "metadata.yaml"))
	s.Run(c, "deploy", charmtest.New("helper", "subordinate: true", "requires: {db: {interface: sql, scope: container}}").With("dispatch", keeperDispatch).Dir(c))
	s.Run(c, "integrate", "keeper", "helper")
	s.Await(c, "the last hooks that write anything", func() bool {
		return strings.Count(s.Try("secrets", "--format", "yaml").Stdout, "label: key") == 2 && strings.Contains(s.journal(c), "ring-relation-changed") &&
			strings.Count(s.Try("show-unit", "keeper/0", "helper/0").Stdout, "greeting: hello") >= 2
	})
	before := s.settle(c)
	const inspect = `state-get workload; kill -0 $(state-get workload) && secret-get --label key && head -1 "$(resource-get data)" && storage-list`
	facts := s.Run(c, "exec", "--unit", "keeper/0", "--", inspect)
	c.Check(facts, gc.Matches, `\d+\npassword: hunter2\nname: keeper\ndisk/0`)

	c.Check(s.Try("migrate", "default", "west").Stderr, jc.Contains, "the target already has a model called admin/default")
	c.Check(s.Try("migrate", "controller", "west").Stderr, jc.Contains, "it is the controller's own model")
	s.Run(c, "destroy-model", "west:default", "--no-prompt")

	// A hook under way holds the migration up, and runs once. The target's crash does no harm.
	log, release := s.holdHook(c)
	s.once(c, "default", "west", "--no-wait")
	c.Check(s.Try("config", "probe", "round=9").Stderr, jc.Contains, "the model is migrating to controller west")
	s.awaitWorkers(c, true)
	s.Run(c, "migrate", "--abort", "default")
	s.awaitWorkers(c, false)
	s.once(c, "default", "west", "--no-wait")
	c.Check(s.Run(c, "why"), gc.Matches, `(?s).*phase QUIESCE, due by .* is waiting for .*keeper/0.* to halt.*`)
	c.Check(s.Run(c, "status"), jc.Contains, "migrating to west: QUIESCE, due by")
	s.crash(c, s.controllerPID(c, "west"))
	s.Await(c, "the target to be back", func() bool { return s.Try("models", "-c", "west").Code == 0 })
	release()
	s.awaitArrival(c, "west")
	s.settle(c)

	exported := s.export(c, "east")
	for _, kind := range []string{"relations", "databags", "secrets", "secret-revisions", "subordinates", "charm-state", "storage", "tasks"} {
		c.Check(exported[kind].Records, jc.GreaterThan, 0, gc.Commentf("%s", kind))
	}
	s.once(c, "default", "east")
	s.once(c, "default", "west")
	after := s.settle(c)
	c.Check(s.export(c, "east"), jc.DeepEquals, exported)
	c.Check(log(), gc.Equals, "begun\nended\n")
	c.Check(strings.Count(s.journal(c), "install\n"), gc.Equals, 1)
	c.Check(strings.Count(s.journal(c), "start\n"), gc.Equals, 1)
	c.Check(s.Run(c, "audit-log", "--format", "json"), gc.Matches, `(?s).*"ticket": ?"\*".*`)
	c.Check(after.Unit("probe/0").Leader, gc.Equals, before.Unit("probe/0").Leader)
	c.Check(s.Run(c, "debug-log", "--replay", "--no-tail"), jc.Contains, "installed the keeper")

	// The source crashes, and finishes the job when it is back.
	log, release = s.holdHook(c)
	s.once(c, "default", "east", "--no-wait")
	s.crash(c, s.controllerPID(c, "west"))
	release()
	s.awaitArrival(c, "east")
	s.Await(c, "the interrupted hook to end", func() bool { return strings.HasSuffix(log(), "ended\n") })
	s.settle(c)

	// An agent that missed the move is redirected.
	confs, err := filepath.Glob(filepath.Join(s.Data, "local/east-*/*/machine-1/var/lib/juju/agents/machine-1/agent.conf"))
	c.Assert(err, jc.ErrorIsNil)
	stale, err := os.ReadFile(confs[0])
	c.Assert(err, jc.ErrorIsNil)
	s.once(c, "default", "west")
	s.export(c, "east")
	c.Assert(os.WriteFile(confs[0], stale, 0o600), jc.ErrorIsNil)
	s.crash(c, s.agentPID(c, before.Machines["1"].Address))
	s.Await(c, "the agent to follow", func() bool {
		conf, _ := os.ReadFile(confs[0])
		return !bytes.Equal(conf, stale)
	})

	// The machines lie in the first controller's directory, and outlast it.
	s.Run(c, "destroy-controller", "east", "--no-prompt")
	c.Check(s.Run(c, "exec", "--unit", "keeper/0", "--", inspect), gc.Equals, facts)
	s.Run(c, "add-unit", "probe")
	s.AwaitActive(c, "probe/1", "probe/2")
	s.Run(c, "kill-controller", "west", "--no-prompt", "--timeout", "0", "--destroy-storage")
	c.Check(s.Processes(), gc.HasLen, 0)
	c.Check(filepath.Join(s.Data, "local"), jc.DoesNotExist)
}
