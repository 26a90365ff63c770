package state_test

import (
	"fmt"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

func (s *refreshSuite) TestStorage(c *gc.C) {
	type asked = map[string]state.StorageDirective
	instances := func() (all []string) {
		for _, storage := range s.overview(c).Storage {
			all = append(all, fmt.Sprintf("%s %s %d", storage.Unit, storage.ID, storage.Size))
		}
		return all
	}
	first := charmtest.New("web", "storage: {data: {type: filesystem, multiple: {range: 1-3}}}")
	statetest.Deploy(c, s.Model, first, 1)

	// A directive for a store that exists is for new units, and a later refresh keeps it.
	s.refresh(c, first, state.RefreshArgs{Storage: asked{"data": {Size: 2048}}})
	s.refresh(c, first, state.RefreshArgs{Storage: asked{"data": {Count: 2}}})
	must(s.Model.AddUnits(s.ctx, "web", 1, nil))(c)
	c.Check(instances(), jc.DeepEquals, []string{"web/0 data/0 1024", "web/1 data/1 2048", "web/1 data/2 2048"})

	second := charmtest.New("web", `storage:
  data: {type: filesystem, multiple: {range: 2-3}}
  logs: {type: filesystem}
  spare: {type: filesystem, multiple: {range: 0-1}}`)
	try := func(args state.RefreshArgs) func() error {
		args.CharmURL = statetest.AddCharm(c, s.Model, second).URL
		return func() error { return s.Model.Refresh(s.ctx, "web", args) }
	}
	s.refused(c, errors.NotFound, `.*no store called "typo".*`, try(state.RefreshArgs{Storage: asked{"typo": {}}}))
	s.refused(c, errors.NotValid, `.*needs at least 2 of store "data".*`, try(state.RefreshArgs{Storage: asked{"data": {Count: 1}}}))
	s.refused(c, errors.NotSupported, ".*\nLeave out --rolling.", try(state.RefreshArgs{Rolling: true}))

	ok(c, try(state.RefreshArgs{Storage: asked{"logs": {Size: 512}}})())
	c.Check(instances(), jc.DeepEquals, []string{
		"web/0 data/0 1024", "web/1 data/1 2048", "web/1 data/2 2048", "web/0 data/3 2048", "web/0 logs/4 512", "web/1 logs/5 512",
	})
	s.refused(c, errors.NotValid, `.*lacks the storage "logs".*\n.*`, func() error { return errorOf(s.Model.Rollback(s.ctx, "web", false)) })
}
