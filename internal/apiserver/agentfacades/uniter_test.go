package agentfacades_test

import (
	"context"
	"time"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/apiserver/apiservertest"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/names"
)

// uniterSuite drives the typed clients against a real server, with web/0 and
// web/1 related to db/0. The rules themselves are tested in package state.
type uniterSuite struct {
	ctx      context.Context
	cancel   context.CancelFunc
	server   *apiservertest.Server
	relation int
}

var _ = gc.Suite(&uniterSuite{})

func (s *uniterSuite) SetUpTest(c *gc.C) {
	s.ctx, s.cancel = context.WithTimeout(context.Background(), 3*time.Minute)
	s.server = apiservertest.Start(c)
	s.server.Deploy(c, charmtest.New("web", "requires: {db: sql}"), 2)
	s.server.Deploy(c, charmtest.New("db", "provides: {server: sql}"), 1)
	relation, err := s.server.Model.AddRelation(s.ctx, "web", "db")
	c.Assert(err, jc.ErrorIsNil)
	s.relation = relation.ID
}

func (s *uniterSuite) TearDownTest(c *gc.C) {
	s.cancel()
	s.server.Close(c)
}

func (s *uniterSuite) connect(c *gc.C, unit string) (agentapi.Uniter, agentapi.Lease) {
	conn := s.server.Agent(c, names.NewUnitTag(unit))
	return agentapi.NewUniter(conn), agentapi.NewLeadership(conn)
}

func (s *uniterSuite) claim(c *gc.C, lease agentapi.Lease) bool {
	granted, err := lease.Claim(s.ctx, state.MaxLease)
	c.Assert(err, jc.ErrorIsNil)
	return granted
}

func (s *uniterSuite) TestCommitReachesTheOtherEnd(c *gc.C) {
	web, _ := s.connect(c, "web/0")
	db, _ := s.connect(c, "db/0")
	before, err := web.Watch()(s.ctx, "")
	c.Assert(err, jc.ErrorIsNil)
	c.Check(before.Value.Relations[0].Members, gc.HasLen, 0)

	entered, err := db.EnterRelation(s.ctx, s.relation)
	c.Assert(err, jc.ErrorIsNil)
	c.Check(entered, jc.IsTrue)
	change := agentapi.RelationChange{ID: s.relation, Unit: map[string]string{"port": "5432"}}
	c.Assert(db.Commit(s.ctx, agentapi.Commit{Sequence: 1, Relations: []agentapi.RelationChange{change}}), jc.ErrorIsNil)

	after, err := web.Watch()(s.ctx, before.Token)
	c.Assert(err, jc.ErrorIsNil)
	bag, err := web.Databag(s.ctx, s.relation, "db/0")
	c.Assert(err, jc.ErrorIsNil)
	c.Check(bag.Values["port"], gc.Equals, "5432")
	c.Check(after.Value.Relations[0].Members, jc.DeepEquals, map[string]int64{"db/0": bag.Version})

	c.Assert(db.LeaveRelation(s.ctx, s.relation), jc.ErrorIsNil)
	reconciled, err := db.Reconcile(s.ctx, 1)
	c.Assert(err, jc.ErrorIsNil)
	c.Check(reconciled, jc.DeepEquals, agentapi.Reconciled{Committed: true, Sequence: 1})
}

