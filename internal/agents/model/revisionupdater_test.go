package model

import (
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/charmhub/hubtest"
	"github.com/grigri-dev/grigri/internal/state"
)

func (s *engineSuite) TestOnlyCharmhubCharmsAreCheckedForUpdates(c *gc.C) {
	hub := hubtest.Start()
	defer hub.Close()
	hub.Publish(hubtest.Release{Name: "web", Channel: "1/stable", Ubuntu: "24.04", Revision: 8})
	c.Assert(s.model.UpdateConfig(s.ctx, map[string]any{config.CharmhubURLKey: hub.URL, config.AllowUnconfinedKey: true}, nil), jc.ErrorIsNil)
	s.deploy(c, 1)
	s.start(c)
	s.awaitProvisioned(c, "0")
	s.eventually(c, func() bool { return s.report(revisionUpdaterName)[dependency.KeyState] == "started" })
	c.Check(hub.Requests(), gc.Equals, 0)

	web := state.Charm{URL: "ch:amd64/web-7", Charm: *charmtest.New("web").Charm(c)}
	c.Assert(s.model.AddCharmhubCharm(s.ctx, web), jc.ErrorIsNil)
	_, err := s.model.Deploy(s.ctx, state.DeployArgs{CharmURL: web.URL, Channel: "1/stable", Base: "ubuntu@24.04"})
	c.Assert(err, jc.ErrorIsNil)
	s.await(c, func(v state.ModelView) bool {
		application, err := v.Application("web")
		return err == nil && application.CanUpgradeTo() == "ch:amd64/web-8"
	})
	c.Check(hub.Requests(), gc.Equals, 1)
}
