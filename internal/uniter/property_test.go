package uniter_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/names"
	"github.com/grigri-dev/grigri/worker"
)

// propertySuite runs a real unit agent. The seed fixes the changes and the
// faults, but not how they interleave with the hooks.
type propertySuite struct{ rig }

var _ = gc.Suite(&propertySuite{})

// storyteller adds a line to the unit's state in every run, which counts only if
// the run commits. It then suffers the fault that is listed for that run.
const storyteller = `
echo "$JUJU_ACTION_UUID" >>"$dir/$me.journal"
case $JUJU_HOOK_NAME in
config-changed) value=$(config-get text) ;;
in-relation-changed) value=$(relation-get n) ;;
'') value=$JUJU_ACTION_UUID ;;
esac
story=$(state-get story)
state-set story="$story ${JUJU_HOOK_NAME:-action},$JUJU_RELATION_ID,$JUJU_REMOTE_UNIT,$value"
case $(sed -n "$(wc -l <"$dir/$me.journal")p" "$dir/$me.faults") in
fail) exit 1 ;;
kill) kill -9 $$ ;;
hang) : >"$dir/$me.hung"; sleep 3600 ;;
esac
`

func (s *propertySuite) TestGuaranteesHoldUnderRandomChangesAndFaults(c *gc.C) {
	c.Assert(s.Model.UpdateConfig(ctx, map[string]any{"automatically-retry-hooks": false}, nil), jc.ErrorIsNil)
	for seed := range uint64(2) {
		t := s.newTrial(c, seed)
		for range 40 {
			t.change()
			if t.rand.IntN(3) == 0 {
				t.await("catch up", t.caughtUp)
			}
		}
		t.await("catch up", t.caughtUp)
		c.Assert(s.Model.DestroyUnit(ctx, t.unit.name, state.Removal{}), jc.ErrorIsNil)
		t.checkActions()
		t.await("die", func() bool {
			return statetest.Read(c, s.Model, func(v state.ModelView) bool {
				unit, _ := v.Unit(t.unit.name)
				return unit.Life == life.Dead
			})
		})
		t.halt()
		hooks := t.story().hooks
		c.Check(hooks[len(hooks)-2:], jc.DeepEquals, []string{"stop", "remove"})
	}
}

// trial is one unit, and the model as the test has made it.
type trial struct {
	*rig
	c           *gc.C
	rand        *rand.Rand
	application string
	unit        *unitAgent
	counter     int

	config    string
	relations []*counterpart
	tasks     []int
}

// counterpart is a related application, whose units the test plays.
type counterpart struct {
	relation int
	ended    bool
	outside  []string
	// members has the value in each one's databag.
	members map[string]string
}

func (s *propertySuite) newTrial(c *gc.C, seed uint64) *trial {
	t := &trial{rig: &s.rig, c: c, rand: rand.New(rand.NewPCG(seed, 0)), application: fmt.Sprint("seed", seed)}
	files := s.charm(t.application, "requires: {in: sql}").With("actions.yaml", "act: {}").
		With("dispatch", "#!/bin/sh -e\ndir='"+s.dir+"' me="+t.application+"-0"+storyteller)
	t.unit = s.deploy(c, files, 1)[0]
	var faults strings.Builder
	for range 200 {
		faults.WriteString([]string{"fail", "kill", "hang", ""}[min(t.rand.IntN(12), 3)] + "\n")
	}
	c.Assert(os.WriteFile(filepath.Join(s.dir, t.unit.stem()+".faults"), []byte(faults.String()), 0o600), jc.ErrorIsNil)
	t.unit.start(c)
	return t
}

func (t *trial) change() {
	t.counter++
	alive := slices.DeleteFunc(slices.Clone(t.relations), func(r *counterpart) bool { return r.ended })
	switch n := t.rand.IntN(20); {
	case n < 2:
		t.halt()
		t.unit.start(t.c)
	case n < 5:
		t.config = strconv.Itoa(t.counter)
		t.configure(t.c, t.application, t.config)
	case n < 8:
		request := state.TaskRequest{Receiver: names.NewUnitTag(t.unit.name).String(), Name: "act"}
		_, scheduled, err := t.Model.Enqueue(ctx, []state.TaskRequest{request})
		t.c.Assert(err, jc.ErrorIsNil)
		t.c.Assert(scheduled[0].Err, jc.ErrorIsNil)
		t.tasks = append(t.tasks, scheduled[0].Task.ID)
	case n < 9 || len(alive) == 0:
		name := fmt.Sprint(t.application, "db", t.counter)
		units := t.Deploy(t.c, charmtest.New(name, "provides: {out: sql}"), 3)
		relation, err := t.Model.AddRelation(ctx, t.application, name)
		t.c.Assert(err, jc.ErrorIsNil)
		t.relations = append(t.relations, &counterpart{relation: relation.ID, outside: units, members: map[string]string{}})
	default:
		t.changeRelation(alive[t.rand.IntN(len(alive))])
	}
}

