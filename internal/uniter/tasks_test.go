package uniter_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/machinelock"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/internal/uniter/jujuexec"
	"github.com/grigri-dev/grigri/names"
)

// tasksSuite has one unit with a peer relation. Its actions have no hook name, so each runs the script of "".
type tasksSuite struct {
	rig
	web *unitAgent
}

var _ = gc.Suite(&tasksSuite{})

func (s *tasksSuite) SetUpTest(c *gc.C) {
	s.rig.SetUpTest(c)
	files := s.charm("web", "peers: {ring: ring}").With("actions.yaml", `
plain: {params: {big: {type: integer, default: 9007199254740993}}}
free: {parallel: true}
grouped: {execution-group: a/b}`)
	s.web = s.deploy(c, files, 1)[0].start(c)
	await(c, "the unit to start", func() bool {
		hooks := s.web.unread()
		return len(hooks) > 0 && hooks[len(hooks)-1] == "start" && s.web.idle(c)
	})
	s.web.news()
}

func (s *tasksSuite) enqueue(c *gc.C, name, parameters string) int {
	_, scheduled, err := s.Model.Enqueue(ctx, []state.TaskRequest{{Receiver: "unit-web-0", Name: name, Parameters: json.RawMessage(parameters)}})
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(scheduled[0].Err, jc.ErrorIsNil)
	return scheduled[0].Task.ID
}

func (s *tasksSuite) awaitTask(c *gc.C, id int, done func(state.Task) bool) (task state.Task, output agentapi.TaskOutput) {
	await(c, "task "+strconv.Itoa(id), func() bool {
		return statetest.Read(c, s.Model, func(v state.ModelView) bool {
			task, _ = v.Task(id)
			output = v.TaskOutput(task)
			return done(task)
		})
	})
	return task, output
}

func (s *tasksSuite) result(c *gc.C, id int) (state.Task, agentapi.TaskOutput) {
	return s.awaitTask(c, id, func(task state.Task) bool { return task.Status.Finished() })
}

func (s *tasksSuite) act(c *gc.C, script string) (state.Task, agentapi.TaskOutput) {
	s.on(c, "", script)
	return s.result(c, s.enqueue(c, "plain", `{"a":{"b":[1.5]}}`))
}

func (s *tasksSuite) TestTools(c *gc.C) {
	task, output := s.act(c, `exec 2>&1
echo $JUJU_DISPATCH_PATH $JUJU_ACTION_NAME $JUJU_ACTION_UUID $JUJU_ACTION_TAG
action-get big; action-get a.b; action-get --format json a.b.c
action-set x=1 x.y=2 z=a=b; action-set ok=1 Bad=1; action-set x.stdout=1; action-set x; echo $?
action-fail`)
	c.Check(string(output.Stdout), gc.Equals, `actions/plain plain 2 action-2
9007199254740993
- 1.5
null
ERROR key "Bad" must start and end with lowercase alphanumeric, and contain only lowercase alphanumeric, hyphens and periods
ERROR cannot set reserved action key "stdout"
ERROR argument "x" must be of the form key...=value
2
`)
	c.Check(string(output.Values), gc.Equals, `{"x":{"y":"2"},"z":"a=b"}`)
	c.Check(task.Status, gc.Equals, agentapi.TaskFailed)
	c.Check(task.Message, gc.Equals, "action failed without reason given, check action for errors")
	s.web.news()
	c.Check(s.web.run(c, "action-get; echo $?"), gc.Equals, "ERROR not running an action\n1\n")
}

func (s *tasksSuite) TestWritesCommitOnlyAfterExitZero(c *gc.C) {
	s.act(c, "relation-set -r 0 kept=yes; action-fail")
	task, _ := s.act(c, "relation-set -r 0 dropped=yes; exit 1")
	c.Check(task.Message, gc.Equals, "exit status 1")
	c.Check(s.web.databag(c)["kept"], gc.Equals, "yes")
	c.Check(s.web.databag(c)["dropped"], gc.Equals, "")
	c.Check(s.web.status(c).Agent.Status, gc.Not(gc.Equals), status.Error)
}

func (s *tasksSuite) TestOutputIsBounded(c *gc.C) {
	task, output := s.act(c, "printf x; yes é | tr -d '\\n' | head -c 5000000")
	c.Check(task.Message, gc.Equals, "only the first 4 MiB of output were kept")
	c.Check(len(output.Stdout), gc.Equals, agentapi.MaxTaskOutput-1)
}

func (s *tasksSuite) TestMissingEntryPoint(c *gc.C) {
	c.Assert(os.Remove(filepath.Join(s.dirOfAgent(), "charm", "dispatch")), jc.ErrorIsNil)
	task, _ := s.act(c, "")
	c.Check(task.Message, gc.Equals, `action not implemented on unit "web/0"`)
}

