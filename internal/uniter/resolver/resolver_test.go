package resolver_test

import (
	"strings"
	"testing"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/uniter/hook"
	"github.com/grigri-dev/grigri/internal/uniter/resolver"
)

func Test(t *testing.T) { gc.TestingT(t) }

type resolverSuite struct {
	local  resolver.Local
	remote resolver.Remote
}

var _ = gc.Suite(&resolverSuite{})

func (s *resolverSuite) SetUpTest(*gc.C) {
	s.local = resolver.Local{}
	s.remote = resolver.Remote{Unit: "web/0", ConfigHash: "a", Leader: true, Relations: map[int]resolver.RemoteRelation{}}
}

func (s *resolverSuite) relate(id int, endpoint string, alive bool, applicationVersion int64, members map[string]int64) {
	s.remote.Relations[id] = resolver.RemoteRelation{
		Relation: hook.Relation{ID: id, Endpoint: endpoint, Peer: endpoint == "ring"},
		Alive:    alive, Members: members, ApplicationVersion: applicationVersion,
	}
}

// succeed carries out an operation as the uniter would, with no hook failing.
func succeed(local *resolver.Local, op resolver.Operation, remote resolver.Remote) {
	switch op.Action {
	case resolver.RunHook:
		local.Begin(op.Hook)
		local.Done()
	case resolver.UnpackCharm:
		local.CharmURL = "local:web-0"
	default:
		local.Apply(op, remote)
	}
}

// settle returns the hooks that run before there is nothing to do.
func (s *resolverSuite) settle(c *gc.C) []string {
	var ran []string
	for range 100 {
		op := resolver.Next(s.local, s.remote)
		switch op.Action {
		case resolver.Wait:
			return ran
		case resolver.Die:
			return append(ran, "dead")
		case resolver.RunHook:
			s.remote.UpdateStatusDue, s.remote.RetryDue = false, false
			ran = append(ran, strings.Replace(strings.TrimSuffix(op.Hook.String(), " hook"), " hook for", "", 1))
		}
		succeed(&s.local, op, s.remote)
	}
	c.Fatalf("still busy after %q", ran)
	return nil
}

func (s *resolverSuite) expect(c *gc.C, hooks ...string) {
	c.Assert(s.settle(c), jc.DeepEquals, hooks)
}

// fail runs up to the named hook, and fails it.
func (s *resolverSuite) fail(c *gc.C, name string) {
	for range 100 {
		op := resolver.Next(s.local, s.remote)
		if op.Action == resolver.RunHook && op.Hook.Name() == name {
			s.local.Begin(op.Hook)
			s.local.Fail("exit status 1")
			return
		}
		succeed(&s.local, op, s.remote)
	}
	c.Fatalf("%s never ran", name)
}

func (s *resolverSuite) TestSetupAndTeardown(c *gc.C) {
	s.relate(0, "ring", true, 0, map[string]int64{"web/1": 1})
	s.relate(1, "db", true, 3, map[string]int64{"db/2": 1, "db/10": 1})
	s.expect(c, "install", "ring-relation-created", "db-relation-created", "leader-elected", "config-changed", "start",
		"db-relation-changed",
		"db-relation-joined db/10", "db-relation-changed db/10", "db-relation-joined db/2", "db-relation-changed db/2",
		"ring-relation-joined web/1", "ring-relation-changed web/1")

	s.remote.Dying, s.remote.ConfigHash, s.remote.Leader = true, "b", false
	c.Check(resolver.Next(s.local, s.remote).Hook.DepartingUnit, gc.Equals, "web/0")
	s.expect(c, "db-relation-departed db/10", "db-relation-departed db/2", "db-relation-broken",
		"ring-relation-departed web/1", "stop", "remove", "dead")
}

func (s *resolverSuite) TestTeardownUndoesOnlyWhatWasDone(c *gc.C) {
	s.remote.Dying = true
	s.expect(c, "dead")
	s.local = resolver.Local{CharmURL: "local:web-0", Installed: true}
	s.expect(c, "remove", "dead")
}

func (s *resolverSuite) TestOrderWithinARelation(c *gc.C) {
	s.relate(1, "db", true, 0, map[string]int64{"db/0": 1, "db/1": 1})
	s.settle(c)
	s.relate(1, "db", true, 1, map[string]int64{"db/0": 2, "db/2": 1})
	c.Check(resolver.Next(s.local, s.remote).Hook.DepartingUnit, gc.Equals, "db/1")
	s.expect(c, "db-relation-departed db/1", "db-relation-changed", "db-relation-joined db/2", "db-relation-changed db/2", "db-relation-changed db/0")
}

func (s *resolverSuite) TestLeadership(c *gc.C) {
	s.remote.Leader = false
	s.expect(c, "install", "leader-settings-changed", "config-changed", "start")
	s.remote.LeaderSettingsVersion++
	s.expect(c, "leader-settings-changed")
	s.remote.Leader = true
	s.remote.LeaderSettingsVersion++
	s.expect(c, "leader-elected")
	s.remote.Leader = false
	s.expect(c, "leader-settings-changed")
}

func (s *resolverSuite) TestStartComesFirstAfterAReboot(c *gc.C) {
	s.settle(c)
	s.local.Rebooted, s.remote.ConfigHash = true, "b"
	s.expect(c, "start", "config-changed")
}

func (s *resolverSuite) TestUpdateStatusComesLast(c *gc.C) {
	s.remote.UpdateStatusDue = true
	s.expect(c, "install", "leader-elected", "config-changed", "start")
	s.remote.UpdateStatusDue = true
	s.expect(c, "update-status")
}

func (s *resolverSuite) TestFailureBlocksEverythingUntilRetried(c *gc.C) {
	s.fail(c, "config-changed")
	s.remote.Dying, s.remote.UpdateStatusDue = true, true
	s.expect(c)
	s.remote.RetryDue = true
	s.expect(c, "config-changed", "start", "stop", "remove", "dead")
}

func (s *resolverSuite) TestRetryAnnouncesWhatChangedMeanwhile(c *gc.C) {
	s.fail(c, "config-changed")
	s.remote.ConfigHash, s.remote.Resolved = "b", agentapi.Resolved{Serial: 1, Retry: true}
	s.expect(c, "config-changed", "start")
}

func (s *resolverSuite) TestSkipKeepsFollowUpsAndLaterChanges(c *gc.C) {
	s.fail(c, "config-changed")
	s.remote.ConfigHash, s.remote.Resolved = "b", agentapi.Resolved{Serial: 1}
	s.expect(c, "start", "config-changed")
}

func (s *resolverSuite) TestLateResolvedDoesNotClearTheNextFailure(c *gc.C) {
	s.remote.Resolved = agentapi.Resolved{Serial: 1}
	s.fail(c, "start")
	s.expect(c)
}

func (s *resolverSuite) TestLeaderElectedIsDroppedWithTheLeadership(c *gc.C) {
	s.fail(c, "leader-elected")
	s.remote.Leader, s.remote.RetryDue = false, true
	s.expect(c, "leader-settings-changed", "config-changed", "start")
}

func (s *resolverSuite) TestRelationRemovedByForceIsStillBroken(c *gc.C) {
	s.relate(1, "db", true, 0, map[string]int64{"db/0": 1})
	s.fail(c, "db-relation-changed")
	delete(s.remote.Relations, 1)
	s.remote.RetryDue = true
	s.expect(c, "db-relation-departed db/0", "db-relation-broken")
}
