package state_test

import (
	"encoding/json"
	"time"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/status"
)

type refreshSuite struct{ fixture }

var _ = gc.Suite(&refreshSuite{})

func (s *refreshSuite) refresh(c *gc.C, files charmtest.Files, args state.RefreshArgs) {
	args.CharmURL = statetest.AddCharm(c, s.Model, files).URL
	ok(c, s.Model.Refresh(s.ctx, "web", args))
}

// settle reports, as its agent would, that a unit has run its hooks.
func (s *refreshSuite) settle(c *gc.C, unit string, workload status.Value) {
	snapshot := s.snapshot(c, unit)
	ok(c, s.Model.UpdateUnit(s.ctx, unit, agentapi.UnitUpdate{
		Agent: &status.Info{Status: status.Idle}, Workload: &status.Info{Status: workload},
		CharmURL: &snapshot.Charm.URL, Release: &snapshot.Release,
	}))
}

// advance does the rolling-refresher's work, and returns the revision that each unit is to run.
func (s *refreshSuite) advance(c *gc.C) (revisions []int) {
	for len(statetest.Read(c, s.Model, state.ModelView.RolloutSteps)) > 0 {
		ok(c, s.Model.AdvanceRollouts(s.ctx))
	}
	for _, unit := range s.overview(c).Applications[0].Units {
		revisions = append(revisions, s.snapshot(c, unit.Name).Charm.Revision)
	}
	return revisions
}

func (s *refreshSuite) TestRefusals(c *gc.C) {
	s.related(c)
	const db = "requires: {db: sql}"
	for pattern, files := range map[string]charmtest.Files{
		`.*would break relation "web:db db:server".*`: charmtest.New("web", "requires: {db: other}"),
		`.*between principal and subordinate`:         charmtest.New("web", "subordinate: true", "requires: {db: {interface: sql, scope: container}}"),
	} {
		url := statetest.AddCharm(c, s.Model, files).URL
		s.refused(c, errors.NotValid, pattern, func() error { return s.Model.Refresh(s.ctx, "web", state.RefreshArgs{CharmURL: url, Force: true}) })
	}
	s.refused(c, errors.NotValid, ".*never been refreshed", func() error { return errorOf(s.Model.Rollback(s.ctx, "web", false)) })

	elsewhere := charmtest.New("web", db).With("manifest.yaml", `bases: [{name: ubuntu, channel: "20.04"}]`)
	url := statetest.AddCharm(c, s.Model, elsewhere).URL
	s.refused(c, state.ErrIncompatible, ".*20.04.*24.04.*\n.*or refresh it with --force.", func() error { return s.Model.Refresh(s.ctx, "web", state.RefreshArgs{CharmURL: url}) })
	ok(c, s.Model.Refresh(s.ctx, "web", state.RefreshArgs{CharmURL: url, Force: true}))
}

func (s *refreshSuite) TestUnitsSeeTheirOwnCharmsOptionsAndPeers(c *gc.C) {
	s.deploy(c, webCharm(), state.DeployArgs{NumUnits: 2, Config: charm.Settings{"port": json.RawMessage("81"), "title": json.RawMessage(`"a"`)}})
	sees := func(unit, config, peer string) {
		snapshot := s.snapshot(c, unit)
		c.Check(string(must(json.Marshal(snapshot.Config))(c)), gc.Equals, config)
		c.Assert(snapshot.Relations, gc.HasLen, 1)
		c.Check(snapshot.Relations[0].Endpoint, gc.Equals, peer)
	}
	next := charmtest.New("web", "peers: {mesh: m}").With("config.yaml", "options: {port: {type: string, default: http}, title: {type: string}}")
	s.refresh(c, next, state.RefreshArgs{Rolling: true, Config: state.ConfigChange{Settings: charm.Settings{"title": json.RawMessage(`"b"`)}}})
	c.Assert(s.advance(c), jc.DeepEquals, []int{1, 0})
	sees("web/0", `{"port":"http","title":"b"}`, "mesh")
	sees("web/1", `{"port":81,"title":"b"}`, "ring")

	c.Check(must(s.Model.Rollback(s.ctx, "web", false))(c), gc.Equals, "local:web-0")
	sees("web/0", `{"port":81,"title":"b"}`, "ring")
	c.Check(s.overview(c).Relations, gc.HasLen, 1)
	c.Check(must(s.Model.Rollback(s.ctx, "web", false))(c), gc.Equals, "local:web-1")
}

