package state_test

import (
	"strconv"
	"strings"
	"time"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/status"
)

type hookSuite struct{ fixture }

var _ = gc.Suite(&hookSuite{})

func (s *hookSuite) SetUpTest(c *gc.C) {
	s.fixture.SetUpTest(c)
	s.related(c)
}

// write returns the commit of a hook of web/0 that set one key for db.
func (s *hookSuite) write(sequence int64, key, value string) func() error {
	return s.commit(sequence, agentapi.RelationChange{ID: dbID, Unit: map[string]string{key: value}})
}

func (s *hookSuite) commit(sequence int64, changes ...agentapi.RelationChange) func() error {
	return func() error {
		return s.Model.CommitHook(s.ctx, "web/0", agentapi.Commit{Sequence: sequence, Relations: changes})
	}
}

func (s *hookSuite) databag(c *gc.C, owner string) agentapi.Settings {
	return statetest.Read(c, s.Model, func(v state.ModelView) agentapi.Settings { return must(v.Databag("db/0", dbID, owner))(c) })
}

func (s *hookSuite) reconcile(c *gc.C, sequence int64) agentapi.Reconciled {
	return must(s.Model.Reconcile(s.ctx, "web/0", sequence))(c)
}

func (s *hookSuite) TestSnapshot(c *gc.C) {
	snapshot := s.snapshot(c, "web/1")
	c.Check(snapshot.Life, gc.Equals, life.Alive)
	c.Check(snapshot.ModelName, gc.Equals, "default")
	c.Check(snapshot.PrivateAddress, gc.Equals, "127.0.0.2")
	c.Check(snapshot.Charm.URL, gc.Equals, "local:web-0")
	c.Check(snapshot.UpdateStatusInterval, gc.Equals, 5*time.Minute)
	c.Check(snapshot.Relations, jc.DeepEquals, []agentapi.RelationSnapshot{
		{ID: ringID, Life: life.Alive, Endpoint: "ring", Peer: true, RemoteApplication: "web", Members: map[string]int64{"web/0": 1}},
		{ID: dbID, Life: life.Alive, Endpoint: "db", RemoteApplication: "db", Members: map[string]int64{"db/0": 1}},
	})
}

func (s *hookSuite) TestSnapshotSleepsThroughWhatCausesNoHook(c *gc.C) {
	seen := make(chan agentapi.UnitSnapshot, 100)
	done := make(chan error)
	go func() {
		done <- s.State.Watch(s.ctx, func(v state.View) (bool, error) {
			model, err := v.In(statetest.ModelUUID)
			if err != nil {
				return false, err
			}
			snapshot, err := model.UnitSnapshot("web/0")
			seen <- snapshot
			return snapshot.Trust, err
		})
	}()
	<-seen
	for _, unit := range []string{"web/0", "web/1", "db/0"} {
		ok(c, s.Model.UpdateUnit(s.ctx, unit, agentapi.UnitUpdate{Agent: &status.Info{Status: status.Executing}}))
		ok(c, s.Model.CommitHook(s.ctx, unit, agentapi.Commit{Sequence: 1, RefreshAddresses: true}))
	}
	ok(c, s.write(2, "for", "db")())
	ok(c, s.Model.SetMachineStatus(s.ctx, "0", status.Info{Status: status.Started}))
	statetest.Deploy(c, s.Model, charmtest.New("other"), 1)
	s.lead(c, "web/1")

	ok(c, s.Model.UpdateApplicationConfig(s.ctx, "web", state.ConfigChange{Trust: new(true)}))
	ok(c, <-done)
	c.Check(len(seen), gc.Equals, 1)
}

func (s *hookSuite) TestVersionRisesOnlyWithAChange(c *gc.C) {
	for i, test := range []struct {
		value   string
		version int64
	}{{"a", 2}, {"a", 2}, {"b", 3}, {"", 4}, {"", 4}} {
		ok(c, s.write(int64(i+1), "key", test.value)())
		bag := s.databag(c, "web/0")
		value, present := bag.Values["key"]
		c.Check(value, gc.Equals, test.value)
		c.Check(present, gc.Equals, test.value != "")
		c.Check(bag.Version, gc.Equals, test.version)
		c.Check(s.snapshot(c, "db/0").Relations[0].Members["web/0"], gc.Equals, test.version)
	}
}

func (s *hookSuite) TestCommitAppliesOnce(c *gc.C) {
	s.refused(c, errors.NotValid, ".*start at 1", s.write(0, "key", "zero"))
	ok(c, s.write(2, "key", "first")())
	s.unchanged(c, func() {
		ok(c, s.write(2, "key", "again")())
		c.Check(s.reconcile(c, 2), jc.DeepEquals, agentapi.Reconciled{Committed: true, Sequence: 2, Relations: []int{ringID, dbID}})
		c.Check(s.reconcile(c, 0).Committed, jc.IsFalse)
	})
	s.refused(c, state.ErrStaleCommit, "cannot commit hook run 1: .*", s.write(1, "key", "older"))
}

