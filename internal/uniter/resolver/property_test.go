package resolver_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/uniter/hook"
	"github.com/grigri-dev/grigri/internal/uniter/resolver"
)

type propertySuite struct{}

var _ = gc.Suite(propertySuite{})

// Whatever changes, fails or crashes, the charm hears a story that keeps Juju's
// ordering guarantees and ends with the model as it is.
func (propertySuite) TestGuaranteesHoldUnderRandomChangesAndFaults(c *gc.C) {
	seen := map[hook.Kind]bool{}
	for seed := range uint64(300) {
		w := &world{
			c: c, seed: seed, rand: rand.New(rand.NewPCG(seed, 0)),
			remote: resolver.Remote{Unit: "web/0", CharmURL: "local:web-0", ConfigHash: "0", Relations: map[int]resolver.RemoteRelation{}},
			heard:  map[hook.Kind]bool{}, views: map[int]*view{}, attached: map[string]bool{}, secrets: map[string]bool{},
		}
		for range 200 {
			switch n := w.rand.IntN(24); {
			case n < 8:
				w.change()
			case n == 8 && seed%2 == 0:
				w.counter++
				w.changeCharmOrStorage()
			case n == 9 && seed%3 == 0:
				w.counter++
				w.changeSecrets()
			case n == 10:
				w.enqueueTask()
			default:
				w.step(true)
			}
		}
		w.settle()
		w.checkConverged()
		w.remote.Dying = true
		w.settle()
		w.checkConverged()
		maps.Copy(seen, w.heard)
	}
	c.Check(seen, gc.HasLen, 20)
}

// world is a model, a unit, and an independent record of what its charm has heard.
type world struct {
	c       *gc.C
	seed    uint64
	rand    *rand.Rand
	remote  resolver.Remote
	local   resolver.Local
	counter int64
	dead    bool

	story          []string
	heard          map[hook.Kind]bool
	last           hook.Kind
	config         string
	leaderSettings int64
	views          map[int]*view
	attached       map[string]bool
	secrets        map[string]bool
	upgradeOwed    bool
	tasks          int
}

type view struct {
	broken, peer bool
	owed         string
	members      map[string]int64
	application  int64
}

func (w *world) require(ok bool, rule string) {
	if !ok {
		w.c.Fatalf("seed %d: %s\nhooks: %q", w.seed, rule, w.story)
	}
}

func (w *world) change() {
	w.counter++
	switch n := w.rand.IntN(100); {
	case n < 1:
		w.remote.Dying = true
	case n < 4:
		w.local.Rebooted = w.local.Started
	case n < 10:
		w.remote.ConfigHash = strconv.FormatInt(w.counter, 10)
	case n < 16:
		w.remote.Leader = !w.remote.Leader
	case n < 22:
		w.remote.LeaderSettingsVersion = w.counter
	case n < 26:
		w.remote.UpdateStatusDue = true
	case n < 40:
		w.remote.RetryDue = true
	case n < 50:
		w.remote.Resolved.Serial, w.remote.Resolved.Retry = w.counter, n%2 == 0
	case n < 58 || len(w.remote.Relations) == 0:
		id := int(w.counter)
		relation := hook.Relation{ID: id, Endpoint: "r" + strconv.Itoa(id), Peer: w.rand.IntN(4) == 0}
		w.remote.Relations[id] = resolver.RemoteRelation{
			Relation: relation, Alive: true, Implicit: !relation.Peer && id%5 == 0, Members: map[string]int64{},
		}
	default:
		w.changeRelation()
	}
}

func (w *world) changeRelation() {
	ids := slices.Sorted(maps.Keys(w.remote.Relations))
	relation := w.remote.Relations[ids[w.rand.IntN(len(ids))]]
	unit := fmt.Sprintf("other/%d", w.rand.IntN(3))
	switch n := w.rand.IntN(20); {
	case n < 1 && !relation.Peer:
		delete(w.remote.Relations, relation.ID)
		return
	case n < 3 && !relation.Peer:
		relation.Alive = false
	case n < 6:
		relation.ApplicationVersion = w.counter
	case n < 10:
		delete(relation.Members, unit)
	default:
		relation.Members[unit] = w.counter
	}
	w.remote.Relations[relation.ID] = relation
}