func (t *trial) changeRelation(r *counterpart) {
	members := slices.Sorted(maps.Keys(r.members))
	var unit string
	switch n := t.rand.IntN(10); {
	case n == 0 || len(members)+len(r.outside) == 0:
		r.ended = true
		t.c.Assert(t.Model.DestroyRelation(ctx, r.relation, state.Removal{}), jc.ErrorIsNil)
		return
	case len(members) == 0 || n < 5 && len(r.outside) > 0:
		unit, r.outside = r.outside[0], r.outside[1:]
		_, err := t.Model.EnterRelation(ctx, unit, r.relation)
		t.c.Assert(err, jc.ErrorIsNil)
	case n < 8:
		unit = members[n%len(members)]
	default:
		delete(r.members, members[0])
		t.c.Assert(t.Model.LeaveRelation(ctx, members[0], r.relation), jc.ErrorIsNil)
		return
	}
	r.members[unit] = strconv.Itoa(t.counter)
	write := agentapi.RelationChange{ID: r.relation, Unit: map[string]string{"n": r.members[unit]}}
	t.c.Assert(t.Model.CommitHook(ctx, unit, agentapi.Commit{Sequence: int64(t.counter), Relations: []agentapi.RelationChange{write}}), jc.ErrorIsNil)
}

// halt stops the agent wherever it is, unless its unit's death has.
func (t *trial) halt() {
	t.unit.engine.Kill()
	if err := t.unit.wait(t.c); !errors.Is(err, worker.ErrTerminateAgent) {
		t.c.Assert(err, jc.ErrorIsNil)
	}
	t.c.Assert(os.RemoveAll(filepath.Join(t.dir, t.unit.stem()+".hung")), jc.ErrorIsNil)
}

// await plays the operator meanwhile: it resolves a failed hook, and restarts the agent under one that hangs.
func (t *trial) await(what string, done func() bool) {
	await(t.c, t.unit.name+" to "+what, func() bool {
		if t.exists(t.unit.stem() + ".hung") {
			t.halt()
			t.unit.start(t.c)
		}
		if t.unit.status(t.c).Agent.Status == status.Error {
			// It is refused if the unit has since acted on an earlier one.
			_ = t.Model.Resolve(ctx, t.unit.name, true)
		}
		return done()
	})
}

func (t *trial) task(id int) state.Task {
	return statetest.Read(t.c, t.Model, func(v state.ModelView) state.Task {
		task, _ := v.Task(id)
		return task
	})
}

func (t *trial) caughtUp() bool {
	told := t.story()
	for _, r := range t.relations {
		view := told.relations[fmt.Sprint("in:", r.relation)]
		if r.ended && view != nil && !view.broken || !r.ended && (view == nil || !maps.Equal(view.members, r.members)) {
			return false
		}
	}
	return slices.Contains(told.hooks, "start") && told.config == t.config &&
		!slices.ContainsFunc(t.tasks, func(id int) bool { return !t.task(id).Status.Finished() })
}

func (t *trial) checkActions() {
	var completed []string
	runs := t.unit.unread()
	for _, id := range t.tasks {
		text := strconv.Itoa(id)
		if t.task(id).Status == agentapi.TaskCompleted {
			completed = append(completed, text)
		}
		t.c.Check(slices.Contains(runs[slices.Index(runs, text)+1:], text), jc.IsFalse, gc.Commentf("action %d ran twice", id))
	}
	t.c.Check(t.story().actions, jc.DeepEquals, completed, gc.Commentf("exactly the completed actions commit, in order"))
}

func (t *trial) story() *story {
	stored := statetest.Read(t.c, t.Model, func(v state.ModelView) agentapi.CharmState {
		stored, _ := v.CharmState(t.unit.name)
		return stored
	})
	told := &story{relations: map[string]*relationView{}}
	told.require = func(ok bool, rule string) {
		if !ok {
			t.c.Fatalf("%s: %s\ncommitted:%s", t.unit.name, rule, stored["story"])
		}
	}
	for _, line := range strings.Fields(stored["story"]) {
		parts := strings.Split(line, ",")
		told.hear(parts[0], parts[1], parts[2], parts[3])
	}
	return told
}
