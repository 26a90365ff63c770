package allwatcher_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	"go.uber.org/goleak"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/apiserver/allwatcher"
	"github.com/grigri-dev/grigri/internal/apiserver/clientfacades"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/status"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func Test(t *testing.T) { gc.TestingT(t) }

type watcherSuite struct {
	*statetest.Fixture
	ctx    context.Context
	cancel context.CancelFunc
	hub    *allwatcher.Hub
	sets   []*allwatcher.Set
	// described counts the entities that have been read.
	described atomic.Int64
	revoked   atomic.Bool
}

var _ = gc.Suite(&watcherSuite{})

func (s *watcherSuite) SetUpTest(c *gc.C) {
	s.ctx, s.cancel = context.WithTimeout(context.Background(), 5*time.Minute)
	s.Fixture, s.sets = statetest.Open(c), nil
	s.revoked.Store(false)
	s.hub = s.newHub(1 << 20)
}

func (s *watcherSuite) TearDownTest(c *gc.C) {
	for _, set := range s.sets {
		set.Close()
	}
	c.Check(s.hub.Models(), gc.Equals, 0)
	c.Check(s.Store.Report()["watchers"], gc.Equals, 0)
	s.cancel()
	s.Close(c)
}

func (s *watcherSuite) newHub(pastBytes int) *allwatcher.Hub {
	services := &facade.Services{State: s.State}
	describe := clientfacades.Describer(services)
	hub := allwatcher.NewHub(allwatcher.Config{State: s.State, PastBytes: pastBytes,
		Describe: func(v state.ModelView, id params.EntityID) []allwatcher.Sight {
			s.described.Add(1)
			return describe(v, id)
		},
	})
	services.Presence = facade.NewPresence(hub.AgentChanged)
	return hub
}

// client keeps the model as its deltas tell it.
type client struct {
	ctx   context.Context
	set   *allwatcher.Set
	id    string
	model map[params.EntityID]params.EntityInfo
}

// watch returns a client that has had its first deltas.
func (s *watcherSuite) watch(c *gc.C, hub *allwatcher.Hub) *client {
	set := hub.NewSet()
	s.sets = append(s.sets, set)
	id, err := set.Start(func(v state.View) ([]string, error) {
		if s.revoked.Load() {
			return nil, facade.ErrPermission
		}
		if _, err := v.In(statetest.ModelUUID); err != nil {
			return nil, err
		}
		return []string{statetest.ModelUUID}, nil
	})
	c.Assert(err, jc.ErrorIsNil)
	w := &client{ctx: s.ctx, set: set, id: id, model: map[params.EntityID]params.EntityInfo{}}
	w.next(c)
	return w
}

func (w *client) read() ([]params.Delta, error) {
	batch, err := w.set.Next(w.ctx, w.id)
	if err != nil {
		return nil, err
	}
	data, err := json.Marshal(batch)
	if err != nil {
		return nil, err
	}
	var results params.AllWatcherNextResults
	err = json.Unmarshal(data, &results)
	for _, delta := range results.Deltas {
		if w.model[delta.Entity.EntityID()] = delta.Entity; delta.Removed {
			delete(w.model, delta.Entity.EntityID())
		}
	}
	return results.Deltas, err
}

func (w *client) next(c *gc.C) []params.Delta {
	deltas, err := w.read()
	c.Assert(err, jc.ErrorIsNil)
	return deltas
}

func (s *watcherSuite) deploy(c *gc.C, name string, n int) []string {
	url := statetest.AddCharm(c, s.Model, charmtest.New(name)).URL
	units, err := s.Model.Deploy(s.ctx, state.DeployArgs{CharmURL: url, NumUnits: n})
	c.Assert(err, jc.ErrorIsNil)
	return units
}

func (s *watcherSuite) say(c *gc.C, unit string, n int) {
	info := status.Info{Status: status.Active, Message: fmt.Sprint(n)}
	c.Assert(s.Model.UpdateUnit(s.ctx, unit, agentapi.UnitUpdate{Workload: &info}), jc.ErrorIsNil)
}

// remove removes a unit that has no machine, which takes one step.
func (s *watcherSuite) remove(c *gc.C, unit string) {
	c.Assert(s.Model.DestroyUnit(s.ctx, unit, state.Removal{}), jc.ErrorIsNil)
}

func (s *watcherSuite) TestAChangeIsReadOnceHoweverManyWatchOrExist(c *gc.C) {
	s.deploy(c, "web", 100)
	var clients []*client
	for range 5 {
		clients = append(clients, s.watch(c, s.hub))
	}
	c.Check(s.hub.Models(), gc.Equals, 1)
	s.described.Store(0)
	s.say(c, "web/7", 1)
	for _, w := range clients {
		c.Check(w.next(c), gc.HasLen, 1)
	}
	c.Check(s.described.Load(), gc.Equals, int64(1))
}

