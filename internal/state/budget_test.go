package state_test

import (
	"fmt"
	"strings"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/store"
)

type budgetSuite struct {
	fixture
	sequence int64
}

var _ = gc.Suite(&budgetSuite{})

// keep makes a unit's state a little over so many times 64 KiB.
func (s *budgetSuite) keep(unit string, values int) error {
	changes := agentapi.StateChanges{}
	for i := range 16 {
		if changes[fmt.Sprint(i)] = nil; i < values {
			changes[fmt.Sprint(i)] = new(strings.Repeat("x", 64<<10))
		}
	}
	s.sequence++
	return s.Model.CommitHook(s.ctx, unit, agentapi.Commit{Sequence: s.sequence, State: changes})
}

func (s *budgetSuite) limit(c *gc.C, size string) {
	ok(c, s.State.UpdateControllerConfig(s.ctx, map[string]any{"model-unit-state-size": size}))
}

func (s *budgetSuite) TestUnitStateOfAModel(c *gc.C) {
	statetest.Deploy(c, s.Model, dbCharm(), 2)
	s.limit(c, "1M")
	ok(c, s.keep("db/0", 12))
	s.refused(c, errors.QuotaLimitExceeded, ".*the unit state of a model may take at most 1.0 MiB.*raise model-unit-state-size.*", func() error { return s.keep("db/1", 5) })
	s.limit(c, "2M")
	ok(c, s.keep("db/1", 12))

	// Over the budget, a unit may still shrink; and a removed one makes room.
	s.limit(c, "1M")
	ok(c, s.keep("db/1", 11))
	ok(c, s.Model.DestroyUnit(s.ctx, "db/0", forced))
	s.clean(c)
	ok(c, s.keep("db/1", 16))
}

func (s *budgetSuite) TestUnitStateOfAllModels(c *gc.C) {
	statetest.Deploy(c, s.Model, dbCharm(), 1)
	const key = "model/" + statetest.ControllerModelUUID + "/charm-state-pages/large/0"
	ok(c, s.Store.Update(s.ctx, func(tx *store.Tx) error { tx.Put(key, 512<<20/(16<<10)); return nil }))
	s.refused(c, errors.QuotaLimitExceeded, ".*of all models together may take at most 512 MiB.*", func() error { return s.keep("db/0", 1) })
	ok(c, s.Store.Update(s.ctx, func(tx *store.Tx) error { tx.Delete(key); return nil }))
	ok(c, s.keep("db/0", 1))
}

func (s *budgetSuite) TestModelsShareWhatCanBePruned(c *gc.C) {
	budget := func() int64 { return statetest.Read(c, s.Model, state.ModelView.HistoryBudget).MaxBytes }
	c.Check(budget(), gc.Equals, int64(128<<20))
	for i := range 14 {
		must(s.State.AddModel(s.ctx, state.ModelArgs{Name: fmt.Sprint("m", i), Owner: "admin"}))(c)
	}
	c.Check(budget(), gc.Equals, int64(64<<20))
}

func (*budgetSuite) TestTotalsLeaveAQuarterOfTheQuota(c *gc.C) {
	c.Check(state.AllBulkSize <= store.DefaultQuota/4*3, jc.IsTrue)
}

func (s *budgetSuite) TestUnusedCharmsGoWithoutANewOne(c *gc.C) {
	add := func(n int, size int64) int {
		for range n {
			must(s.Model.AddCharm(s.ctx, state.CharmArgs{Charm: new(statetest.AddCharm(c, s.Model, dbCharm()).Charm), SHA256: "large", Size: size}))(c)
		}
		s.clock.Advance(2 * state.UnusedCharmGrace)
		ok(c, s.State.ResumeJobs(s.ctx))
		return len(statetest.Read(c, s.Model, state.ModelView.Charms))
	}
	c.Check(add(state.MaxUnusedCharms, 1), gc.Equals, state.MaxUnusedCharms)
	c.Check(add(3, 600<<20), gc.Equals, 2)
}
