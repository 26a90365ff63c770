package state_test

import (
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
)

type forceSuite struct{ fixture }

var _ = gc.Suite(&forceSuite{})

// TestForceNeedsNobody builds a model at random, and then has every agent and
// provisioner fall silent. Each forced removal must end in its time with the
// cleaner alone, and no instance or used storage may be forgotten before its
// provisioner has said that it is gone.
func (s *forceSuite) TestForceNeedsNobody(c *gc.C) {
	const seeds, steps, removals = 8, 90, 10
	s.reopen(c, func(args *state.InitializeArgs) { args.Controller.Cloud.Type = "lxd" })
	pristine := s.dump(c, "")
	seen := make(map[string]bool)
	for seed := range uint64(seeds) {
		c.Logf("seed %d", seed)
		s.Model = s.State.Model(must(s.State.AddModel(s.ctx, state.ModelArgs{Name: "random", Owner: "admin"}))(c).UUID)
		w := &world{fixture: &s.fixture, rand: rand.New(rand.NewPCG(seed, 1)), lives: make(map[string]life.Value)}
		w.grow(c, steps)
		kinds := []string{"relation", "storage", "unit"}
		for range removals - len(kinds) {
			kinds = append(kinds, pick(w, []string{"unit", "application", "relation", "machine", "storage"}))
		}
		for _, kind := range kinds {
			before := w.overview(c)
			how := pick(w, []state.Removal{forced, inMinute})
			how.Storage = state.DestroyStorage
			remains, err := w.force(c, kind, how)
			if err != nil {
				continue
			}
			seen[kind] = true
			w.outwait(c, how)
			c.Assert(remains(), jc.IsFalse, gc.Commentf("a %s remains", kind))
			w.checkAccountedFor(c, before, seen)
		}

		// The provisioners come back.
		for _, machine := range statetest.Read(c, w.Model, state.ModelView.LeftoverMachines) {
			ok(c, w.Model.EnsureMachineDead(w.ctx, machine.ID))
			ok(c, w.Model.MarkMachineForRemoval(w.ctx, machine.ID))
		}
		w.provisionStorage(c)
		w.view(c, func(v state.ModelView) { c.Assert(len(v.LeftoverMachines())+len(v.LeftoverStorage()), gc.Equals, 0) })

		how := state.Removal{Force: true, MaxWait: time.Minute, Storage: state.DestroyStorage}
		ok(c, w.Model.Destroy(w.ctx, how))
		w.outwait(c, how)
		ok(c, w.Model.MarkDead(w.ctx))
		ok(c, w.Model.Remove(w.ctx))
		s.clock.Advance(state.TombstoneLifetime + time.Second)
		ok(c, s.State.ResumeJobs(s.ctx))
		c.Assert(s.dump(c, ""), jc.DeepEquals, pristine)
	}
	for _, kind := range []string{"unit", "application", "relation", "machine", "storage", "leftover machine", "leftover storage"} {
		c.Check(seen[kind], jc.IsTrue, gc.Commentf("no %s", kind))
	}
}

// grow takes random steps, none of them forced, in a model with storage, containers and pauses.
func (w *world) grow(c *gc.C, steps int) {
	statetest.AddCharm(c, w.Model, charmtest.New("node", "provides: {up: link}", "requires: {down: link}", "peers: {ring: ring}",
		"storage: {data: {type: filesystem, multiple: {range: 0+}}}"))
	statetest.AddCharm(c, w.Model, logsCharm())
	w.gentle = true
	var weighted []operation
	for _, op := range append(w.operations(), []operation{
		{"add container", 3, func() error {
			return errorOf(w.Model.AddUnits(w.ctx, w.application(), 1, []string{"lxd:" + w.machine()}))
		}},
		{"add storage", 10, func() error {
			return errorOf(w.Model.AddStorage(w.ctx, w.unit(), "data", state.StorageDirective{Pool: pick(w, []string{"lxd", "rootfs"})}))
		}},
		{"provision storage", 6, func() error { w.provisionStorage(c); return nil }},
		{"relate", 8, func() error { return errorOf(w.Model.AddRelation(w.ctx, w.application()+":up", w.application())) }},
		{"pause", 2, func() error { return w.Model.PauseHooks(w.ctx, "admin", w.unit()) }},
		{"transfer", 2, func() error {
			return errorOf(w.Model.TransferLeadership(w.ctx, w.application(), "", func(string) bool { return true }))
		}},
	}...) {
		weighted = append(weighted, slices.Repeat([]operation{op}, op.weight)...)
	}
	for range steps {
		if pick(w, weighted).run() == nil {
			w.observe(c)
		}
	}
}

