package why_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/internal/why"
)

func Test(t *testing.T) { gc.TestingT(t) }

type whySuite struct{}

var _ = gc.Suite(whySuite{})

// world is a snapshot that a test can spoil.
type world struct{ why.Snapshot }

// newWorld is settled. It has db/0 and web/0 on machine 0, web/1 on machine 1, and a relation between them.
func newWorld() *world {
	w := &world{why.Snapshot{
		Now: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC), CloudType: "lxd",
		Members: map[int][]string{}, Tasks: map[why.Entity][]state.Task{},
		Failing: map[why.Entity][]agentapi.FailingWorker{}, Absent: map[why.Entity]why.Absence{},
	}}
	w.Model = state.Model{Name: "prod", Life: life.Alive}
	w.addMachine("0")
	w.addMachine("1")
	w.addUnit("db/0", "0")
	w.addUnit("web/0", "0")
	w.addUnit("web/1", "1")
	w.Relations = []state.RelationOverview{{Relation: state.Relation{ID: 4, Life: life.Alive, Endpoints: []state.Endpoint{
		{Application: "web", Relation: charm.Relation{Name: "in"}}, {Application: "db", Relation: charm.Relation{Name: "out"}},
	}}}}
	return w
}

func (w *world) addMachine(id string) *state.MachineOverview {
	machine := state.MachineOverview{Machine: state.Machine{ID: id, Life: life.Alive}}
	machine.Instance.ID = "i-" + id
	machine.Status.Agent.Status, machine.Status.Instance.Status = status.Started, status.Running
	w.Machines = append(w.Machines, machine)
	return &w.Machines[len(w.Machines)-1]
}

func (w *world) application(name string) *state.ApplicationOverview {
	for i := range w.Applications {
		if w.Applications[i].Name == name {
			return &w.Applications[i]
		}
	}
	w.Applications = append(w.Applications, state.ApplicationOverview{Application: state.Application{Name: name, Life: life.Alive}})
	return w.application(name)
}

func (w *world) addUnit(name, machine string) *state.UnitOverview {
	unit := state.UnitOverview{Unit: state.Unit{Name: name, Life: life.Alive, MachineID: machine}}
	unit.Agent.Status, unit.Workload.Status = status.Idle, status.Active
	application := w.application(unit.Application())
	application.Units = append(application.Units, unit)
	return w.unit(name)
}

func (w *world) unit(name string) *state.UnitOverview {
	application, number, _ := strings.Cut(name, "/")
	i, _ := strconv.Atoi(number)
	return &w.application(application).Units[i]
}

func (w *world) fail(unit, hook string) {
	w.unit(unit).Workload = status.Info{Status: status.Error, Data: map[string]string{
		status.KeyHook: hook, status.KeyError: "exit status 1", status.KeyExitCode: "1", status.KeyFailures: "2",
	}}
}

func (w *world) execute(unit, message string, data map[string]string) {
	w.unit(unit).Agent = status.Info{Status: status.Executing, Message: message, Data: data, Since: w.Now}
}

func (w *world) awaitLock(unit, holder string) {
	w.execute(unit, "waiting", map[string]string{status.KeyLockHolder: holder})
}

// migrate has the model in a phase of its move to the controller west.
func (w *world) migrate(phase params.MigrationPhase, age time.Duration) {
	w.Model.Owner, w.Migration.Target.Alias = "admin", "west"
	w.Migration.Phase, w.Migration.Since = phase, w.Now.Add(-age)
}

// try has a machine on trial with a new agent, which has ten minutes to become healthy.
func (w *world) try(id string, age time.Duration) {
	w.Upgrades.Attempt, w.Upgrades.Timeout = "a", 10*time.Minute
	w.Upgrades.Pending, w.Upgrades.Notes = []string{id}, map[string]string{id: "upgrading"}
	i, _ := strconv.Atoi(id)
	report := &w.Machines[i].Status.Upgrade
	report.Attempt, report.Stage, report.Since = "a", agentapi.UpgradeTrying, w.Now.Add(-age)
}

// lose disconnects the agents of machines and units.
func (w *world) lose(ids ...string) {
	for _, id := range ids {
		w.Absent[entity(id)] = why.Absence{}
	}
}

func entity(id string) why.Entity {
	if id[0] <= '9' {
		return why.Entity{Kind: "machine", ID: id}
	}
	return why.Entity{Kind: "unit", ID: id}
}

