package state_test

import (
	"github.com/juju/errors"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/constraints"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

type platformSuite struct{ fixture }

var _ = gc.Suite(&platformSuite{})

const (
	onJammy    = "{name: ubuntu, channel: '22.04', architectures: [amd64]}"
	onNoble    = "{name: ubuntu, channel: '24.04', architectures: [all]}"
	onNobleARM = "{name: ubuntu, channel: '24.04', architectures: [arm64]}"
)

func (s *platformSuite) built(c *gc.C, files charmtest.Files, bases string) string {
	return statetest.AddCharm(c, s.Model, files.With("manifest.yaml", "bases: ["+bases+"]")).URL
}

func (s *platformSuite) try(args state.DeployArgs) func() error {
	return func() error { return errorOf(s.Model.Deploy(s.ctx, args)) }
}

func (s *platformSuite) TestPlacement(c *gc.C) {
	to := []string{statetest.AddMachine(c, s.Model)}
	jammy, arm, both := s.built(c, dbCharm(), onJammy), s.built(c, dbCharm(), onNobleARM), s.built(c, dbCharm(), onJammy+","+onNoble)
	s.refused(c, state.ErrIncompatible, `.*"db" is for ubuntu@22.04 on amd64, and machine 0 runs ubuntu@24.04 on amd64\n.*or deploy it with --force.`,
		s.try(state.DeployArgs{CharmURL: jammy, NumUnits: 1, Placement: to}))
	s.refused(c, state.ErrIncompatible, `.*is for ubuntu@24.04 on arm64, and machine 0 runs ubuntu@24.04 on amd64\n.*`,
		s.try(state.DeployArgs{CharmURL: arm, NumUnits: 1, Placement: to}))
	s.refused(c, state.ErrIncompatible, `.*has the base ubuntu@22.04, and machine 0 runs ubuntu@24.04 on amd64\n.*`,
		s.try(state.DeployArgs{CharmURL: both, Base: "ubuntu@22.04", NumUnits: 1, Placement: to}))
	s.refused(c, state.ErrIncompatible, `.*on amd64, and the constraints ask for ubuntu@22.04 on s390x\n.*`,
		s.try(state.DeployArgs{CharmURL: jammy, Constraints: constraints.Value{Arch: new("s390x")}}))

	ok(c, s.try(state.DeployArgs{Name: "a", CharmURL: both, NumUnits: 1, Placement: to})())
	c.Check(s.overview(c).Applications[0].Base, gc.Equals, "ubuntu@24.04")
	ok(c, s.try(state.DeployArgs{Name: "amd", CharmURL: jammy})())
	s.refused(c, state.ErrIncompatible, `.*the constraints ask for ubuntu@22.04 on arm64\n.*`,
		func() error {
			return s.Model.SetApplicationConstraints(s.ctx, "amd", constraints.Value{Arch: new("arm64")})
		})
	ok(c, s.try(state.DeployArgs{Name: "b", CharmURL: jammy, Force: true})())
	must(s.Model.AddUnits(s.ctx, "b", 1, to))(c)
}

func (s *platformSuite) TestAnImageOfAnotherBaseIsReported(c *gc.C) {
	url := s.built(c, dbCharm(), onJammy)
	units := must(s.Model.Deploy(s.ctx, state.DeployArgs{CharmURL: url, NumUnits: 1}))(c)
	ok(c, s.Model.AssignUnits(s.ctx, units))
	c.Check(s.overview(c).Machines[0].BaseProblem, gc.Equals, "")

	instance := statetest.Instance("0")
	instance.Base = "debian@12"
	ok(c, s.Model.SetInstance(s.ctx, "0", instance))
	c.Check(s.overview(c).Machines[0].BaseProblem, gc.Matches, "db/0 is for ubuntu@22.04 on amd64, and machine 0 runs debian@12 on amd64; .*")

	ok(c, s.Model.Refresh(s.ctx, "db", state.RefreshArgs{CharmURL: url, Force: true}))
	c.Check(s.overview(c).Machines[0].BaseProblem, gc.Equals, "")
}

func (s *platformSuite) TestCloudWithOnePlatform(c *gc.C) {
	s.reopen(c, func(args *state.InitializeArgs) {
		args.Controller.Cloud.Attributes = map[string]string{cloud.BaseAttribute: "ubuntu@24.04", cloud.ArchAttribute: "amd64"}
	})
	for _, bases := range []string{onJammy, onNobleARM} {
		s.refused(c, state.ErrIncompatible, `.*, and the cloud "local" runs ubuntu@24.04 on amd64\n.*`,
			s.try(state.DeployArgs{CharmURL: s.built(c, dbCharm(), bases)}))
	}
	ok(c, s.try(state.DeployArgs{CharmURL: s.built(c, dbCharm(), onJammy+","+onNoble)})())
	c.Check(s.overview(c).Applications[0].Base, gc.Equals, "ubuntu@24.04")
}

func (s *platformSuite) TestSubordinate(c *gc.C) {
	statetest.Deploy(c, s.Model, dbCharm(), 1)
	jammy := s.built(c, logsCharm(), onJammy)
	ok(c, s.try(state.DeployArgs{CharmURL: jammy})())
	s.refused(c, state.ErrIncompatible, `.*"logs" is for ubuntu@22.04 on amd64, and machine 0 runs ubuntu@24.04 on amd64\n.*`,
		func() error { return errorOf(s.Model.AddRelation(s.ctx, "db", "logs")) })
	ok(c, s.try(state.DeployArgs{Name: "forced", CharmURL: jammy, Force: true})())
	must(s.Model.AddRelation(s.ctx, "db", "forced"))(c)

	s.deploy(c, charmtest.New("cache"), state.DeployArgs{Base: "ubuntu@22.04"})
	must(s.Model.AddRelation(s.ctx, "cache", "logs"))(c)
	s.refused(c, state.ErrIncompatible, `.*its subordinate "logs" cannot follow: .*`,
		func() error { return errorOf(s.Model.AddUnits(s.ctx, "cache", 1, []string{"0"})) })
}

func (s *platformSuite) TestForceWaivesAssumptionsOnly(c *gc.C) {
	future := statetest.AddCharm(c, s.Model, charmtest.New("future", "assumes: [juju >= 4]")).URL
	s.refused(c, errors.NotSupported, ".*assumes juju >= 4.0.0, and this model offers .*--force.*", s.try(state.DeployArgs{CharmURL: future}))
	ok(c, s.try(state.DeployArgs{CharmURL: future, Force: true})())
	pod := statetest.AddCharm(c, s.Model, charmtest.New("pod", "containers: {app: {resource: image}}")).URL
	s.refused(c, errors.NotSupported, ".*is for Kubernetes.*", s.try(state.DeployArgs{CharmURL: pod, Force: true}))
}