func (w *world) provisionStorage(c *gc.C) {
	for range 2 {
		for machine, tasks := range statetest.Read(c, w.Model, func(v state.ModelView) map[string][]agentapi.StorageTask {
			tasks := map[string][]agentapi.StorageTask{"": v.VolumeTasks()}
			for _, machine := range v.Machines() {
				tasks[machine.ID] = v.MachineStorageTasks(machine.ID)
			}
			return tasks
		}) {
			for _, task := range tasks {
				ok(c, w.Model.ReportStorage(w.ctx, machine, agentapi.StorageReport{Attachment: task.Attachment, Goal: task.Goal, Placed: agentapi.Placed{Path: "/here"}}))
			}
		}
	}
}

// force begins one removal, and returns a check of whether its subject is still there.
func (w *world) force(c *gc.C, kind string, how state.Removal) (remains func() bool, _ error) {
	holds := func(id string) func(state.Storage) bool { return func(s state.Storage) bool { return s.ID == id } }
	switch kind {
	case "unit":
		name := w.unit()
		doomed := statetest.Read(c, w.Model, func(v state.ModelView) []state.Storage { return v.UnitStorage(name) })
		return func() bool {
			left := w.overview(c).Storage
			return w.unitLife(c, name) != gone || slices.ContainsFunc(doomed, func(s state.Storage) bool { return slices.ContainsFunc(left, holds(s.ID)) })
		}, w.Model.DestroyUnit(w.ctx, name, how)
	case "application":
		name := w.application()
		return func() bool { return w.applicationLife(c, name) != gone }, errorOf(w.Model.DestroyApplication(w.ctx, name, how))
	case "relation":
		relations := slices.DeleteFunc(w.overview(c).Relations, func(r state.RelationOverview) bool { return r.IsPeer() })
		id := pick(w, relations).ID
		return func() bool { return w.relationLife(c, id) != gone }, w.Model.DestroyRelation(w.ctx, id, how)
	case "machine":
		id := w.machine()
		return func() bool { return w.machineLife(c, id) != gone }, errorOf(w.Model.DestroyMachine(w.ctx, id, how))
	}
	id := pick(w, w.overview(c).Storage).ID
	return func() bool { return slices.ContainsFunc(w.overview(c).Storage, holds(id)) }, w.Model.RemoveStorage(w.ctx, id, true, how)
}

// outwait runs the cleaner whenever it is due, for the longest that a forced removal may take.
func (w *world) outwait(c *gc.C, how state.Removal) {
	left := how.MaxWait + 2*state.DefaultMaxWait + state.CloudWait
	for wait := w.clean(c); wait > 0 && wait <= left; wait = w.clean(c) {
		w.audit(c)
		w.clock.Advance(wait)
		left -= wait
	}
	w.observe(c)
}

// checkAccountedFor checks that the removal left no machine half removed, and
// that whatever left the model and may exist is a leftover, or went with a machine.
func (w *world) checkAccountedFor(c *gc.C, before state.Overview, seen map[string]bool) {
	w.view(c, func(v state.ModelView) {
		exists := func(id string) bool { return errorOf(v.Machine(id)) == nil }
		for _, was := range before.Machines {
			if now, err := v.Machine(was.ID); err == nil {
				c.Assert(now.Life == life.Alive || was.Life != life.Alive, jc.IsTrue, gc.Commentf("machine %s is stuck", was.ID))
			} else if was.Provisioned() && !was.MarkedForRemoval && (was.Host() == "" || exists(was.Host())) {
				seen["leftover machine"] = true
				c.Assert(slices.ContainsFunc(v.LeftoverMachines(), func(m state.Machine) bool { return m.ID == was.ID }), jc.IsTrue)
			}
		}
		for _, was := range before.Storage {
			if was.Used && errorOf(v.Storage(was.ID)) != nil && (was.IsVolume() || exists(was.Machine)) {
				seen["leftover storage"] = true
				c.Assert(slices.ContainsFunc(v.LeftoverStorage(), func(s state.Storage) bool { return s.ID == was.ID }), jc.IsTrue)
			}
		}
	})
}
