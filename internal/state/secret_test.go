package state_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/juju/errors"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/secrets"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/store"
)

type secretSuite struct {
	fixture
	sequence int64
}

var _ = gc.Suite(&secretSuite{})

type secretChange = agentapi.SecretChange

func pin(value string) secrets.Update {
	return secrets.Update{Content: secrets.Content{"pin": []byte(value)}}
}

func labelledPin(label, value string) secrets.Update {
	update := pin(value)
	update.Label = &label
	return update
}

func (s *secretSuite) commit(unit string, changes ...secretChange) error {
	s.sequence++
	return s.Model.CommitHook(s.ctx, unit, agentapi.Commit{Sequence: s.sequence, Secrets: changes})
}

// add gives db/0 a secret, and grants it through its relation.
func (s *secretSuite) add(c *gc.C, first secrets.Update, targets ...string) string {
	change := secretChange{ID: secrets.NewID(), Create: true, Update: first}
	for _, target := range targets {
		change.Access = append(change.Access, agentapi.SecretAccessChange{Target: target, Relation: new(dbID)})
	}
	ok(c, s.commit("db/0", change))
	return change.ID
}

// get returns the pin, or the error's text.
func (s *secretSuite) get(unit string, args agentapi.ReadSecretArgs) string {
	value, err := s.Model.ReadSecret(s.ctx, unit, args)
	if err != nil {
		return err.Error()
	}
	return string(value.Content["pin"])
}

func (s *secretSuite) events(c *gc.C, unit string) string {
	var events []string
	for _, e := range s.snapshot(c, unit).Secrets {
		events = append(events, strings.TrimSpace(fmt.Sprintln(e.Kind, e.Revision, e.Label)))
	}
	return strings.Join(events, ", ")
}

func (s *secretSuite) stored(c *gc.C) (n int) {
	ok(c, s.Store.View(s.ctx, func(r store.Reader) error {
		n = len(store.BulkKeys(r, "model/"+s.Model.UUID()+"/secret"))
		return nil
	}))
	return n
}

func (s *secretSuite) TestReadersTrackARevision(c *gc.C) {
	s.related(c)
	id := s.add(c, labelledPin("mine", "one"), "web")
	c.Check(s.get("web/0", agentapi.ReadSecretArgs{ID: id, Label: "db"}), gc.Equals, "one")
	s.unchanged(c, func() { c.Check(s.get("web/0", agentapi.ReadSecretArgs{Label: "db"}), gc.Equals, "one") })
	c.Check(s.get("web/1", agentapi.ReadSecretArgs{Label: "db"}), gc.Equals, `consumer label "db" not found`)
	ok(c, s.commit("db/0", secretChange{ID: id, Update: pin("one")}))
	c.Check(s.events(c, "web/0"), gc.Equals, "")

	ok(c, s.commit("db/0", secretChange{ID: id, Update: pin("two")}))
	c.Check(s.events(c, "web/0"), gc.Equals, "secret-changed 0 db")
	c.Check(s.events(c, "web/1"), gc.Equals, "")
	c.Check(s.get("web/0", agentapi.ReadSecretArgs{ID: id, Peek: true}), gc.Equals, "two")
	c.Check(s.get("web/0", agentapi.ReadSecretArgs{ID: id}), gc.Equals, "one")
	c.Check(s.events(c, "db/0"), gc.Equals, "")
	c.Check(s.get("web/0", agentapi.ReadSecretArgs{ID: id, Refresh: true}), gc.Equals, "two")
	c.Check(s.events(c, "db/0"), gc.Equals, "secret-remove 1 mine")

	ok(c, s.commit("db/0", secretChange{ID: id, RemoveRevisions: []int{2}}))
	c.Check(s.get("web/0", agentapi.ReadSecretArgs{ID: id}), gc.Matches, "revision 2 of .* not found: .*--refresh.*")
	c.Check(s.get("web/0", agentapi.ReadSecretArgs{ID: id, Refresh: true}), gc.Equals, "one")
	ok(c, s.commit("db/0", secretChange{ID: id, RemoveRevisions: []int{1}}))
	c.Check(s.get("web/0", agentapi.ReadSecretArgs{ID: id}), gc.Equals, `secret "secret:`+id+`" not found`)
}

