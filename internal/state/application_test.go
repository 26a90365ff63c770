package state_test

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

type applicationSuite struct{ fixture }

var _ = gc.Suite(&applicationSuite{})

func (s *applicationSuite) TestCharmRevisionsOnlyRise(c *gc.C) {
	var urls []string
	for _, files := range []charmtest.Files{dbCharm(), dbCharm(), dbCharm().With("revision", "7"), dbCharm().With("revision", "3"), webCharm()} {
		urls = append(urls, statetest.AddCharm(c, s.Model, files).URL)
	}
	c.Check(urls, jc.DeepEquals, []string{"local:db-0", "local:db-1", "local:db-7", "local:db-8", "local:web-0"})
}

func (s *applicationSuite) TestUnusedCharmsAreBounded(c *gc.C) {
	s.deploy(c, dbCharm(), state.DeployArgs{})
	first := statetest.AddCharm(c, s.Model, webCharm().With("first", "unique"))
	for range state.MaxUnusedCharms + 2 {
		s.clock.Advance(time.Second)
		statetest.AddCharm(c, s.Model, webCharm())
	}
	s.view(c, func(v state.ModelView) { c.Check(v.HasBlob(first.SHA256), jc.IsTrue) })

	s.clock.Advance(state.UnusedCharmGrace)
	statetest.AddCharm(c, s.Model, webCharm())
	s.view(c, func(v state.ModelView) {
		c.Check(v.HasBlob(first.SHA256), jc.IsFalse)
		c.Check(v.Charms(), gc.HasLen, state.MaxUnusedCharms+2)
	})
}

func (s *applicationSuite) TestDeploy(c *gc.C) {
	id := statetest.AddMachine(c, s.Model)
	units := s.deploy(c, webCharm(), state.DeployArgs{
		Name: "site", NumUnits: 3, Placement: []string{"", id}, Config: charm.Settings{"title": []byte(`"hi"`)}, Trust: true,
	})
	c.Check(units, jc.DeepEquals, []string{"site/0", "site/1", "site/2"})
	c.Check(statetest.Read(c, s.Model, state.ModelView.UnassignedUnits), jc.DeepEquals, []string{"site/0", "site/2"})
	snapshot := s.snapshot(c, "site/1")
	c.Check(snapshot.MachineID, gc.Equals, id)
	c.Check(snapshot.Trust, jc.IsTrue)
	c.Check(snapshot.Config, jc.DeepEquals, charm.Settings{"port": []byte("80"), "title": []byte(`"hi"`)})
	c.Check(s.overview(c).Relations[0].Key(), gc.Equals, "site:ring")
}

func (s *applicationSuite) TestRefusedDeployChangesNothing(c *gc.C) {
	s.deploy(c, dbCharm(), state.DeployArgs{})
	add := func(files charmtest.Files) string { return statetest.AddCharm(c, s.Model, files).URL }
	web := add(webCharm())
	subordinate := add(charmtest.New("logs", "subordinate: true", "requires: {host: {interface: juju-info, scope: container}}"))
	future := add(charmtest.New("future", "assumes: [juju >= 4]"))
	dying := statetest.AddMachine(c, s.Model)
	must(s.Model.DestroyMachine(s.ctx, dying, gently))(c)

	for _, test := range []struct {
		args    state.DeployArgs
		kind    error
		pattern string
	}{
		{state.DeployArgs{CharmURL: "local:web-9"}, errors.NotFound, `cannot deploy "web": charm "local:web-9" not found`},
		{state.DeployArgs{CharmURL: web, Name: "db"}, errors.AlreadyExists, `cannot deploy "db": application already exists\nChoose.*`},
		{state.DeployArgs{CharmURL: web, Name: "web-1"}, errors.NotValid, ".*a letter in every part.*"},
		{state.DeployArgs{CharmURL: web, Name: strings.Repeat("a", 201)}, errors.NotValid, ".*at most 200 characters"},
		{state.DeployArgs{CharmURL: web, Base: "jammy"}, errors.NotValid, ".*jammy.*"},
		{state.DeployArgs{CharmURL: web, Config: charm.Settings{"colour": []byte("1")}}, errors.NotValid, `.*unknown option "colour".*`},
		{state.DeployArgs{CharmURL: web, NumUnits: -1}, errors.NotValid, ".*cannot be negative"},
		{state.DeployArgs{CharmURL: web, NumUnits: state.MaxUnitsAtOnce + 1}, errors.QuotaLimitExceeded, ".*at most 10000 units"},
		{state.DeployArgs{CharmURL: web, NumUnits: 1, Placement: []string{"9"}}, errors.NotFound, ".*machine 9 not found"},
		{state.DeployArgs{CharmURL: web, NumUnits: 1, Placement: []string{dying}}, state.ErrNotAlive, ".*machine 0 is being removed"},
		{state.DeployArgs{CharmURL: web, NumUnits: 1, Placement: []string{"", ""}}, errors.NotValid, ".*more placements.*"},
		{state.DeployArgs{CharmURL: subordinate, NumUnits: 1}, errors.NotValid, ".*it is a subordinate.*grigri integrate logs.*"},
		{state.DeployArgs{CharmURL: future}, errors.NotSupported, ".*juju >= 4.*"},
	} {
		s.refused(c, test.kind, test.pattern, func() error { return errorOf(s.Model.Deploy(s.ctx, test.args)) })
	}
}