// step performs one operation, and reports whether there was one.
func (w *world) step(faults bool) bool {
	if w.dead {
		return false
	}
	if w.rand.IntN(10) == 0 {
		w.restart()
	}
	op := resolver.Next(w.local, w.remote)
	w.require(op == resolver.Next(w.local, w.remote), "Next is deterministic")
	w.checkTaskNotPassedOver(op)

	switch op.Action {
	case resolver.Wait, resolver.AwaitStorage:
		return false
	case resolver.UnpackCharm:
		w.unpack(op)
	case resolver.RunTask:
		w.runTask()
	case resolver.ReleaseStorage:
		w.release(op.Storage)
	case resolver.Die:
		w.require(w.remote.Dying, "only a dying unit dies")
		w.dead = true
	case resolver.RunHook:
		w.runHook(op.Hook, faults)
	case resolver.SkipHook:
		w.hear(op.Hook)
		fallthrough
	default:
		succeed(&w.local, op, w.remote)
	}
	return true
}

// restart checks that Next is pure, and that nothing it depends on is lost in saving.
func (w *world) restart() {
	before := w.encode()
	op := resolver.Next(w.local, w.remote)
	w.require(before == w.encode(), "Next changes nothing")
	saved, err := json.Marshal(w.local)
	w.c.Assert(err, jc.ErrorIsNil)
	w.local = resolver.Local{}
	w.c.Assert(json.Unmarshal(saved, &w.local), jc.ErrorIsNil)
	w.require(op == resolver.Next(w.local, w.remote), "a restart resumes with the same operation")
}

func (w *world) encode() string {
	data, err := json.Marshal([]any{w.local, w.remote})
	w.c.Assert(err, jc.ErrorIsNil)
	return string(data)
}

func (w *world) runHook(h hook.Hook, faults bool) {
	if pending := w.local.Pending; pending != nil {
		w.require(h.String() == pending.Hook.String(), "an unfinished hook blocks every other")
		w.require(!pending.Failed || w.remote.RetryDue, "a failed hook waits for its retry")
	}
	if h.Kind == hook.LeaderElected || h.Kind == hook.LeaderSettingsChanged {
		w.require(w.remote.Leader == (h.Kind == hook.LeaderElected), "leadership hooks fit the role")
		w.require(!w.remote.Dying, "a dying unit gets no leadership hooks")
	}
	w.checkStorageBefore(h)
	if h.IsSecret() {
		w.checkSecretBefore(h)
	}
	w.remote.RetryDue, w.remote.UpdateStatusDue = false, false
	w.local.Begin(h)
	switch n := w.rand.IntN(30); {
	case faults && n == 0:
		w.local.Fail("exit status 1")
	case faults && n < 4:
		// The agent died in mid-hook.
	default:
		w.hear(h)
		w.local.Done()
	}
}

// hear checks a committed hook against those before it.
func (w *world) hear(h hook.Hook) {
	w.story = append(w.story, h.String())
	if h.Kind != hook.StorageAttached && h.Kind != hook.StorageDetaching {
		w.require((h.Kind == hook.Install) != w.heard[hook.Install], "install comes first but for storage, and once")
	}
	w.require(!w.heard[hook.Remove], "remove comes last")
	w.require(!w.heard[hook.Stop] || h.Kind == hook.Remove, "only remove follows stop")
	if !w.heard[hook.Start] && h.Kind != hook.UpgradeCharm && (w.last != hook.UpgradeCharm || !w.remote.Dying) {
		w.require((h.Kind == hook.Start) == (w.last == hook.ConfigChanged), "start directly follows the first config-changed")
	}
	switch h.Kind {
	case hook.ConfigChanged:
		w.require(h.ConfigHash != w.config, "config-changed has a cause")
		w.config = h.ConfigHash
	case hook.LeaderSettingsChanged:
		w.leaderSettings = h.Version
	case hook.Stop, hook.UpdateStatus, hook.RelationJoined, hook.RelationChanged:
		w.require(w.heard[hook.Start], "it needs start")
	}
	if h.Kind == hook.Stop || h.Kind == hook.Remove {
		for _, v := range w.views {
			w.require(len(v.members) == 0 && v.broken != v.peer, "relations end before the unit stops")
		}
	}
	w.hearCharmOrStorage(h)
	if h.IsSecret() {
		w.secrets[h.Secret.URI] = true
	}
	if h.IsRelation() {
		w.hearRelation(h)
	}
	w.heard[h.Kind], w.last = true, h.Kind
}