func (s *secretSuite) TestOnlyTheManagerChangesASecret(c *gc.C) {
	s.related(c)
	id := s.add(c, labelledPin("taken", "one"), "web/0")
	c.Check(s.get("web/1", agentapi.ReadSecretArgs{ID: id}), gc.Equals, "permission denied")
	s.refused(c, errors.Forbidden, ".*permission denied.*", func() error { return s.commit("web/0", secretChange{ID: id, Remove: true}) })
	s.refused(c, errors.Forbidden, ".*only its charm.*", func() error { return s.Model.GrantUserSecret(s.ctx, id, "web") })

	shared := secretChange{ID: secrets.NewID(), Create: true, ForApplication: true, Update: labelledPin("taken", "app")}
	s.refused(c, state.ErrNotLeader, ".*this unit is not the leader", func() error { return s.commit("web/0", shared) })
	s.lead(c, "web/0")
	ok(c, s.commit("web/0", shared))
	c.Check(s.get("web/1", agentapi.ReadSecretArgs{Label: "taken"}), gc.Equals, "app")
	s.refused(c, state.ErrNotLeader, ".*", func() error { return s.commit("web/1", secretChange{ID: shared.ID, Update: pin("x")}) })

	twin := secretChange{ID: secrets.NewID(), Create: true, Update: labelledPin("taken", "two")}
	s.refused(c, errors.AlreadyExists, `.*secret with label "taken" already exists`, func() error { return s.commit("db/0", twin) })
	ok(c, s.commit("db/0", twin, secretChange{ID: id, Remove: true}))
}

func (s *secretSuite) TestRotationAndExpiry(c *gc.C) {
	s.related(c)
	first := pin("one")
	first.Policy, first.Expires = "daily", s.clock.Now().Add(time.Hour)
	id := s.add(c, first)
	ok(c, s.commit("db/0", secretChange{ID: id, Update: pin("two")}))
	s.clock.Advance(25 * time.Hour)
	ok(c, s.commit("db/0", secretChange{ID: id, Rotating: true, Update: pin("two")}))
	c.Check(s.snapshot(c, "db/0").Secrets[0].Due, gc.Equals, s.clock.Now().Add(-time.Hour))
	ok(c, s.commit("db/0", secretChange{ID: id, Rotating: true, Update: pin("three"), RemoveRevisions: []int{1}}))
	c.Check(s.snapshot(c, "db/0").Secrets[0].Due, gc.Equals, s.clock.Now().Add(24*time.Hour))
	c.Check(s.events(c, "db/0"), gc.Equals, "secret-rotate 0, secret-expired 2, secret-remove 2")
}

func (s *secretSuite) TestGrantsAndSecretsEndWithWhatTheyDependOn(c *gc.C) {
	s.related(c)
	id := s.add(c, pin("Hunter2"), "web")
	c.Check(s.get("web/0", agentapi.ReadSecretArgs{ID: id, Label: "db"}), gc.Equals, "Hunter2")
	c.Check(fmt.Sprint(s.dump(c, "")), gc.Not(gc.Matches), "(?s).*(Hunter2|SHVudGVyMg).*")
	ok(c, s.Model.DestroyRelation(s.ctx, dbID, forced))
	s.clean(c)
	must(s.Model.AddRelation(s.ctx, "web", "db"))(c)
	c.Check(s.get("web/0", agentapi.ReadSecretArgs{ID: id}), gc.Equals, "permission denied")

	// The label of a secret that is out of reach is free again.
	user := must(s.Model.AddUserSecret(s.ctx, labelledPin("login", "user")))(c)
	ok(c, s.Model.GrantUserSecret(s.ctx, "login", "web"))
	c.Check(s.get("web/0", agentapi.ReadSecretArgs{ID: user, Label: "db"}), gc.Equals, "user")

	s.lead(c, "web/0")
	ok(c, s.commit("web/0", secretChange{ID: secrets.NewID(), Create: true, ForApplication: true, Update: labelledPin("app", "app")}))
	must(s.Model.DestroyApplication(s.ctx, "web", gently))(c)
	s.finishUnit(c, "web/0")
	s.finishUnit(c, "web/1")
	// A namesake gets nothing, even before the cleaner has run.
	heir := statetest.Deploy(c, s.Model, webCharm(), 1)[0]
	c.Check(s.get(heir, agentapi.ReadSecretArgs{ID: user}), gc.Equals, "permission denied")
	c.Check(s.get(heir, agentapi.ReadSecretArgs{Label: "app"}), gc.Matches, ".* not found")
	s.audit(c)
	ok(c, s.Model.DestroyUnit(s.ctx, "db/0", forced))
	s.clean(c)
	c.Check(s.stored(c), gc.Equals, 1)

	ok(c, s.Model.Destroy(s.ctx, forced))
	s.clean(c)
	for _, machine := range statetest.Read(c, s.Model, state.ModelView.Machines) {
		s.finishMachine(c, machine.ID)
	}
	ok(c, s.Model.MarkDead(s.ctx))
	ok(c, s.Model.Remove(s.ctx))
	c.Check(s.stored(c), gc.Equals, 0)
}

