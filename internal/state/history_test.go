package state_test

import (
	"fmt"
	"strings"
	"time"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/names"
)

type historySuite struct{ fixture }

var _ = gc.Suite(&historySuite{})

func (s *historySuite) set(c *gc.C, unit, message string) {
	s.clock.Advance(time.Hour)
	ok(c, s.Model.UpdateUnit(s.ctx, unit, agentapi.UnitUpdate{Workload: &status.Info{Status: status.Active, Message: message}}))
}

func (s *historySuite) read(tag names.Tag, limit int) ([]string, error) {
	return state.ReadModel(s.ctx, s.Model, func(v state.ModelView) (lines []string, _ error) {
		found, err := v.StatusHistory(tag, limit, func(state.PastStatus) bool { return true })
		for _, past := range found {
			lines = append(lines, strings.TrimSpace(fmt.Sprint(past.Kind, " ", past.Status, " ", past.Message)))
		}
		return lines, err
	})
}

func (s *historySuite) unit(c *gc.C, name string) []string {
	return must(s.read(names.NewUnitTag(name), 0))(c)
}

// entries counts what is stored outside the mirror.
func (s *historySuite) entries(c *gc.C) (n int) {
	ok(c, s.Store.View(s.ctx, func(r store.Reader) error {
		n = len(store.BulkKeys(r, "model/"+s.Model.UUID()+"/history/"))
		return nil
	}))
	return n
}

func (s *historySuite) prune(c *gc.C, age, size string) {
	ok(c, s.Model.UpdateConfig(s.ctx, map[string]any{"max-status-history-age": age, "max-status-history-size": size}, nil))
	ok(c, s.Model.PruneHistory(s.ctx))
}

func (s *historySuite) TestOnlyChangesAreRecorded(c *gc.C) {
	statetest.Deploy(c, s.Model, dbCharm(), 1)
	s.set(c, "db/0", "ready")
	s.unchanged(c, func() { s.set(c, "db/0", "ready") })
	// The workload's status is refused with the application's, since the unit does not lead.
	blocked := &status.Info{Status: status.Blocked}
	both := agentapi.UnitUpdate{Workload: blocked, Application: blocked}
	c.Check(s.Model.UpdateUnit(s.ctx, "db/0", both), gc.NotNil)
	c.Check(s.unit(c, "db/0"), jc.DeepEquals, []string{"agent allocating", "workload waiting waiting for machine", "workload active ready"})

	db := names.NewApplicationTag("db")
	c.Check(must(s.read(db, 0))(c), gc.HasLen, 0)
	s.lead(c, "db/0")
	ok(c, s.Model.UpdateUnit(s.ctx, "db/0", both))
	c.Check(must(s.read(db, 0))(c), jc.DeepEquals, []string{"application blocked"})
	c.Check(must(s.read(names.NewMachineTag("0"), 0))(c), jc.DeepEquals, []string{"instance pending", "agent pending", "instance running Running"})

	failsWith(c, errorOf(s.read(names.NewUnitTag("db/1"), 0)), errors.NotFound, ".*db/1.*")
	failsWith(c, errorOf(s.read(names.NewApplicationTag("web"), 0)), errors.NotFound, ".*web.*")
}

func (s *historySuite) TestLongMessageIsCut(c *gc.C) {
	statetest.Deploy(c, s.Model, dbCharm(), 1)
	s.set(c, "db/0", strings.Repeat("€", 5000))
	c.Check(must(s.read(names.NewUnitTag("db/0"), 1))(c), jc.DeepEquals, []string{"workload active " + strings.Repeat("€", 341) + "..."})
}

func (s *historySuite) TestRestlessUnitPushesOutOnlyItsOwn(c *gc.C) {
	statetest.Deploy(c, s.Model, dbCharm(), 2)
	for i := range 501 {
		ok(c, s.Model.UpdateUnit(s.ctx, "db/0", agentapi.UnitUpdate{
			Agent:    &status.Info{Status: status.Executing, Message: fmt.Sprint(i)},
			Workload: &status.Info{Status: status.Active, Message: fmt.Sprint(i)},
		}))
	}
	lines := s.unit(c, "db/0")
	c.Assert(lines, gc.HasLen, 1000)
	c.Check(lines[0], gc.Equals, "agent executing 1")
	c.Check(s.unit(c, "db/1"), gc.HasLen, 2)

	s.prune(c, "0s", "100K")
	c.Check(s.entries(c), gc.Equals, 99)
}

func (s *historySuite) TestPruningTakesTheOldest(c *gc.C) {
	statetest.Deploy(c, s.Model, dbCharm(), 2)
	for i, message := range []string{"a", "b", "c", "d", "e"} {
		s.set(c, fmt.Sprint("db/", i%2), message)
	}
	s.unchanged(c, func() { ok(c, s.Model.PruneHistory(s.ctx)) })

	s.prune(c, "3h", "5G")
	c.Check(s.unit(c, "db/0"), jc.DeepEquals, []string{"workload active c", "workload active e"})
	c.Check(s.unit(c, "db/1"), jc.DeepEquals, []string{"workload active b", "workload active d"})
	s.prune(c, "0s", "3K")
	c.Check(s.unit(c, "db/0"), jc.DeepEquals, []string{"workload active e"})
	c.Check(s.unit(c, "db/1"), jc.DeepEquals, []string{"workload active d"})

	s.clock.Advance(time.Hour)
	s.prune(c, "1s", "0")
	c.Check(s.entries(c), gc.Equals, 0)
	c.Check(s.dump(c, "model/"+s.Model.UUID()+"/history/"), gc.HasLen, 0)
	c.Check(s.overview(c).Applications[0].Units[0].Workload.Message, gc.Equals, "e")
}

func (s *historySuite) TestOutlastsItsUnitAndGoesWithItsModel(c *gc.C) {
	s.deploy(c, dbCharm(), state.DeployArgs{NumUnits: 400})
	ok(c, s.Model.DestroyUnit(s.ctx, "db/0", gently))
	c.Check(s.unitLife(c, "db/0"), gc.Equals, gone)
	c.Check(s.unit(c, "db/0"), gc.HasLen, 2)

	ok(c, s.Model.Destroy(s.ctx, forced))
	s.clean(c)
	ok(c, s.Model.MarkDead(s.ctx))
	ok(c, s.Model.Remove(s.ctx))
	c.Check(s.entries(c), gc.Equals, 0)
	c.Check(s.dump(c, "model/"+s.Model.UUID()), gc.HasLen, 0)
}
