package state_test

import (
	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

func (s *platformSuite) TestProfileAllowList(c *gc.C) {
	for profile, pattern := range map[string]string{
		"config: {limits.cpu: 2}":                     `.*it sets "limits.cpu", .*--force.*`,
		"devices: {host: {type: disk, source: /tmp}}": `.*device "host" has the type "disk", .*unix-char.*--force.*`,
	} {
		url := statetest.AddCharm(c, s.Model, dbCharm().With("lxd-profile.yaml", profile)).URL
		s.refused(c, errors.NotValid, pattern, s.try(state.DeployArgs{CharmURL: url}))
	}
	ok(c, s.try(state.DeployArgs{CharmURL: "local:db-0", Force: true})())
}

func (s *platformSuite) TestAUnitOnLXDAwaitsItsProfile(c *gc.C) {
	profiled := dbCharm().With("lxd-profile.yaml", "config: {security.privileged: true}")
	statetest.Deploy(c, s.Model, profiled, 1)
	c.Check(s.snapshot(c, "db/0").AwaitsProfile, jc.IsFalse)

	s.reopen(c, func(args *state.InitializeArgs) { args.Controller.Cloud.Type = "lxd" })
	statetest.Deploy(c, s.Model, profiled, 1)
	c.Check(s.snapshot(c, "db/0").AwaitsProfile, jc.IsTrue)
	s.view(c, func(v state.ModelView) {
		c.Check(must(v.ProvisioningInfo("0"))(c).Profile.Config, jc.DeepEquals, map[string]string{"security.privileged": "true"})
	})
	ok(c, s.Model.SetProfiled(s.ctx, "0", []string{"local:db-0"}))
	c.Check(s.snapshot(c, "db/0").AwaitsProfile, jc.IsFalse)
}