func (s *secretSuite) TestAutoPruneKeepsWhatIsTracked(c *gc.C) {
	s.related(c)
	id := must(s.Model.AddUserSecret(s.ctx, labelledPin("login", "one")))(c)
	ok(c, s.Model.GrantUserSecret(s.ctx, "login", "web"))
	c.Check(s.get("web/0", agentapi.ReadSecretArgs{ID: id}), gc.Equals, "one")
	ok(c, s.Model.UpdateUserSecret(s.ctx, id, pin("two"), nil))
	ok(c, s.Model.UpdateUserSecret(s.ctx, id, pin("three"), new(true)))
	s.clean(c)
	c.Check(s.stored(c), gc.Equals, 2)
	c.Check(s.get("web/0", agentapi.ReadSecretArgs{ID: id, Refresh: true}), gc.Equals, "three")
	s.clean(c)
	c.Check(s.stored(c), gc.Equals, 1)
}

func (s *secretSuite) TestBudget(c *gc.C) {
	s.related(c)
	id := s.add(c, pin("one"))
	charge := func(bytes int) {
		ok(c, s.Store.Update(s.ctx, func(tx *store.Tx) error {
			key := "model/" + s.Model.UUID() + "/secret-usage"
			used, _ := store.Get[int](tx, key)
			tx.Put(key, used+bytes)
			return nil
		}))
	}
	charge(state.SecretBudget - 2000)
	defer charge(2000 - state.SecretBudget)
	const full = ".*the secrets of a model may take at most 64 MiB.*"
	s.refused(c, errors.QuotaLimitExceeded, full, func() error { return errorOf(s.Model.AddUserSecret(s.ctx, pin("two"))) })
	s.refused(c, errors.QuotaLimitExceeded, full, func() error { return s.commit("db/0", secretChange{ID: id, Update: pin("two")}) })
	ok(c, s.commit("db/0", secretChange{ID: id, Update: pin("two"), RemoveRevisions: []int{1}}))
}

func (s *secretSuite) TestRandomChangesOrphanNothing(c *gc.C) {
	s.related(c)
	s.lead(c, "web/0")
	random := rand.New(rand.NewPCG(1, 2))
	units, ids := []string{"web/0", "web/1", "db/0"}, []string{must(s.Model.AddUserSecret(s.ctx, pin("user")))(c)}
	owners := map[string]string{}
	for step := range 150 {
		unit, id := units[random.IntN(len(units))], ids[random.IntN(len(ids))]
		access := agentapi.SecretAccessChange{Target: []string{"web", "web/1", "db"}[random.IntN(3)], Relation: new(random.IntN(2)), Revoke: random.IntN(4) == 0}
		// Many of these are refused, which must leave the records in order too.
		switch random.IntN(8) {
		case 0:
			id = secrets.NewID()
			ids, owners[id] = append(ids, id), unit
			_ = s.commit(unit, secretChange{ID: id, Create: true, ForApplication: unit == "web/0", Update: pin("new")})
		case 1, 2:
			_ = s.commit(owners[id], secretChange{ID: id, Update: pin(fmt.Sprint(step)), Track: step%2 == 0, Access: []agentapi.SecretAccessChange{access}})
		case 3:
			_ = s.commit(owners[id], secretChange{ID: id, RemoveRevisions: []int{1 + random.IntN(3)}, Remove: step%5 == 0})
		case 4, 5:
			s.get(unit, agentapi.ReadSecretArgs{ID: id, Label: fmt.Sprint("label", step%3), Refresh: step%2 == 0})
		case 6:
			ok(c, s.Model.UpdateUserSecret(s.ctx, ids[0], pin(fmt.Sprint(step)), new(true)))
			ok(c, s.Model.GrantUserSecret(s.ctx, ids[0], "db"))
		case 7:
			s.clean(c)
		}
		if step == 100 {
			ok(c, s.Model.DestroyUnit(s.ctx, "web/1", forced))
		}
		s.audit(c)
	}
	ok(c, s.Model.Destroy(s.ctx, forced))
	s.clean(c)
	c.Check(statetest.Read(c, s.Model, state.ModelView.Secrets), gc.HasLen, 1)
	c.Check(s.stored(c), gc.Equals, 1)
}