func (s *refreshSuite) TestRolling(c *gc.C) {
	for _, unit := range statetest.Deploy(c, s.Model, webCharm(), 3) {
		s.settle(c, unit, status.Active)
	}
	s.lead(c, "web/0")
	s.refresh(c, webCharm(), state.RefreshArgs{Rolling: true})
	c.Check(s.advance(c), jc.DeepEquals, []int{0, 1, 0})
	s.settle(c, "web/1", status.Active)
	c.Check(s.advance(c), jc.DeepEquals, []int{0, 1, 1})
	s.settle(c, "web/2", status.Blocked)
	c.Check(s.advance(c), jc.DeepEquals, []int{0, 1, 1})
	r := s.overview(c).Applications[0].Rollout
	c.Check([]any{r.Done, r.Total, r.Halted, r.Message}, jc.DeepEquals, []any{1, 3, true, "web/2 is blocked"})

	// A fix goes to the broken unit first, and the others stay as they are.
	s.refresh(c, webCharm(), state.RefreshArgs{Rolling: true})
	c.Check(s.advance(c), jc.DeepEquals, []int{0, 1, 2})
	s.settle(c, "web/2", status.Active)
	c.Check(s.advance(c), jc.DeepEquals, []int{0, 2, 2})
	s.settle(c, "web/1", status.Active)

	// The leader keeps its lease until it lets go, and cannot then take it back.
	c.Check(s.advance(c), jc.DeepEquals, []int{0, 2, 2})
	c.Check(s.snapshot(c, "web/0").Yield, jc.IsTrue)
	s.lead(c, "web/0")
	ok(c, s.Model.Leadership("web/0").Release(s.ctx))
	c.Check(must(s.Model.Leadership("web/0").Claim(s.ctx, time.Minute))(c), jc.IsFalse)
	c.Check(s.advance(c), jc.DeepEquals, []int{2, 2, 2})
	s.settle(c, "web/0", status.Active)
	s.advance(c)
	c.Check(s.overview(c).Applications[0].Rollout, gc.IsNil)
	s.lead(c, "web/0")
	c.Check(must(s.Model.Rollback(s.ctx, "web", false))(c), gc.Equals, "local:web-0")
}

func (s *refreshSuite) TestPruningSparesWhatUnitsAndRollbacksNeed(c *gc.C) {
	statetest.Deploy(c, s.Model, webCharm(), 1)
	s.settle(c, "web/0", status.Active)
	for range 3 {
		s.refresh(c, webCharm(), state.RefreshArgs{})
	}
	s.clock.Advance(2 * time.Hour)
	for range 22 {
		statetest.AddCharm(c, s.Model, dbCharm())
	}
	s.view(c, func(v state.ModelView) {
		for url, kept := range map[string]bool{"local:web-0": true, "local:web-1": false, "local:web-2": true, "local:web-3": true} {
			c.Check(errorOf(v.Charm(url)) == nil, gc.Equals, kept, gc.Commentf(url))
		}
	})
}

func (s *refreshSuite) TestResourcesAreKeptWhileNeeded(c *gc.C) {
	files := charmtest.New("web", "resources: {site: {filename: site.tar}}")
	url := statetest.AddCharm(c, s.Model, files).URL
	upload := func(sha string) map[string]string {
		id := must(s.Model.AddPendingResources(s.ctx, "web", url, []string{"site"}))(c)[0]
		ok(c, s.Model.SetResource(s.ctx, "web", id, state.Resource{Name: "site", SHA256: sha}))
		return map[string]string{"site": id}
	}
	kept := func() (hashes string) {
		s.global(c, func(v state.View) {
			for _, sha := range []string{"a", "b", "c", "d"} {
				if v.BlobsInUse()[sha] {
					hashes += sha
				}
			}
		})
		return hashes
	}
	first := upload("a")
	s.refused(c, errors.NotFound, ".*Upload it again.", func() error {
		return errorOf(s.Model.Deploy(s.ctx, state.DeployArgs{Name: "other", CharmURL: url, Resources: first}))
	})
	must(s.Model.Deploy(s.ctx, state.DeployArgs{CharmURL: url, NumUnits: 1, Resources: first}))(c)
	s.refresh(c, files, state.RefreshArgs{Resources: upload("b")})
	ok(c, s.Model.SetResource(s.ctx, "web", "", state.Resource{Name: "site", SHA256: "c"}))
	upload("d")
	c.Check(kept(), gc.Equals, "acd")
	s.clock.Advance(7 * time.Hour)
	s.clean(c)
	c.Check(kept(), gc.Equals, "ac")

	must(s.Model.Rollback(s.ctx, "web", false))(c)
	c.Check(s.snapshot(c, "web/0").Resources["site"], gc.Equals, agentapi.ResourceRef{Filename: "site.tar", SHA256: "a"})
	ok(c, s.Model.NoteResource(s.ctx, "web/0", "site", "a"))
	must(s.Model.DestroyApplication(s.ctx, "web", gently))(c)
	s.clean(c)
	c.Check(kept(), gc.Equals, "")
	s.view(c, func(v state.ModelView) { c.Check(v.UnitResources("web/0"), gc.HasLen, 0) })
}
