package state_test

import (
	"github.com/juju/errors"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/internal/store/storetest"
)

type fullSuite struct{ fixture }

var _ = gc.Suite(&fullSuite{})

func (s *fullSuite) TestFullStoreAcceptsEveryRemoval(c *gc.C) {
	open := func(config store.Config) {
		s.Close(c)
		s.Store = must(store.Open(s.ctx, config))(c)
		s.State = state.New(s.Store, s.clock)
		s.Model = s.State.Model(statetest.ModelUUID)
	}
	config := storetest.Config(c)
	open(config)
	ok(c, s.State.Initialize(s.ctx, statetest.Args()))
	s.related(c)
	config.Quota = 1
	open(config)
	failsWith(c, errorOf(s.Model.AddUnits(s.ctx, "web", 1, nil)), errors.QuotaLimitExceeded, ".*it holds its limit.*")

	ok(c, s.Model.DestroyUnit(s.ctx, "web/0", gently))
	s.finishUnit(c, "web/0")
	s.finishMachine(c, "0")
	ok(c, s.Model.DestroyRelation(s.ctx, dbID, forced))
	must(s.Model.DestroyMachine(s.ctx, "1", forced))(c)
	must(s.Model.DestroyApplication(s.ctx, "db", forced))(c)
	ok(c, s.Model.Destroy(s.ctx, forced))
	s.clean(c)
	s.finishMachine(c, "1")
	s.finishMachine(c, "2")
	ok(c, s.Model.MarkDead(s.ctx))
	ok(c, s.Model.Remove(s.ctx))
	c.Check(s.dump(c, "model/"+statetest.ModelUUID), gc.HasLen, 0)
	ok(c, s.State.DestroyController(s.ctx, true, forced))
}