func (s *uniterSuite) TestOnlyTheLeaderActsForTheApplication(c *gc.C) {
	leader, lease := s.connect(c, "web/0")
	follower, contender := s.connect(c, "web/1")
	c.Assert(s.claim(c, lease), jc.IsTrue)
	c.Assert(s.claim(c, contender), jc.IsFalse)

	values := map[string]string{"key": "value"}
	active := &status.Info{Status: status.Active}
	_, statusErr := follower.ApplicationStatus(s.ctx)
	for _, err := range []error{
		statusErr, follower.MergeLeaderSettings(s.ctx, values), follower.Update(s.ctx, agentapi.UnitUpdate{Application: active}),
	} {
		c.Check(params.ErrCode(err), gc.Equals, params.CodeNotLeader)
	}
	_, err := follower.Databag(s.ctx, s.relation, "web")
	c.Check(errors.Is(err, errors.Unauthorized), jc.IsTrue)

	c.Assert(leader.MergeLeaderSettings(s.ctx, values), jc.ErrorIsNil)
	settings, err := follower.LeaderSettings(s.ctx)
	c.Assert(err, jc.ErrorIsNil)
	c.Check(settings, jc.DeepEquals, agentapi.Settings{Values: values, Version: 1})

	c.Assert(follower.Update(s.ctx, agentapi.UnitUpdate{Workload: active}), jc.ErrorIsNil)
	own, err := follower.WorkloadStatus(s.ctx)
	c.Assert(err, jc.ErrorIsNil)
	c.Check(own.Status, gc.Equals, status.Active)
	all, err := leader.ApplicationStatus(s.ctx)
	c.Assert(err, jc.ErrorIsNil)
	c.Check(all.Units["web/1"], jc.DeepEquals, own)
}

func (s *uniterSuite) TestDeadLeaderHandsOver(c *gc.C) {
	leader, lease := s.connect(c, "web/0")
	_, contender := s.connect(c, "web/1")
	c.Assert(s.claim(c, lease), jc.IsTrue)
	vacant := make(chan error, 1)
	go func() { vacant <- contender.WaitVacant(s.ctx) }()

	c.Assert(s.server.Model.DestroyUnit(s.ctx, "web/0", state.Removal{}), jc.ErrorIsNil)
	c.Assert(leader.EnsureDead(s.ctx), jc.ErrorIsNil)
	c.Assert(<-vacant, jc.ErrorIsNil)
	_, err := lease.Claim(s.ctx, time.Minute)
	c.Check(params.ErrCode(err), gc.Equals, params.CodeDead)
	c.Check(s.claim(c, contender), jc.IsTrue)

	snapshot, err := leader.Watch()(s.ctx, "")
	c.Assert(err, jc.ErrorIsNil)
	c.Check(snapshot.Value.Life, gc.Equals, life.Dead)
}

func (s *uniterSuite) TestRetryStrategyFollowsModelConfig(c *gc.C) {
	web, _ := s.connect(c, "web/0")
	strategy, err := web.WatchRetryStrategy()(s.ctx, "")
	c.Assert(err, jc.ErrorIsNil)
	c.Check(strategy.Value, gc.Equals, agentapi.RetryStrategy{Enabled: true, Min: 5 * time.Second, Max: 5 * time.Minute})

	c.Assert(s.server.Model.UpdateConfig(s.ctx, map[string]any{config.AutomaticallyRetryHooksKey: false}, nil), jc.ErrorIsNil)
	strategy, err = web.WatchRetryStrategy()(s.ctx, strategy.Token)
	c.Assert(err, jc.ErrorIsNil)
	c.Check(strategy.Value.Enabled, jc.IsFalse)
}

func (s *uniterSuite) TestSingularFencesOneModel(c *gc.C) {
	lease := agentapi.NewSingular(s.server.Open(c, s.server.ControllerAgentInfo(statetest.ModelUUID)))
	responsibleFor := func(modelUUID string) bool {
		err := s.server.State.Model(modelUUID).Fenced("machine-0").SetProblem(s.ctx, "")
		c.Assert(err == nil || errors.Is(err, state.ErrNotResponsible), jc.IsTrue, gc.Commentf("%v", err))
		return err == nil
	}
	c.Assert(s.claim(c, lease), jc.IsTrue)
	c.Check(responsibleFor(statetest.ModelUUID), jc.IsTrue)
	c.Check(responsibleFor(statetest.ControllerModelUUID), jc.IsFalse)

	// The model's own machine 0 has the same tag as the controller's.
	namesake := agentapi.NewSingular(s.server.Agent(c, names.NewMachineTag("0")))
	c.Check(errors.Is(namesake.Release(s.ctx), errors.Unauthorized), jc.IsTrue)

	c.Assert(lease.Release(s.ctx), jc.ErrorIsNil)
	c.Check(responsibleFor(statetest.ModelUUID), jc.IsFalse)
}
