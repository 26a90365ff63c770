package state_test

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/names"
)

type taskSuite struct{ fixture }

var (
	_    = gc.Suite(&taskSuite{})
	web0 = names.NewUnitTag("web/0")
)

func (s *taskSuite) SetUpTest(c *gc.C) {
	s.fixture.SetUpTest(c)
	statetest.Deploy(c, s.Model, webCharm().With("actions.yaml", "reload: {}"), 2)
}

func script(receiver string) state.TaskRequest {
	return state.TaskRequest{Receiver: receiver, Name: agentapi.ExecAction, Parameters: json.RawMessage(`{"command":"true"}`)}
}

func (s *taskSuite) enqueue(c *gc.C, requests ...state.TaskRequest) []state.Scheduled {
	_, scheduled, err := s.Model.Enqueue(s.ctx, requests)
	ok(c, err)
	return scheduled
}

func (s *taskSuite) pending(c *gc.C) int { return s.enqueue(c, script("unit-web-0"))[0].Task.ID }

func (s *taskSuite) finish(c *gc.C, id, size int) int {
	output := agentapi.TaskOutput{Code: new(0), Stdout: make([]byte, size)}
	ok(c, s.Model.FinishTask(s.ctx, web0, agentapi.TaskResult{ID: id, Status: agentapi.TaskCompleted, Output: output}))
	return id
}

func (s *taskSuite) task(c *gc.C, id int) (task state.Task) {
	s.view(c, func(v state.ModelView) { task = must(v.Task(id))(c) })
	return task
}

func (s *taskSuite) prune(c *gc.C) []int {
	ok(c, s.Model.PruneOperations(s.ctx))
	return statetest.Read(c, s.Model, state.ModelView.OperationIDs)
}

func (s *taskSuite) bulkKeys(c *gc.C) (keys []string) {
	ok(c, s.Store.View(s.ctx, func(r store.Reader) error {
		keys = slices.DeleteFunc(store.BulkKeys(r, "model/"+statetest.ModelUUID+"/"), func(key string) bool { return strings.Contains(key, "/history/") })
		return nil
	}))
	return keys
}

func (s *taskSuite) TestEachRequestStandsAlone(c *gc.C) {
	s.lead(c, "web/1")
	var outcomes []string
	for _, scheduled := range s.enqueue(c,
		script("web/leader"), script("db/leader"), script("unit-web-7"), script("application-web"),
		state.TaskRequest{Receiver: "machine-0", Name: "reload"}, state.TaskRequest{Receiver: "machine-0", Name: agentapi.ExecAction},
	) {
		if outcome := scheduled.Task.Receiver; scheduled.Err == nil {
			outcomes = append(outcomes, outcome)
		} else {
			outcomes = append(outcomes, scheduled.Err.Error())
		}
	}
	c.Check(outcomes, jc.DeepEquals, []string{
		"unit-web-1", `application "db" not found`, `unit "web/7" not found`, `"application-web" is not the tag of a unit or a machine`,
		`action "reload" not defined on machine "0"`, "validation failed: missing property 'command'",
	})
}

func (s *taskSuite) TestTaskIsGrantedOnceAndOnlyToItsReceiver(c *gc.C) {
	id := s.pending(c)
	c.Check(must(s.Model.BeginTask(s.ctx, names.NewUnitTag("web/1"), id))(c).Granted, jc.IsFalse)
	c.Check(string(must(s.Model.BeginTask(s.ctx, web0, id))(c).Parameters), gc.Equals, `{"command":"true"}`)
	c.Check(must(s.Model.BeginTask(s.ctx, web0, id))(c).Granted, jc.IsFalse)
	s.finish(c, id, 1)
	ok(c, s.Model.FinishTask(s.ctx, web0, agentapi.TaskResult{ID: id, Status: agentapi.TaskFailed}))
	c.Check(must(s.Model.CancelTask(s.ctx, id))(c).Status, gc.Equals, agentapi.TaskCompleted)
	c.Check(s.snapshot(c, "web/0").Tasks, gc.HasLen, 0)
}

func (s *taskSuite) TestQueueIsBounded(c *gc.C) {
	scheduled := s.enqueue(c, slices.Repeat([]state.TaskRequest{script("unit-web-0")}, 101)...)
	ok(c, scheduled[99].Err)
	failsWith(c, scheduled[100].Err, errors.QuotaLimitExceeded, "unit web/0 has 100 unfinished tasks.*")
}

func (s *taskSuite) TestRemovalEndsTasksAndModelTakesItsHistory(c *gc.C) {
	running, pending, onMachine := s.pending(c), s.pending(c), s.enqueue(c, script("machine-0"))[0].Task.ID
	must(s.Model.BeginTask(s.ctx, web0, running))(c)
	ok(c, s.Model.Destroy(s.ctx, forced))
	s.clean(c)
	s.finishMachine(c, "0")
	s.finishMachine(c, "1")
	c.Check(s.task(c, running).Status, gc.Equals, agentapi.TaskFailed)
	c.Check(s.task(c, pending).Status, gc.Equals, agentapi.TaskCancelled)
	c.Check(s.task(c, onMachine).Message, gc.Equals, "machine 0 was removed")
	ok(c, s.Model.MarkDead(s.ctx))
	ok(c, s.Model.Remove(s.ctx))
	c.Check(s.bulkKeys(c), gc.HasLen, 0)
}

func (s *taskSuite) TestPruneBySizeSparesUnfinishedAndNewest(c *gc.C) {
	unfinished := s.pending(c) - 1
	s.finish(c, s.pending(c), 1<<20)
	third, newest := s.finish(c, s.pending(c), 1<<20)-1, s.finish(c, s.pending(c), 1<<20)-1
	ok(c, s.Model.UpdateConfig(s.ctx, map[string]any{"max-action-results-size": "3M"}, nil))
	c.Check(s.prune(c), jc.DeepEquals, []int{unfinished, third, newest})
	ok(c, s.Model.UpdateConfig(s.ctx, map[string]any{"max-action-results-size": "1K"}, nil))
	c.Check(s.prune(c), jc.DeepEquals, []int{unfinished, newest})
}

func (s *taskSuite) TestPruneByAgeLeavesNothing(c *gc.C) {
	var requests []state.TaskRequest
	for _, receiver := range []string{"unit-web-0", "unit-web-1", "machine-0"} {
		requests = append(requests, slices.Repeat([]state.TaskRequest{script(receiver)}, 90)...)
	}
	scheduled := s.enqueue(c, requests...)
	ok(c, s.Model.LogTask(s.ctx, web0, scheduled[0].Task.ID, strings.Repeat("x", 100)))
	s.clock.Advance(400 * time.Hour)
	for _, one := range scheduled {
		must(s.Model.CancelTask(s.ctx, one.Task.ID))(c)
	}
	c.Check(s.prune(c), gc.HasLen, 1)
	s.clock.Advance(337 * time.Hour)
	c.Check(s.prune(c), gc.HasLen, 0)
	c.Check(s.bulkKeys(c), gc.HasLen, 0)
	c.Check(slices.Collect(maps.Values(s.dump(c, "model/"+statetest.ModelUUID+"/counters/task-bytes"))), jc.DeepEquals, []string{"0"})
}
