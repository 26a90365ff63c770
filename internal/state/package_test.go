package state_test

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/juju/clock/testclock"
	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	"go.uber.org/goleak"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/names"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func Test(t *testing.T) { gc.TestingT(t) }

// gone stands for the life of an entity that has been removed.
const gone life.Value = "gone"

var (
	gently   = state.Removal{}
	forced   = state.Removal{Force: true}
	inMinute = state.Removal{Force: true, MaxWait: time.Minute}
)

func webCharm() charmtest.Files {
	return charmtest.New("web", "requires: {db: sql}", "peers: {ring: web-ring}").
		With("config.yaml", "options: {port: {type: int, default: 80}, title: {type: string}}")
}

func dbCharm() charmtest.Files { return charmtest.New("db", "provides: {server: sql}") }

// fixture gives each test a new controller, and audits its models afterwards.
type fixture struct {
	*statetest.Fixture
	ctx    context.Context
	cancel context.CancelFunc
	clock  *testclock.Clock
}

func (f *fixture) SetUpTest(c *gc.C) {
	f.ctx, f.cancel = context.WithTimeout(context.Background(), 5*time.Minute)
	f.clock = testclock.NewClock(time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC))
	f.Fixture = statetest.OpenWith(c, f.clock, statetest.Args())
}

func (f *fixture) TearDownTest(c *gc.C) {
	defer f.Close(c)
	defer f.cancel()
	f.audit(c)
}

// reopen replaces the controller with one made from other arguments.
func (f *fixture) reopen(c *gc.C, edit func(*state.InitializeArgs)) {
	f.Close(c)
	args := statetest.Args()
	edit(&args)
	f.Fixture = statetest.OpenWith(c, f.clock, args)
}

func (f *fixture) audit(c *gc.C) {
	f.global(c, func(v state.View) {
		for _, model := range v.Models() {
			c.Assert(must(v.In(model.UUID))(c).Inconsistencies(), gc.HasLen, 0)
		}
	})
}

func (f *fixture) global(c *gc.C, fn func(state.View)) {
	ok(c, f.State.View(f.ctx, func(v state.View) error { fn(v); return nil }))
}

func (f *fixture) view(c *gc.C, fn func(state.ModelView)) {
	f.global(c, func(v state.View) { fn(must(v.In(f.Model.UUID()))(c)) })
}

// dump returns every record under the prefix.
func (f *fixture) dump(c *gc.C, prefix string) map[string]string {
	all := make(map[string]string)
	ok(c, f.Store.View(f.ctx, func(r store.Reader) error {
		for _, entry := range store.List[json.RawMessage](r, prefix) {
			all[entry.Key] = string(entry.Value)
		}
		return nil
	}))
	return all
}

// unchanged checks that fn leaves every record as it was.
func (f *fixture) unchanged(c *gc.C, fn func()) {
	before := f.dump(c, "")
	fn()
	c.Check(f.dump(c, ""), jc.DeepEquals, before)
}

// refused checks that op fails as described, and changes nothing.
func (f *fixture) refused(c *gc.C, kind error, pattern string, op func() error) {
	f.unchanged(c, func() { failsWith(c, op(), kind, pattern) })
}

func failsWith(c *gc.C, err, kind error, pattern string) {
	c.Check(err, gc.ErrorMatches, "(?s)"+pattern)
	c.Check(errors.Is(err, kind), jc.IsTrue, gc.Commentf("%v is not %q", err, kind))
}

func ok(c *gc.C, err error) { c.Assert(err, jc.ErrorIsNil) }

func must[T any](value T, err error) func(*gc.C) T {
	return func(c *gc.C) T {
		ok(c, err)
		return value
	}
}

func errorOf[T any](_ T, err error) error { return err }

func stage(value life.Value, err error) life.Value {
	if errors.Is(err, errors.NotFound) {
		return gone
	}
	return value
}

func (f *fixture) unitLife(c *gc.C, name string) life.Value {
	return statetest.Read(c, f.Model, func(v state.ModelView) life.Value { return stage(v.Life(names.NewUnitTag(name))) })
}

func (f *fixture) machineLife(c *gc.C, id string) life.Value {
	return statetest.Read(c, f.Model, func(v state.ModelView) life.Value { return stage(v.Life(names.NewMachineTag(id))) })
}

func (f *fixture) applicationLife(c *gc.C, name string) life.Value {
	return statetest.Read(c, f.Model, func(v state.ModelView) life.Value {
		application, err := v.Application(name)
		return stage(application.Life, err)
	})
}

func (f *fixture) relationLife(c *gc.C, id int) life.Value {
	return statetest.Read(c, f.Model, func(v state.ModelView) life.Value {
		relation, err := v.Relation(id)
		return stage(relation.Life, err)
	})
}

func (f *fixture) snapshot(c *gc.C, unit string) agentapi.UnitSnapshot {
	return must(state.ReadModel(f.ctx, f.Model, func(v state.ModelView) (agentapi.UnitSnapshot, error) { return v.UnitSnapshot(unit) }))(c)
}

func (f *fixture) overview(c *gc.C) state.Overview {
	return statetest.Read(c, f.Model, state.ModelView.Overview)
}

// deploy adds an application whose units have no machines yet.
func (f *fixture) deploy(c *gc.C, files charmtest.Files, args state.DeployArgs) []string {
	args.CharmURL = statetest.AddCharm(c, f.Model, files).URL
	return must(f.Model.Deploy(f.ctx, args))(c)
}

// The relations that related makes.
const (
	ringID = 0
	dbID   = 1
)

// related runs web/0, web/1 and db/0 on machines 0, 1 and 2, each in its relations.
func (f *fixture) related(c *gc.C) {
	statetest.Deploy(c, f.Model, webCharm(), 2)
	statetest.Deploy(c, f.Model, dbCharm(), 1)
	must(f.Model.AddRelation(f.ctx, "web", "db"))(c)
	f.enter(c, ringID, "web/0", "web/1")
	f.enter(c, dbID, "web/0", "web/1", "db/0")
}

func (f *fixture) enter(c *gc.C, relation int, units ...string) {
	for _, unit := range units {
		c.Assert(must(f.Model.EnterRelation(f.ctx, unit, relation))(c), jc.IsTrue)
	}
}

func (f *fixture) lead(c *gc.C, unit string) {
	c.Assert(must(f.Model.Leadership(unit).Claim(f.ctx, state.MaxLease))(c), jc.IsTrue)
}

// clean runs the cleanups that are due, and returns the wait for the next.
func (f *fixture) clean(c *gc.C) time.Duration { return must(f.Model.RunCleanups(f.ctx))(c) }

// finishUnit does what a dying unit's uniter and deployer would.
func (f *fixture) finishUnit(c *gc.C, name string) {
	ok(c, f.Model.EnsureUnitDead(f.ctx, name))
	ok(c, f.Model.RemoveUnit(f.ctx, name))
}

// finishMachine does what a dying machine's machiner, provisioner and undertaker would.
func (f *fixture) finishMachine(c *gc.C, id string) {
	ok(c, f.Model.EnsureMachineDead(f.ctx, id))
	ok(c, f.Model.MarkMachineForRemoval(f.ctx, id))
	ok(c, f.Model.RemoveMachine(f.ctx, id))
}