// outline has a line for each cause: its kind, "~" if it is transient, its
// chain, "=" and those alike, "+" and what else it holds up, and its commands.
func outline(explanation params.Explanation) []string {
	var lines []string
	for _, cause := range explanation.Causes {
		words := []string{cause.Kind}
		if cause.Transient {
			words[0] += "~"
		}
		var chain []string
		for _, link := range cause.Chain {
			chain = append(chain, strings.TrimSpace(link.Kind+" "+link.ID))
		}
		words = append(words, strings.Join(chain, " < "))
		for _, alike := range cause.Alike {
			words = append(words, "="+alike.ID)
		}
		for _, held := range cause.HoldsUp {
			words = append(words, "+"+held.ID)
		}
		for _, remedy := range cause.Remedies {
			if remedy.Command != "" {
				words = append(words, "["+strings.TrimPrefix(remedy.Command, "grigri ")+"]")
			}
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return lines
}

func (whySuite) TestCauses(c *gc.C) {
	for _, test := range causeTests() {
		w := newWorld()
		test.spoil(w)
		explanation := why.Explain(w.Snapshot, strings.FieldsFunc(test.subjects, func(r rune) bool { return r == ',' })...)
		c.Check(outline(explanation), jc.DeepEquals, test.want, gc.Commentf("%s", test.about))
		c.Check(explanation.Missing, gc.HasLen, 0, gc.Commentf("%s", test.about))
	}
}

func (whySuite) TestEveryPhaseOfAMigrationHasItsDeadlineAndWayOut(c *gc.C) {
	const abort, force = " [migrate --abort admin/prod]", " [migrate --abort admin/prod --force]"
	for _, test := range []struct {
		phase           params.MigrationPhase
		offered         bool
		onTime, overdue string
	}{
		{params.PhaseQuiesce, false, abort, abort},
		{params.PhaseImport, false, abort, abort},
		{params.PhaseValidation, false, abort, abort},
		{params.PhaseValidation, true, "", force},
		{params.PhaseSuccess, true, "", ""},
		{params.PhaseLogTransfer, true, "", ""},
		{params.PhaseReap, true, "", ""},
		{params.PhaseAbort, false, "", ""},
		{params.PhaseArrival, false, "", force},
	} {
		w := newWorld()
		w.migrate(test.phase, 0)
		w.Migration.Offered, w.MigrationActivity = test.offered, "working"
		check := func(deadline, want string) {
			explanation := why.Explain(w.Snapshot)
			c.Assert(outline(explanation), jc.DeepEquals, []string{want}, gc.Commentf("%s", test.phase))
			c.Check(explanation.Causes[0].Chain[0].State, gc.Matches, fmt.Sprintf(`.* west: phase %s, %s \S+, is working`, test.phase, deadline))
		}
		check("due by", "migration~ controller"+test.onTime)
		w.Now = w.Now.Add(2 * time.Hour)
		check("overdue since", "migration controller"+test.overdue)
	}
}

func (whySuite) TestDetailsOfAFailedHook(c *gc.C) {
	w := newWorld()
	w.fail("db/0", "stop")
	failure := &w.unit("db/0").Workload
	failure.Since, failure.Data[status.KeyOutput], failure.Data[status.KeyNextRetry] = w.Now.Add(-time.Hour), "a\nb", "2026-03-01T12:00:30Z"
	cause := why.Explain(w.Snapshot).Causes[0]
	c.Check(cause.Chain[0].State, gc.Equals, "is in error: its stop hook exited 1")
	c.Check(cause.CauseDetails, jc.DeepEquals, params.CauseDetails{
		Since: failure.Since, Error: "exit status 1", Failures: 2, ExitCode: 1, Output: []string{"a", "b"}, NextRetry: w.Now.Add(30 * time.Second),
	})

	// A retry does not make the trouble any younger.
	failure.Data[status.KeyFailingSince] = "2026-03-01T09:00:00Z"
	c.Check(why.Explain(w.Snapshot).Causes[0].Since, jc.DeepEquals, w.Now.Add(-3*time.Hour))
}

func (whySuite) TestSubjects(c *gc.C) {
	explanation := why.Explain(newWorld().Snapshot, "model", "web", "web/1", "1", "relation-4", "db web:in", "web/2", "", "relation-5", "db:in web")
	c.Check(explanation.Missing, jc.DeepEquals, []string{"web/2", "", "relation-5", "db:in web"})
}

func (whySuite) TestAbsencesCombine(c *gc.C) {
	at := func(minute int) time.Time { return time.Date(2026, 3, 1, 12, minute, 0, 0, time.UTC) }
	a := why.Absence{Since: at(1), Refusals: 2, FirstRefusal: at(2), LastRefusal: at(3), Source: "old"}
	b := why.Absence{Refusals: 2, FirstRefusal: at(4), LastRefusal: at(5), Source: "new"}
	want := why.Absence{Since: at(1), Refusals: 4, FirstRefusal: at(2), LastRefusal: at(5), Source: "new"}
	c.Check([]why.Absence{a.With(b), b.With(a), want.With(why.Absence{}), why.Absence{}.With(want)}, jc.DeepEquals, []why.Absence{want, want, want, want})
}

// crowd has n units, each failing in its own way, in a model that is being destroyed.
func crowd(n int) *world {
	w := newWorld()
	w.Model.Life = life.Dying
	for i := range n {
		name := fmt.Sprintf("crowd/%d", i)
		w.addMachine(strconv.Itoa(i + 2))
		w.addUnit(name, strconv.Itoa(i+2))
		w.fail(name, "hook-"+strconv.Itoa(i))
	}
	return w
}

func (whySuite) TestAnExplanationIsBounded(c *gc.C) {
	explanation := why.Explain(crowd(200).Snapshot, "crowd")
	c.Check([]int{len(explanation.Causes), explanation.Omitted}, jc.DeepEquals, []int{50, 150})
}

func BenchmarkExplain(b *testing.B) {
	for _, n := range []int{1000, 10_000} {
		w := crowd(n)
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			for b.Loop() {
				why.Explain(w.Snapshot)
			}
		})
	}
}