func (s *applicationSuite) TestRootOnLocalNeedsConsent(c *gc.C) {
	s.reopen(c, func(args *state.InitializeArgs) { args.Controller.Cloud.Attributes = map[string]string{"root": "true"} })
	args := state.DeployArgs{CharmURL: statetest.AddCharm(c, s.Model, dbCharm()).URL}
	deploy := func() error { return errorOf(s.Model.Deploy(s.ctx, args)) }
	s.refused(c, errors.Forbidden, ".*as root, unconfined\nUse LXD.*allow-unconfined=true.*", deploy)
	ok(c, s.Model.UpdateConfig(s.ctx, map[string]any{config.AllowUnconfinedKey: true}, nil))
	ok(c, deploy())
}

func (s *applicationSuite) TestBase(c *gc.C) {
	built := dbCharm().With("manifest.yaml", "bases: [{name: ubuntu, channel: '20.04'}, {name: ubuntu, channel: '22.04'}]")
	for i, test := range []struct {
		files                     charmtest.Files
		asked, modelDefault, want string
	}{
		{dbCharm(), "", "", "ubuntu@24.04"},
		{dbCharm(), "", "debian@12", "debian@12"},
		{built, "", "debian@12", "ubuntu@20.04"},
		{built, "", "ubuntu@22.04", "ubuntu@22.04"},
		{built, "ubuntu@20.04", "ubuntu@22.04", "ubuntu@20.04"},
	} {
		ok(c, s.Model.UpdateConfig(s.ctx, map[string]any{config.DefaultBaseKey: test.modelDefault}, nil))
		ok(c, s.Model.AssignUnits(s.ctx, s.deploy(c, test.files, state.DeployArgs{Name: fmt.Sprint("db", i), Base: test.asked, NumUnits: 1})))
		c.Check(s.overview(c).Machines[i].Base, gc.Equals, test.want)
	}
}

func (s *applicationSuite) TestConfig(c *gc.C) {
	s.deploy(c, webCharm(), state.DeployArgs{NumUnits: 1})
	set := func(settings charm.Settings) func() error {
		return func() error {
			return s.Model.UpdateApplicationConfig(s.ctx, "web", state.ConfigChange{Settings: settings})
		}
	}
	ok(c, set(charm.Settings{"port": []byte("9007199254740993"), "title": []byte(`"x"`)})())
	ok(c, set(charm.Settings{"title": nil})())
	c.Check(s.snapshot(c, "web/0").Config, jc.DeepEquals, charm.Settings{"port": []byte("9007199254740993"), "title": []byte("null")})

	s.refused(c, errors.NotValid, `cannot configure "web": unknown option "colour".*`, set(charm.Settings{"port": []byte("1"), "colour": nil}))
	s.refused(c, errors.QuotaLimitExceeded, ".*at most 4.0 MiB", set(charm.Settings{"title": []byte(strconv.Quote(strings.Repeat("x", 4<<20)))}))
}

func (s *applicationSuite) TestDestroyWaitsForUnitsAndRelations(c *gc.C) {
	s.related(c)
	must(s.Model.DestroyApplication(s.ctx, "db", gently))(c)
	c.Check(s.snapshot(c, "db/0").Life, gc.Equals, life.Dying)
	c.Check(s.relationLife(c, dbID), gc.Equals, life.Dying)
	s.refused(c, state.ErrNotAlive, `.*"db" is being removed`, func() error { return errorOf(s.Model.AddUnits(s.ctx, "db", 1, nil)) })
	s.refused(c, errors.AlreadyExists, ".*is being removed\nWait.*", func() error {
		return errorOf(s.Model.Deploy(s.ctx, state.DeployArgs{CharmURL: "local:db-0"}))
	})

	s.clean(c)
	c.Check(s.unitLife(c, "db/0"), gc.Equals, life.Dying)
	s.finishUnit(c, "db/0")
	ok(c, s.Model.LeaveRelation(s.ctx, "web/0", dbID))
	c.Check(s.applicationLife(c, "db"), gc.Equals, life.Dying)
	ok(c, s.Model.LeaveRelation(s.ctx, "web/1", dbID))
	c.Check(s.applicationLife(c, "db"), gc.Equals, gone)
}

func (s *applicationSuite) TestDestroyWithoutUnitsIsImmediate(c *gc.C) {
	s.deploy(c, webCharm(), state.DeployArgs{})
	must(s.Model.DestroyApplication(s.ctx, "web", inMinute))(c)
	c.Check(s.applicationLife(c, "web"), gc.Equals, gone)
	c.Check(s.relationLife(c, ringID), gc.Equals, gone)
}

func (s *applicationSuite) TestForceNeedsNoAgents(c *gc.C) {
	s.related(c)
	must(s.Model.DestroyApplication(s.ctx, "db", forced))(c)
	s.clean(c)
	c.Check(s.applicationLife(c, "db"), gc.Equals, gone)
	c.Check(s.snapshot(c, "web/0").Relations, gc.HasLen, 1)
}

func (s *applicationSuite) TestNamesakeInheritsNothing(c *gc.C) {
	statetest.Deploy(c, s.Model, dbCharm(), 1)
	s.lead(c, "db/0")
	ok(c, s.Model.MergeLeaderSettings(s.ctx, "db/0", map[string]string{"secret": "old"}))
	must(s.Model.DestroyApplication(s.ctx, "db", inMinute))(c)
	s.finishUnit(c, "db/0")

	c.Check(statetest.Deploy(c, s.Model, dbCharm(), 1), jc.DeepEquals, []string{"db/1"})
	s.clock.Advance(time.Minute)
	s.clean(c)
	c.Check(s.unitLife(c, "db/1"), gc.Equals, life.Alive)
	c.Check(s.snapshot(c, "db/1").LeaderSettingsVersion, gc.Equals, int64(0))
	s.lead(c, "db/1")
}
