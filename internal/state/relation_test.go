package state_test

import (
	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

type relationSuite struct{ fixture }

var _ = gc.Suite(&relationSuite{})

func (s *relationSuite) TestInference(c *gc.C) {
	for _, files := range []charmtest.Files{
		webCharm(), dbCharm(),
		charmtest.New("etl", "requires: {source: {interface: sql, limit: 1}, sink: sql}", "provides: {view: sql}"),
		charmtest.New("probe", "requires: {target: juju-info, db: sql}"),
		charmtest.New("sidecar", "requires: {db: {interface: sql, scope: container}}"),
	} {
		s.deploy(c, files, state.DeployArgs{})
	}
	s.deploy(c, dbCharm(), state.DeployArgs{Name: "spare"})

	for _, test := range [][3]string{
		{"db", "web", "web:db db:server"},
		{"etl:source", "db", "etl:source db:server"},
		{"etl:sink", "db:server", "etl:sink db:server"},
		{"probe", "db", "probe:db db:server"},
		{"probe", "web", "probe:target web:juju-info"},
	} {
		added := must(s.Model.AddRelation(s.ctx, test[0], test[1]))(c)
		c.Check(added.Key(), gc.Equals, test[2])
		s.view(c, func(v state.ModelView) { c.Check(must(v.FindRelation(test[1], test[0]))(c), jc.DeepEquals, added) })
	}
	for _, test := range []struct {
		a, b    string
		kind    error
		pattern string
	}{
		{"web", "db", errors.AlreadyExists, `cannot relate "web" and "db": web:db db:server: relation already exists`},
		{"etl", "spare", errors.NotValid, `.*it could be "etl:sink spare:server" or "etl:source spare:server"\nName the endpoints.*`},
		{"etl:source", "spare", errors.QuotaLimitExceeded, ".*etl:source is at its charm's limit of 1\n.*"},
		{"db", "spare", errors.NotFound, ".*no relations found.*"},
		{"web:nope", "db", errors.NotFound, `.*has no endpoint "nope"\nIts endpoints are db, ring, juju-info\.`},
		{"web", "nope", errors.NotFound, `.*application "nope" not found`},
		{"etl:sink", "etl:view", errors.NotValid, ".*relates to itself only.*"},
		{"sidecar", "db", errors.NotSupported, ".*needs a subordinate application"},
	} {
		s.refused(c, test.kind, test.pattern, func() error { return errorOf(s.Model.AddRelation(s.ctx, test.a, test.b)) })
	}
	s.view(c, func(v state.ModelView) {
		failsWith(c, errorOf(v.FindRelation("etl", "db")), errors.NotValid, "ambiguous relation.*")
		failsWith(c, errorOf(v.FindRelation("web", "spare")), errors.NotFound, `relation "web spare" not found`)
	})
}

func (s *relationSuite) TestLastToLeaveRemovesIt(c *gc.C) {
	s.related(c)
	s.refused(c, errors.Forbidden, ".*web:ring is a peer relation.*", func() error { return s.Model.DestroyRelation(s.ctx, ringID, gently) })
	ok(c, s.Model.DestroyRelation(s.ctx, dbID, gently))
	s.refused(c, state.ErrNotAlive, ".*still being removed.*", func() error { return errorOf(s.Model.AddRelation(s.ctx, "web", "db")) })

	s.enter(c, dbID, "web/0")
	for _, unit := range []string{"web/0", "web/0", "db/0"} {
		ok(c, s.Model.LeaveRelation(s.ctx, unit, dbID))
	}
	c.Check(must(s.Model.EnterRelation(s.ctx, "web/0", dbID))(c), jc.IsFalse)
	c.Check(s.relationLife(c, dbID), gc.Equals, life.Dying)
	ok(c, s.Model.CommitHook(s.ctx, "web/1", agentapi.Commit{Sequence: 1, LeaveRelation: new(dbID)}))
	c.Check(s.relationLife(c, dbID), gc.Equals, gone)
	c.Check(must(s.Model.AddRelation(s.ctx, "web", "db"))(c).ID, gc.Equals, dbID+1)
}

func (s *relationSuite) TestUnitsSurviveAForcedRemoval(c *gc.C) {
	s.related(c)
	ok(c, s.Model.DestroyRelation(s.ctx, dbID, forced))
	s.clean(c)
	c.Check(must(s.Model.EnterRelation(s.ctx, "db/0", dbID))(c), jc.IsFalse)
	ok(c, s.Model.LeaveRelation(s.ctx, "db/0", dbID))
	values := map[string]string{"late": "yes"}
	ok(c, s.Model.CommitHook(s.ctx, "db/0", agentapi.Commit{
		Sequence: 1, Relations: []agentapi.RelationChange{{ID: dbID, Unit: values, Application: values}}, LeaveRelation: new(dbID),
	}))
	c.Check(must(s.Model.Reconcile(s.ctx, "db/0", 0))(c), jc.DeepEquals, agentapi.Reconciled{Sequence: 1})
}

func (s *relationSuite) TestWhoMayEnter(c *gc.C) {
	s.related(c)
	s.refused(c, errors.NotFound, ".*relation not found", func() error { return errorOf(s.Model.EnterRelation(s.ctx, "db/0", ringID)) })
	s.unchanged(c, func() { s.enter(c, dbID, "db/0") })

	statetest.StartUnits(c, s.Model, must(s.Model.AddUnits(s.ctx, "db", 1, nil))(c)...)
	ok(c, s.Model.DestroyUnit(s.ctx, "db/1", gently))
	c.Check(must(s.Model.EnterRelation(s.ctx, "db/1", dbID))(c), jc.IsFalse)
}

func (s *relationSuite) TestWhoMayRead(c *gc.C) {
	s.related(c)
	s.lead(c, "web/0")
	ok(c, s.Model.LeaveRelation(s.ctx, "db/0", dbID))
	s.view(c, func(v state.ModelView) {
		c.Check(must(v.Databag("web/1", dbID, "db/0"))(c).Values, jc.DeepEquals,
			map[string]string{"private-address": "127.0.0.3", "ingress-address": "127.0.0.3", "egress-subnets": "127.0.0.3/32"})
		c.Check(must(v.Databag("web/1", dbID, "db"))(c), jc.DeepEquals, agentapi.Settings{})
		must(v.Databag("web/0", dbID, "web"))(c)
		must(v.Databag("web/1", ringID, "web"))(c)
		failsWith(c, errorOf(v.Databag("web/1", dbID, "web")), errors.Unauthorized, "permission denied")
		failsWith(c, errorOf(v.Databag("db/0", ringID, "web/0")), errors.NotFound, ".*relation not found")
		failsWith(c, errorOf(v.Databag("db/0", 99, "web/0")), errors.NotFound, ".*relation not found")
		failsWith(c, errorOf(v.Databag("db/0", dbID, "web/9")), errors.NotFound, ".*settings not found")
	})
}
