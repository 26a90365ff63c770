package state_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/names"
)

type propertySuite struct{ fixture }

var _ = gc.Suite(&propertySuite{})

// TestRandomOperations has operators and workers act in any order, sensible or
// not. After each step the records must be consistent, no life may have gone
// backwards, and a refusal must have changed nothing. Destroying the model must
// then leave the store as it was before the model was made.
func (s *propertySuite) TestRandomOperations(c *gc.C) {
	const seeds, steps = 8, 250
	pristine := s.dump(c, "")
	succeeded := make(map[string]bool)
	var all []operation
	subordinates := 0
	for seed := range uint64(seeds) {
		c.Logf("seed %d", seed)
		s.Model = s.State.Model(must(s.State.AddModel(s.ctx, state.ModelArgs{Name: "random", Owner: "admin"}))(c).UUID)
		w := &world{fixture: &s.fixture, rand: rand.New(rand.NewPCG(seed, 0)), lives: make(map[string]life.Value)}
		statetest.AddCharm(c, s.Model, charmtest.New("node", "provides: {up: link}", "requires: {down: link}", "peers: {ring: ring}"))
		statetest.AddCharm(c, s.Model, logsCharm())
		all = w.operations()
		var weighted []operation
		for _, op := range all {
			weighted = append(weighted, slices.Repeat([]operation{op}, op.weight)...)
		}
		// Most steps change nothing, and the same records need no second audit.
		var before map[string]string
		settle := func() (changed bool) {
			after := s.dump(c, "")
			if changed = !maps.Equal(after, before); changed {
				before = after
				w.observe(c)
			}
			return changed
		}
		settle()
		for step := range steps {
			if step == steps*9/10 {
				ok(c, s.Model.Destroy(s.ctx, w.removal()))
				settle()
			}
			op := pick(w, weighted)
			if err := op.run(); settle() {
				c.Assert(err, jc.ErrorIsNil, gc.Commentf("step %d changed records", step))
				succeeded[op.name] = true
			}
		}
		w.windDown(c)
		subordinates += w.mostSubordinates
		s.clock.Advance(state.TombstoneLifetime + time.Second)
		ok(c, s.State.ResumeJobs(s.ctx))
		c.Assert(s.dump(c, ""), jc.DeepEquals, pristine)
	}
	c.Check(subordinates, jc.GreaterThan, seeds/2)
	for _, op := range all {
		c.Check(succeeded[op.name], jc.IsTrue, gc.Commentf("%q never had an effect", op.name))
	}
}

// world is one model under random operations, with its entities as last observed.
type world struct {
	*fixture
	rand     *rand.Rand
	sequence int64
	lives    map[string]life.Value
	// gentle keeps its operations from forcing anything.
	gentle bool

	units, machines []string
	relations       []int
	// mostSubordinates is how many there have been at once.
	mostSubordinates int
}

type operation struct {
	name   string
	weight int
	run    func() error
}

func pick[T any](w *world, from []T) (choice T) {
	if len(from) > 0 {
		choice = from[w.rand.IntN(len(from))]
	}
	return choice
}

func (w *world) application() string { return pick(w, []string{"a", "b", "c"}) }
func (w *world) unit() string        { return pick(w, w.units) }
func (w *world) machine() string     { return pick(w, w.machines) }
func (w *world) relation() int       { return pick(w, w.relations) }
func (w *world) placement() []string { return []string{pick(w, []string{"", w.machine()})} }
func (w *world) removal() state.Removal {
	if w.gentle {
		return gently
	}
	return pick(w, []state.Removal{gently, gently, forced, inMinute})
}

func (w *world) values() map[string]string {
	return map[string]string{pick(w, []string{"x", "y"}): pick(w, []string{"", "1", "2"})}
}