func (s *hookSuite) TestAbandonedRunNeverCommits(c *gc.C) {
	ok(c, s.write(1, "key", "first")())
	for range 2 {
		c.Check(s.reconcile(c, 2), jc.DeepEquals, agentapi.Reconciled{Sequence: 2, Relations: []int{ringID, dbID}})
		s.refused(c, state.ErrStaleCommit, ".*", s.write(2, "key", "late"))
	}
	s.unchanged(c, func() { ok(c, s.write(1, "key", "first")()) })
	ok(c, s.write(3, "key", "rerun")())
	s.refused(c, state.ErrStaleCommit, ".*", s.write(2, "key", "late"))
}

func (s *hookSuite) TestRacingCommitAndReconcileAgree(c *gc.C) {
	for sequence := int64(1); sequence <= 30; sequence++ {
		value := strconv.FormatInt(sequence, 10)
		outcome := make(chan error)
		go func() { outcome <- s.write(sequence, "key", value)() }()
		committed := s.reconcile(c, sequence).Committed
		c.Assert(<-outcome == nil, gc.Equals, committed)
		c.Assert(s.databag(c, "web/0").Values["key"] == value, gc.Equals, committed)
	}
}

func (s *hookSuite) TestCommitIsAllOrNothing(c *gc.C) {
	values := map[string]string{"key": "value"}
	both := s.commit(1, agentapi.RelationChange{ID: ringID, Unit: values}, agentapi.RelationChange{ID: dbID, Application: values})
	s.refused(c, state.ErrNotLeader, ".*cannot write relation settings: this unit is not the leader", both)
	s.refused(c, errors.QuotaLimitExceeded, ".*a databag may hold at most 4.0 MiB", s.write(1, "key", strings.Repeat("x", 4<<20)))
	s.refused(c, errors.NotFound, ".*relation not found", func() error {
		return s.Model.CommitHook(s.ctx, "db/0", agentapi.Commit{Sequence: 1, Relations: []agentapi.RelationChange{{ID: ringID, Unit: values}}})
	})

	s.lead(c, "web/0")
	ok(c, both())
	c.Check(s.databag(c, "web"), jc.DeepEquals, agentapi.Settings{Values: values, Version: 1})
	c.Check(s.snapshot(c, "db/0").Relations[0].ApplicationVersion, gc.Equals, int64(1))
}

func (s *hookSuite) TestRefreshAddresses(c *gc.C) {
	instance := statetest.Instance("0")
	instance.Addresses[0].Value = "2001:db8::1"
	ok(c, s.Model.SetInstance(s.ctx, "0", instance))
	ok(c, s.Model.CommitHook(s.ctx, "web/0", agentapi.Commit{
		Sequence: 1, RefreshAddresses: true,
		Relations: []agentapi.RelationChange{{ID: dbID, Unit: map[string]string{"ingress-address": "proxy"}}},
	}))
	c.Check(s.databag(c, "web/0").Values, jc.DeepEquals,
		map[string]string{"private-address": "2001:db8::1", "ingress-address": "proxy", "egress-subnets": "2001:db8::1/128"})
}

func (s *hookSuite) TestLeaderSettings(c *gc.C) {
	merge := func(values map[string]string) func() error {
		return func() error { return s.Model.MergeLeaderSettings(s.ctx, "web/0", values) }
	}
	s.lead(c, "web/0")
	ok(c, merge(map[string]string{"a": "1", "b": "2"})())
	ok(c, merge(map[string]string{"a": ""})())
	s.unchanged(c, func() { ok(c, merge(map[string]string{"b": "2"})()) })
	s.view(c, func(v state.ModelView) {
		c.Check(v.LeaderSettings("web"), jc.DeepEquals, agentapi.Settings{Values: map[string]string{"b": "2"}, Version: 2})
	})
	c.Check(s.snapshot(c, "web/1").LeaderSettingsVersion, gc.Equals, int64(2))

	ok(c, s.Model.Leadership("web/0").Release(s.ctx))
	s.refused(c, state.ErrNotLeader, "cannot write settings: this unit is not the leader", merge(map[string]string{"b": "3"}))
}

func (s *hookSuite) BenchmarkCommit(c *gc.C) {
	for i := range c.N {
		ok(c, s.write(int64(i+1), "key", strconv.Itoa(i))())
	}
}

// A change to an application costs this for each of its units.
func (s *hookSuite) BenchmarkWatchedSnapshot(c *gc.C) {
	units := s.deploy(c, dbCharm(), state.DeployArgs{Name: "many", NumUnits: 1000})
	subscriptions := make([]state.Subscription, len(units))
	for i := range subscriptions {
		subscriptions[i] = s.State.Subscribe(nil)
	}
	c.ResetTimer()
	for n := range c.N {
		ok(c, subscriptions[n%len(units)].Read(s.ctx, func(v state.View) error {
			model, err := v.In(statetest.ModelUUID)
			if err == nil {
				_, err = model.UnitSnapshot(units[n%len(units)])
			}
			return err
		}))
	}
}