func (s *tasksSuite) TestRunsWhileAHookHasFailed(c *gc.C) {
	s.on(c, "config-changed", "exit 1")
	s.configure(c, "web", "new")
	s.web.awaitFailure(c)
	task, _ := s.act(c, "true")
	c.Check(task.Status, gc.Equals, agentapi.TaskCompleted)
	s.web.awaitFailure(c)
}

func (s *tasksSuite) TestInterruptedTaskFailsAndDoesNotRunAgain(c *gc.C) {
	s.hold(c, "", `echo begun; echo run >>"$dir/runs"`)
	id := s.enqueue(c, "plain", "")
	child := s.web.awaitBlocked(c)
	c.Check(s.web.status(c).Agent.Message, gc.Equals, "running action plain")
	s.web.stop(c)
	c.Check(running(child), jc.IsFalse)
	s.web.start(c)
	task, output := s.result(c, id)
	c.Check(task.Status, gc.Equals, agentapi.TaskFailed)
	c.Check(task.Message, gc.Matches, "cut short: .*")
	c.Check(string(output.Stdout), gc.Equals, "begun\n")
	s.act(c, "true")
	c.Check(s.read("runs"), gc.Equals, "run\n")
}

func (s *tasksSuite) TestGrantThatNeverArrivedIsNotRun(c *gc.C) {
	s.web.stop(c)
	id := s.enqueue(c, "plain", "")
	_, err := s.Model.BeginTask(ctx, names.NewUnitTag("web/0"), id)
	c.Assert(err, jc.ErrorIsNil)
	s.web.start(c)
	task, _ := s.result(c, id)
	c.Check(task.Status, gc.Equals, agentapi.TaskFailed)
	c.Check(s.web.unread(), gc.HasLen, 0)
}

func (s *tasksSuite) TestTimeout(c *gc.C) {
	task, _ := s.result(c, s.enqueue(c, agentapi.ExecAction, `{"command":"sleep 600","timeout":50000000}`))
	c.Check(task.Status, gc.Equals, agentapi.TaskFailed)
	c.Check(task.Message, gc.Equals, "timed out after 50ms")
}

func (s *tasksSuite) TestLocks(c *gc.C) {
	machine := machinelock.New(s.web.paths.DataDir, s.clock)
	for _, test := range []struct {
		lock                    machinelock.Lock
		passes, waits, describe string
	}{
		{machine, "grouped", "plain", "the machine lock"},
		{machine.Group("a/b"), "plain", "grouped", `execution group "a/b"`},
	} {
		held, err := test.lock.Acquire(ctx, func(machinelock.Holder) error { return nil })
		c.Assert(err, jc.ErrorIsNil)
		c.Assert(held.Announce("db/0", "busy"), jc.ErrorIsNil)
		s.result(c, s.enqueue(c, "free", ""))
		s.result(c, s.enqueue(c, test.passes, ""))
		id := s.enqueue(c, test.waits, "")
		task, _ := s.awaitTask(c, id, func(task state.Task) bool { return task.Message != "" })
		c.Check(task.Message, gc.Equals, "waiting for "+test.describe+", which is held by db/0 (busy)")
		held.Release()
		task, _ = s.result(c, id)
		c.Check(task.Status, gc.Equals, agentapi.TaskCompleted)
	}
}

func (s *tasksSuite) dirOfAgent() string {
	return agent.Dir(s.web.paths.DataDir, names.NewUnitTag("web/0"))
}

func (s *tasksSuite) TestJujuExec(c *gc.C) {
	send := func(request jujuexec.Request) agentapi.TaskResult {
		result, err := jujuexec.Send(s.dirOfAgent(), request, func(string) {})
		c.Assert(err, jc.ErrorIsNil)
		return result
	}
	result := send(jujuexec.Request{Relation: "ring:0", Commands: `relation-set by=hand; echo "$JUJU_RELATION_ID [$JUJU_HOOK_NAME]"`})
	c.Check(string(result.Output.Stdout), gc.Equals, "ring:0 []\n")
	c.Check(s.web.databag(c)["by"], gc.Equals, "hand")
	c.Check(send(jujuexec.Request{Relation: "9", Commands: "true"}).Message, gc.Equals, `unknown relation id "9"`)
	c.Check(send(jujuexec.Request{Relation: "0", RemoteUnit: "web/5", Commands: "true"}).Message, gc.Matches, "unknown remote unit web/5.*")

	s.web.stop(c)
	_, err := jujuexec.Send(s.dirOfAgent(), jujuexec.Request{Commands: "true"}, nil)
	c.Check(err, gc.ErrorMatches, "its agent is not running.*")
}