func (w *world) operations() []operation {
	m, ctx := w.Model, w.ctx
	return []operation{
		{"deploy", 4, func() error {
			return errorOf(m.Deploy(ctx, state.DeployArgs{Name: w.application(), CharmURL: "local:node-0", NumUnits: 2, Placement: w.placement()}))
		}},
		{"attach", 3, func() error {
			subordinate := pick(w, []string{"s", "t"})
			if _, err := m.Deploy(ctx, state.DeployArgs{Name: subordinate, CharmURL: "local:logs-0"}); err == nil {
				return nil
			}
			return errorOf(m.AddRelation(ctx, subordinate+":host", pick(w, []string{w.application(), w.application(), "s"})))
		}},
		{"destroy subordinate", 1, func() error {
			return errorOf(m.DestroyApplication(ctx, pick(w, []string{"t", "none"}), w.removal()))
		}},
		{"add unit", 2, func() error { return errorOf(m.AddUnits(ctx, w.application(), 1, w.placement())) }},
		{"add machine", 1, func() error { return errorOf(m.AddMachine(ctx, state.MachineArgs{})) }},
		{"relate", 4, func() error { return errorOf(m.AddRelation(ctx, w.application()+":up", w.application())) }},
		{"destroy unit", 2, func() error { return m.DestroyUnit(ctx, w.unit(), w.removal()) }},
		{"destroy application", 1, func() error { return errorOf(m.DestroyApplication(ctx, w.application(), w.removal())) }},
		{"destroy machine", 1, func() error { return errorOf(m.DestroyMachine(ctx, w.machine(), w.removal())) }},
		{"destroy relation", 2, func() error { return m.DestroyRelation(ctx, w.relation(), w.removal()) }},

		{"assign", 4, func() error { return m.AssignUnits(ctx, w.units) }},
		{"set credentials", 2, func() error {
			return m.SetMachineCredentials(ctx, w.machine(), statetest.AgentPassword, statetest.Nonce)
		}},
		{"set instance", 2, func() error { return m.SetInstance(ctx, w.machine(), statetest.Instance("0")) }},
		{"enter", 16, w.startAndEnter},
		{"leave", 2, func() error { return m.LeaveRelation(ctx, w.unit(), w.relation()) }},
		{"commit", 6, func() error {
			w.sequence++
			change := agentapi.RelationChange{ID: w.relation(), Unit: w.values(), Application: pick(w, []map[string]string{nil, w.values()})}
			stored := agentapi.StateChanges{"x": pick(w, []*string{nil, new("1")})}
			return m.CommitHook(ctx, w.unit(), agentapi.Commit{Sequence: w.sequence, Relations: []agentapi.RelationChange{change}, State: stored})
		}},
		{"lead", 3, func() error {
			unit := w.unit()
			if _, err := m.Leadership(unit).Claim(ctx, state.MaxLease); err != nil {
				return err
			}
			return m.MergeLeaderSettings(ctx, unit, w.values())
		}},
		{"set status", 2, func() error {
			return m.UpdateUnit(ctx, w.unit(), agentapi.UnitUpdate{Application: &status.Info{Status: status.Active}})
		}},
		{"unit dead", 4, func() error { return m.EnsureUnitDead(ctx, w.unit()) }},
		{"remove unit", 4, func() error { return m.RemoveUnit(ctx, w.unit()) }},
		{"machine dead", 2, func() error { return m.EnsureMachineDead(ctx, w.machine()) }},
		{"mark machine", 2, func() error { return m.MarkMachineForRemoval(ctx, w.machine()) }},
		{"remove machine", 2, func() error { return m.RemoveMachine(ctx, w.machine()) }},
		{"clean", 4, func() error {
			w.clock.Advance(20 * time.Second)
			return errorOf(m.RunCleanups(ctx))
		}},
	}
}

// startAndEnter gives a unit an agent, since only an agent enters a relation.
func (w *world) startAndEnter() error {
	name := w.unit()
	snapshot, err := state.ReadModel(w.ctx, w.Model, func(v state.ModelView) (agentapi.UnitSnapshot, error) { return v.UnitSnapshot(name) })
	if err != nil {
		return err
	}
	if err := w.Model.SetPassword(w.ctx, names.NewUnitTag(name), statetest.AgentPassword); err != nil || len(snapshot.Relations) == 0 {
		return err
	}
	return errorOf(w.Model.EnterRelation(w.ctx, name, pick(w, snapshot.Relations).ID))
}

// observe audits the model and notes its entities.
func (w *world) observe(c *gc.C) {
	w.audit(c)
	order := []life.Value{"", life.Alive, life.Dying, life.Dead, gone}
	now := make(map[string]life.Value)
	for entity := range w.lives {
		now[entity] = gone
	}
	w.units, w.machines, w.relations = nil, nil, nil
	overview := w.overview(c)
	var subordinates []string
	for _, application := range overview.Applications {
		for _, unit := range application.Units {
			if now[unit.Name] = unit.Life; application.Subordinate {
				subordinates = append(subordinates, unit.Name)
			} else {
				w.units = append(w.units, unit.Name)
			}
		}
	}
	// This is the order in which they can finish.
	w.units = append(subordinates, w.units...)
	w.mostSubordinates = max(w.mostSubordinates, len(subordinates))
	for _, machine := range overview.Machines {
		w.machines, now["machine "+machine.ID] = append(w.machines, machine.ID), machine.Life
	}
	for _, relation := range overview.Relations {
		w.relations, now[fmt.Sprint("relation ", relation.ID)] = append(w.relations, relation.ID), relation.Life
	}
	for entity, current := range now {
		was := w.lives[entity]
		c.Assert(slices.Index(order, current) >= slices.Index(order, was), jc.IsTrue, gc.Commentf("%s went from %s to %s", entity, was, current))
	}
	w.lives = now
}

// windDown has each worker of the dying model do its part, once. No time
// passes, so no forced removal comes to the rescue.
func (w *world) windDown(c *gc.C) {
	w.clean(c)
	w.observe(c)
	for _, unit := range w.units {
		c.Assert(w.lives[unit], gc.Not(gc.Equals), life.Alive)
		w.finishUnit(c, unit)
	}
	for _, id := range w.machines {
		w.finishMachine(c, id)
	}
	w.observe(c)
	ok(c, w.Model.MarkDead(w.ctx))
	ok(c, w.Model.Remove(w.ctx))
}
