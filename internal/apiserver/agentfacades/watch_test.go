package agentfacades_test

import (
	"context"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/agents/agenttest"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/names"
)

func (s *uniterSuite) setLogging(c *gc.C, levels string) {
	c.Assert(s.server.Model.UpdateConfig(s.ctx, map[string]any{"logging-config": levels}, nil), jc.ErrorIsNil)
}

func (s *uniterSuite) TestWatchMissesNothingBetweenCallsAndLeavesNothingBehind(c *gc.C) {
	watchers := func() int { return s.server.Store.Figures().Watchers }
	conn := s.server.Agent(c, names.NewUnitTag("db/0"))
	watch := agentapi.NewAgent(conn).WatchLoggingConfig()
	first, err := watch(s.ctx, "")
	c.Assert(err, jc.ErrorIsNil)
	subscribed := watchers()

	s.setLogging(c, "<root>=DEBUG")
	second, err := watch(s.ctx, first.Token)
	c.Assert(err, jc.ErrorIsNil)
	c.Check(second.Value, gc.Equals, "<root>=DEBUG")

	// A caller that is behind the last answer is told again.
	for _, token := range []string{"", first.Token, "", first.Token} {
		again, err := watch(s.ctx, token)
		c.Assert(err, jc.ErrorIsNil)
		c.Check(again, gc.Equals, second)
	}
	// The server has a watcher of its own, which may have begun meanwhile.
	c.Check(watchers() <= subscribed+1, jc.IsTrue)
	c.Assert(conn.Close(), jc.ErrorIsNil)
	agenttest.Await(c, "the connection's watchers to go", func() bool { return watchers() <= 1 })
}

func (s *uniterSuite) TestSharedWatchesAnswerAsTheirOwnWould(c *gc.C) {
	conn := s.server.Agent(c, names.NewUnitTag("db/0"))
	shared := agentapi.Share(conn)
	values := func(caller agentapi.Caller) []any {
		return []any{
			current(c, s.ctx, agentapi.NewAgent(caller).WatchAPIAddresses()),
			current(c, s.ctx, agentapi.NewAgent(caller).WatchLoggingConfig()),
			current(c, s.ctx, agentapi.NewAgent(caller).WatchWantedVersion()),
			current(c, s.ctx, agentapi.NewHostKeeper(caller).WatchProxies()),
			current(c, s.ctx, agentapi.NewMigrator(caller).Watch()),
			current(c, s.ctx, agentapi.NewUniter(caller).WatchRetryStrategy()),
		}
	}
	c.Check(values(shared), jc.DeepEquals, values(conn))

	logging, retries := agentapi.NewAgent(shared).WatchLoggingConfig(), agentapi.NewUniter(shared).WatchRetryStrategy()
	levels, err := logging(s.ctx, "")
	c.Assert(err, jc.ErrorIsNil)
	strategy, err := retries(s.ctx, "")
	c.Assert(err, jc.ErrorIsNil)
	ended := make(chan error, 1)
	go func() {
		_, err := retries(s.ctx, strategy.Token)
		ended <- err
	}()
	s.setLogging(c, "<root>=DEBUG")
	levels, err = logging(s.ctx, levels.Token)
	c.Assert(err, jc.ErrorIsNil)
	c.Check(levels.Value, gc.Equals, "<root>=DEBUG")

	// One that gives up takes no other with it, and one that nothing concerned waits to the end.
	cancelled, cancel := context.WithCancel(s.ctx)
	cancel()
	_, err = logging(cancelled, levels.Token)
	c.Check(err, gc.Equals, context.Canceled)
	s.server.Stop(c)
	c.Check(errors.Is(<-ended, api.ErrBroken), jc.IsTrue)
	_, err = logging(s.ctx, "")
	c.Check(errors.Is(err, api.ErrBroken), jc.IsTrue)
}

func (s *uniterSuite) TestSharedWatchFailsAlone(c *gc.C) {
	shared := agentapi.Share(s.server.Agent(c, names.NewUnitTag("db/0")))
	c.Assert(s.server.Model.DestroyUnit(s.ctx, "db/0", state.Removal{}), jc.ErrorIsNil)
	c.Assert(s.server.Model.EnsureUnitDead(s.ctx, "db/0"), jc.ErrorIsNil)
	c.Assert(s.server.Model.RemoveUnit(s.ctx, "db/0"), jc.ErrorIsNil)
	_, err := agentapi.NewAgent(shared).WatchWantedVersion()(s.ctx, "")
	c.Check(errors.Is(err, errors.NotFound), jc.IsTrue)
	c.Check(current(c, s.ctx, agentapi.NewAgent(shared).WatchAPIAddresses()), jc.DeepEquals, []string{s.server.Addr})
}

func current[T any](c *gc.C, ctx context.Context, watch agentapi.Watch[T]) T {
	now, err := watch(ctx, "")
	c.Assert(err, jc.ErrorIsNil)
	return now.Value
}