func (s *watcherSuite) TestAClientThatDoesNotReadGetsOneDeltaForEachEntity(c *gc.C) {
	s.deploy(c, "web", 2)
	slow, quick := s.watch(c, s.hub), s.watch(c, s.hub)
	for n := range 20 {
		s.say(c, "web/1", n)
		c.Check(quick.next(c), gc.HasLen, 1)
	}
	// It need not hear of what came and went.
	for _, unit := range s.deploy(c, "db", 2) {
		quick.next(c)
		s.remove(c, unit)
	}
	quick.next(c)
	c.Check(slow.next(c), gc.HasLen, len([]string{"charm db", "application db", "unit web/1"}))
	c.Check(slow.model, jc.DeepEquals, quick.model)
}

func (s *watcherSuite) TestAClientThatMissesForgottenRemovalsIsStoppedAlone(c *gc.C) {
	s.hub = s.newHub(2 << 10)
	units := s.deploy(c, "web", 10)
	slow, quick := s.watch(c, s.hub), s.watch(c, s.hub)
	for _, unit := range units {
		s.remove(c, unit)
		c.Check(quick.next(c)[0].Removed, jc.IsTrue)
	}
	_, err := slow.read()
	c.Check(err, gc.ErrorMatches, "watcher was stopped: it was not read for so long .*")
	c.Check(s.watch(c, s.hub).model, jc.DeepEquals, quick.model)
}

func (s *watcherSuite) TestHeldDeltasFollowTheRelease(c *gc.C) {
	s.deploy(c, "web", 1)
	held, other := s.watch(c, s.hub), s.watch(c, s.hub)
	release := held.set.Hold()
	var released atomic.Bool
	inOrder := make(chan bool)
	go func() {
		deltas, _ := held.read()
		inOrder <- released.Load() && len(deltas) == 1
	}()
	s.remove(c, "web/0")
	other.next(c)
	released.Store(true)
	release()
	c.Check(<-inOrder, jc.IsTrue)
}

func (s *watcherSuite) TestLosingAccessTellsNothingNewAndFreesThePicture(c *gc.C) {
	w := s.watch(c, s.hub)
	before := slices.Collect(maps.Values(w.model))
	s.revoked.Store(true)
	c.Assert(s.Model.UpdateConfig(s.ctx, map[string]any{"colour": "red"}, nil), jc.ErrorIsNil)
	s.deploy(c, "web", 1)
	c.Check(w.next(c), jc.DeepEquals, []params.Delta{{Removed: true, Entity: before[0]}})
	_, err := w.read()
	c.Check(err, gc.ErrorMatches, "watcher was stopped: permission denied")
	c.Check(s.hub.Models(), gc.Equals, 0)
}

func (s *watcherSuite) TestTheModelsRemovalIsTheLastDelta(c *gc.C) {
	w := s.watch(c, s.hub)
	c.Assert(s.Model.Destroy(s.ctx, state.Removal{}), jc.ErrorIsNil)
	_, err := s.Model.RunCleanups(s.ctx)
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(s.Model.MarkDead(s.ctx), jc.ErrorIsNil)
	c.Assert(s.Model.Remove(s.ctx), jc.ErrorIsNil)
	w.next(c)
	c.Check(w.model, gc.HasLen, 0)
	_, err = w.read()
	c.Check(errors.Is(err, allwatcher.ErrStopped), jc.IsTrue)
}

func (s *watcherSuite) TestDeltasAddUpToAFreshPictureWhateverTheTiming(c *gc.C) {
	units := s.deploy(c, "web", 30)
	w := s.watch(c, s.hub)
	last := params.EntityID{Kind: params.KindApplication, ModelUUID: statetest.ModelUUID, ID: "last"}
	ended := make(chan error)
	go func() {
		var err error
		for err == nil && w.model[last] == nil {
			_, err = w.read()
		}
		ended <- err
	}()
	random := rand.New(rand.NewPCG(1, 2))
	for n, unit := range units {
		s.say(c, units[n+random.IntN(len(units)-n)], n)
		if random.IntN(3) == 0 {
			s.remove(c, unit)
		} else {
			statetest.StartUnits(c, s.Model, unit)
		}
	}
	s.deploy(c, "last", 0)
	c.Assert(<-ended, jc.ErrorIsNil)
	c.Check(w.model, jc.DeepEquals, s.watch(c, s.newHub(0)).model)
}

func (s *watcherSuite) BenchmarkOneChangeAmongTenThousandUnits(c *gc.C) {
	c.StopTimer()
	s.deploy(c, "web", 10000)
	w := s.watch(c, s.hub)
	c.StartTimer()
	for n := range c.N {
		s.say(c, "web/7", n)
		w.next(c)
	}
}