func (w *world) hearRelation(h hook.Hook) {
	w.require(!w.remote.Relations[h.Relation.ID].Implicit, "the provider of juju-info hears nothing of it")
	v := w.views[h.Relation.ID]
	w.require((v == nil) == (h.Kind == hook.RelationCreated), "created comes first, and once")
	if v == nil {
		w.views[h.Relation.ID] = &view{peer: h.Relation.Peer, members: map[string]int64{}}
		return
	}
	w.require(!v.broken, "broken comes last")
	if _, exists := w.remote.Relations[h.Relation.ID]; exists && v.owed != "" {
		w.require(h.Kind == hook.RelationChanged && h.RemoteUnit == v.owed, "changed follows joined")
	}
	v.owed = ""
	_, member := v.members[h.RemoteUnit]
	switch {
	case h.Kind == hook.RelationJoined:
		w.require(!member, "a unit joins once")
		v.members[h.RemoteUnit], v.owed = 0, h.RemoteUnit
	case h.Kind == hook.RelationBroken:
		w.require(len(v.members) == 0 && !v.peer, "broken follows every departure, and never among peers")
		v.broken = true
	case h.Kind == hook.RelationDeparted:
		w.require(member, "only a member departs")
		delete(v.members, h.RemoteUnit)
	case h.RemoteUnit == "":
		w.require(h.Version != v.application, "an application's changed has a cause")
		v.application = h.Version
	default:
		w.require(member, "only a member changes")
		v.members[h.RemoteUnit] = h.Version
	}
}

func (w *world) settle() {
	w.remote.RetryDue = true
	for i := range w.remote.Storage {
		w.remote.Storage[i].Ready = true
	}
	for steps := 0; w.step(false); steps++ {
		w.require(steps < 1000, "the unit settles")
	}
}

func (w *world) checkConverged() {
	w.require(w.dead == w.remote.Dying, "a dying unit dies")
	if w.dead {
		w.require(w.heard[hook.Stop] == w.heard[hook.Start] && w.heard[hook.Remove] == w.heard[hook.Install], "teardown mirrors setup")
		return
	}
	w.checkCharmAndStorageConverged()
	w.require(w.tasks == 0, "every action has run")
	w.require(len(w.owedSecretEvents()) == 0, "the charm has heard of every secret event")
	w.require(w.config == w.remote.ConfigHash, "the charm knows the configuration")
	w.require(w.local.Leader == w.remote.Leader, "the charm knows its role")
	w.require(w.remote.Leader || w.leaderSettings == w.remote.LeaderSettingsVersion, "a follower knows the leader's settings")
	for id, v := range w.views {
		w.require(v.broken != w.remote.Relations[id].Alive, "a relation that ended is broken")
	}
	for id, relation := range w.remote.Relations {
		v := w.views[id]
		if relation.Alive && relation.Implicit {
			w.require(w.local.Relations[id] != nil, "the unit enters juju-info")
		} else if relation.Alive {
			w.require(v != nil && maps.Equal(v.members, relation.Members) && v.application == relation.ApplicationVersion, "the charm knows every databag")
		} else {
			w.require(w.local.Relations[id] == nil, "the unit leaves a relation that ended")
		}
	}
}
