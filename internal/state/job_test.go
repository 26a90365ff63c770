package state_test

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/juju/clock"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/store"
)

type jobSuite struct{ fixture }

var _ = gc.Suite(&jobSuite{})

// crashClock ends a context when its second transaction begins.
type crashClock struct {
	clock.Clock
	transactions int
	crash        context.CancelFunc
}

func (c *crashClock) Now() time.Time {
	if c.transactions++; c.transactions == 2 {
		c.crash()
	}
	return c.Clock.Now()
}

// crashDuring runs op on a controller that stops just after accepting the request.
func (s *jobSuite) crashDuring(c *gc.C, op func(context.Context, *state.State) error) {
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	failsWith(c, op(ctx, state.New(s.Store, &crashClock{Clock: s.clock, crash: cancel})), context.Canceled, ".*")
	c.Assert(s.jobs(c), gc.HasLen, 1)
}

func (s *jobSuite) jobs(c *gc.C) (ids []string) {
	s.global(c, func(v state.View) { ids = v.Jobs() })
	return ids
}

const manyUnits = 3*state.BatchSize + 1

func (s *jobSuite) crashAddingUnits(c *gc.C) {
	s.deploy(c, dbCharm(), state.DeployArgs{})
	s.crashDuring(c, func(ctx context.Context, st *state.State) error {
		return errorOf(st.Model(statetest.ModelUUID).AddUnits(ctx, "db", manyUnits, nil))
	})
}

func (s *jobSuite) TestManyUnitsComeAndGo(c *gc.C) {
	units := s.deploy(c, dbCharm(), state.DeployArgs{NumUnits: manyUnits})
	c.Check(s.jobs(c), gc.HasLen, 0)
	c.Assert(statetest.Read(c, s.Model, state.ModelView.UnassignedUnits), jc.DeepEquals, units)
	ok(c, s.Model.AssignUnits(s.ctx, units))

	ok(c, s.Model.Destroy(s.ctx, forced))
	s.clean(c)
	overview := s.overview(c)
	c.Check(overview.Applications, gc.HasLen, 0)
	c.Check(len(overview.Machines), gc.Equals, manyUnits)
	for _, machine := range overview.Machines {
		c.Assert(machine.Life, gc.Equals, life.Dead)
	}
}

func (s *jobSuite) TestResumersFinishAddingUnitsOnce(c *gc.C) {
	s.crashAddingUnits(c)
	c.Check(must(s.Model.AddUnits(s.ctx, "db", 1, nil))(c), jc.DeepEquals, []string{fmt.Sprint("db/", manyUnits)})
	var wg sync.WaitGroup
	for range 3 {
		wg.Go(func() { c.Check(s.State.ResumeJobs(s.ctx), jc.ErrorIsNil) })
	}
	wg.Wait()
	c.Check(s.jobs(c), gc.HasLen, 0)
	c.Check(len(s.overview(c).Applications[0].Units), gc.Equals, manyUnits+1)
}

func (s *jobSuite) TestUnitsAreNotAddedToANamesake(c *gc.C) {
	s.crashAddingUnits(c)
	must(s.Model.DestroyApplication(s.ctx, "db", gently))(c)
	s.clean(c)
	s.deploy(c, dbCharm(), state.DeployArgs{})
	ok(c, s.State.ResumeJobs(s.ctx))
	c.Check(len(s.overview(c).Applications[0].Units), gc.Equals, 0)
}

func (s *jobSuite) TestResumerPurgesARemovedModel(c *gc.C) {
	ok(c, s.Model.Destroy(s.ctx, gently))
	ok(c, s.Model.MarkDead(s.ctx))
	// More records than the step that the crash interrupts could delete.
	ok(c, s.Store.Update(s.ctx, func(tx *store.Tx) error {
		for i := range 10 * state.BatchSize {
			state.PutCleanup(tx, statetest.ModelUUID, "removed-relation", strconv.Itoa(i))
		}
		return nil
	}))
	s.crashDuring(c, func(ctx context.Context, st *state.State) error { return st.Model(statetest.ModelUUID).Remove(ctx) })
	must(s.State.AddModel(s.ctx, state.ModelArgs{Name: statetest.ModelName, Owner: "admin"}))(c)

	ok(c, s.State.ResumeJobs(s.ctx))
	c.Check(len(s.dump(c, "model/"+statetest.ModelUUID)), gc.Equals, 0)
	c.Check(s.jobs(c), gc.HasLen, 0)
}

func (s *jobSuite) TestResumerDestroysTheControllersModels(c *gc.C) {
	for i := range state.ModelBatchSize {
		must(s.State.AddModel(s.ctx, state.ModelArgs{Name: fmt.Sprint("m", i), Owner: "admin"}))(c)
	}
	s.crashDuring(c, func(ctx context.Context, st *state.State) error { return st.DestroyController(ctx, true, gently) })
	ok(c, s.State.ResumeJobs(s.ctx))
	s.global(c, func(v state.View) {
		for _, model := range v.Models() {
			c.Check(model.Life, gc.Equals, life.Dying)
		}
	})
}

func (s *jobSuite) TestFailingCleanupHoldsUpNoOther(c *gc.C) {
	s.deploy(c, dbCharm(), state.DeployArgs{NumUnits: 1})
	must(s.Model.DestroyApplication(s.ctx, "db", gently))(c)
	ok(c, s.Store.Update(s.ctx, func(tx *store.Tx) error {
		state.PutCleanup(tx, statetest.ModelUUID, "force-relation", "x")
		return nil
	}))
	c.Check(errorOf(s.Model.RunCleanups(s.ctx)), gc.ErrorMatches, "cannot clean up force-relation x: .*")
	c.Check(s.applicationLife(c, "db"), gc.Equals, gone)

	ok(c, s.Model.Destroy(s.ctx, gently))
	ok(c, s.Model.MarkDead(s.ctx))
	ok(c, s.Model.Remove(s.ctx))
}
