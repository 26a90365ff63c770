package resolver_test

import (
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/uniter/hook"
	"github.com/grigri-dev/grigri/internal/uniter/resolver"
)

type restoreSuite struct{}

var _ = gc.Suite(restoreSuite{})

func (restoreSuite) TestARewoundUnitHearsEverythingAgainButInstall(c *gc.C) {
	kept, joinedSince, madeSince := hook.Relation{ID: 1, Endpoint: "kept"}, hook.Relation{ID: 2, Endpoint: "joined"}, hook.Relation{ID: 3, Endpoint: "made"}
	local := resolver.Local{
		CharmURL: "web", Installed: true, Started: true, ConfigHash: "same", Leader: true, ResolvedSerial: 4,
		Relations: map[int]*resolver.LocalRelation{},
		Pending:   &resolver.Pending{Hook: hook.Hook{Kind: hook.RelationChanged, Relation: joinedSince, RemoteUnit: "db/0"}},
	}
	remote := resolver.Remote{CharmURL: "web", ConfigHash: "same", Leader: true, Relations: map[int]resolver.RemoteRelation{}}
	for _, relation := range []hook.Relation{kept, joinedSince, madeSince} {
		local.Relations[relation.ID] = &resolver.LocalRelation{Relation: relation, Created: true, Members: map[string]int64{"db/0": 5}}
		remote.Relations[relation.ID] = resolver.RemoteRelation{Relation: relation, Alive: true, Members: map[string]int64{"db/0": 5}}
	}
	delete(remote.Relations, madeSince.ID)

	local.Rewound(remote, []int{kept.ID})
	c.Check(local.ResolvedSerial, gc.Equals, int64(0))
	var heard []string
	for op := resolver.Next(local, remote); op.Action != resolver.Wait && len(heard) < 20; op = resolver.Next(local, remote) {
		if op.Action != resolver.RunHook {
			local.Apply(op, remote)
			continue
		}
		heard = append(heard, op.Hook.Name())
		local.Begin(op.Hook)
		local.Done()
	}
	c.Check(heard, jc.DeepEquals, []string{
		"config-changed", "joined-relation-created", "leader-elected", "kept-relation-changed",
		"joined-relation-joined", "joined-relation-changed", "made-relation-departed", "made-relation-broken",
	})
}
