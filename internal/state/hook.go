package state

import (
	"context"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/names"
)

// UnitSnapshot returns everything that can cause one of the unit's hooks. It
// reads no status and no progress, so a watch on it sleeps through them.
func (v ModelView) UnitSnapshot(name string) (agentapi.UnitSnapshot, error) {
	unit, err := v.Unit(name)
	if err != nil {
		return agentapi.UnitSnapshot{}, err
	}
	application := lookup[Application](v.r, v.keys.application(unit.Application()))
	release := application.releaseOf(unit)
	application = v.asReleased(application, release)
	ch, err := v.Charm(application.CharmURL)
	if err != nil {
		return agentapi.UnitSnapshot{}, err
	}
	machine := lookup[Machine](v.r, v.keys.machine(unit.MachineID))
	config := v.Config()
	snapshot := agentapi.UnitSnapshot{
		Life:                  v.effectiveLife(unit),
		ModelName:             v.Model().Name,
		MachineID:             unit.MachineID,
		PrivateAddress:        machine.PrivateAddress(),
		PublicAddress:         machine.PublicAddress(),
		BoundAddresses:        v.boundAddresses(application, machine),
		Charm:                 agentapi.CharmRef{URL: ch.URL, Revision: ch.Revision, SHA256: ch.SHA256, Size: ch.Size},
		Resources:             resourceRefs(application, ch),
		Release:               release.Serial,
		Yield:                 v.yields(unit),
		Config:                ch.Config.Effective(application.Config),
		Secrets:               v.secretEvents(name),
		Trust:                 application.Trust,
		LeaderSettingsVersion: v.LeaderSettings(application.Name).Version,
		Resolved:              agentapi.Resolved{Serial: unit.ResolvedSerial, Retry: unit.ResolvedRetry},
		Tasks:                 v.TaskQueue(names.NewUnitTag(name)),
		UpdateStatusInterval:  config.UpdateStatusHookInterval(),
		Reboot:                v.Reboot(unit.MachineID),
	}
	snapshot.ModelUUID, snapshot.Zone = v.keys.uuid, machine.Instance.Trait("availability-zone")
	snapshot.AwaitsProfile = v.awaitsProfile(machine, application.CharmURL)
	snapshot.Restored = v.Restored().ID
	snapshot.Storage = v.storageSnapshots(name)
	snapshot.Cancel, snapshot.Pause = unit.Cancel, unit.Pause
	snapshot.Principal, snapshot.Subordinates = unit.Principal, v.Subordinates(name)
	for _, relation := range v.unitRelations(unit) {
		if own, _, _ := relation.Ends(application.Name); !declares(ch, own) {
			// It is for the other charm of a rolling refresh.
			continue
		}
		snapshot.Relations = append(snapshot.Relations, v.relationSnapshot(relation, unit))
	}
	return snapshot, nil
}

func (v ModelView) relationSnapshot(relation Relation, unit Unit) agentapi.RelationSnapshot {
	own, other, _ := relation.Ends(unit.Application())
	snapshot := agentapi.RelationSnapshot{
		ID:                 relation.ID,
		Life:               relation.Life,
		Endpoint:           own.Name,
		Peer:               relation.IsPeer(),
		Implicit:           own.IsImplicit(),
		RemoteApplication:  other.Application,
		Members:            make(map[string]int64),
		ApplicationVersion: lookup[settings](v.r, v.keys.databags(relation.ID)+other.Application).Version,
	}
	members := v.keys.members(relation.ID)
	for _, entry := range v.visibleMembers(relation, unit) {
		if name := strings.TrimPrefix(entry.Key, members); name != unit.Name && !entry.Value.Departing {
			snapshot.Members[name] = entry.Value.Version
		}
	}
	return snapshot
}

// asUnit runs a transaction for the agent of a unit that is not Dead.
func (m *ModelState) asUnit(ctx context.Context, name string, fn func(modelTxn, Unit) error) error {
	return m.update(ctx, func(t modelTxn) error {
		unit, err := t.liveUnit(name)
		if err != nil {
			return err
		}
		return fn(t, unit)
	})
}

// progress holds the last sequence numbers of a unit's hook runs, by outcome.
type progress struct {
	Committed int64 `json:"committed,omitempty"`
	Abandoned int64 `json:"abandoned,omitempty"`
}

func (p progress) settled() int64 { return max(p.Committed, p.Abandoned) }

// CommitHook applies all that a hook run buffered, at most once. Writes to a
// relation that has been removed meanwhile are dropped.
func (m *ModelState) CommitHook(ctx context.Context, name string, commit agentapi.Commit) error {
	err := m.asUnit(ctx, name, func(t modelTxn, unit Unit) error {
		done := lookup[progress](t.r, t.keys.progress(name))
		switch {
		case commit.Sequence <= 0:
			return refuse(errors.NotValid, "sequence numbers start at 1")
		case commit.Sequence == done.Committed:
			return nil
		case commit.Sequence <= done.settled():
			return refuse(ErrStaleCommit, "the unit has moved on to %d", done.settled()+1)
		}
		done.Committed = commit.Sequence
		t.tx.Put(t.keys.progress(name), done)
		return t.applyCommit(unit, commit)
	})
	return errors.Annotatef(err, "cannot commit hook run %d", commit.Sequence)
}

func (t modelTxn) applyCommit(unit Unit, commit agentapi.Commit) error {
	// Addresses go first, so that a charm's own values for those keys win.
	if commit.RefreshAddresses {
		for _, id := range t.enteredRelations(unit.Name) {
			if err := t.writeUnitDatabag(id, unit.Name, t.addressKeys(unit, id)); err != nil {
				return err
			}
		}
	}
	for _, change := range commit.Relations {
		if err := t.applyRelationChange(unit, change); err != nil {
			return err
		}
	}
	if err := t.applySecretChanges(unit, commit.Secrets); err != nil {
		return err
	}
	if err := t.requestReboot(unit, commit.RebootFrom); err != nil {
		return err
	}
	if err := t.changePorts(unit.Name, commit.Ports); err != nil {
		return err
	}
	if err := t.changeCharmState(unit.Name, commit.State); err != nil {
		return err
	}
	if err := t.addHookStorage(unit, commit.AddStorage); err != nil {
		return err
	}
	if commit.LeaveRelation != nil {
		t.leaveRelation(*commit.LeaveRelation, unit.Name)
	}
	return nil
}

func (t modelTxn) applyRelationChange(unit Unit, change agentapi.RelationChange) error {
	if !store.Has(t.r, t.keys.relation(change.ID)) {
		return nil
	}
	if !t.isMember(change.ID, unit.Name) {
		return errNoRelation(change.ID)
	}
	if len(change.Application) > 0 {
		if err := t.requireLeader(unit.Name); err != nil {
			return errors.Annotate(err, "cannot write relation settings")
		}
		if _, err := t.merge("a databag", t.keys.databags(change.ID)+unit.Application(), change.Application); err != nil {
			return err
		}
	}
	return t.writeUnitDatabag(change.ID, unit.Name, change.Unit)
}

// Reconcile settles whether a hook run committed. If it has not, it never will.
// Sequence zero asks about no run.
func (m *ModelState) Reconcile(ctx context.Context, name string, sequence int64) (agentapi.Reconciled, error) {
	result, err := change(ctx, m, func(t modelTxn) (agentapi.Reconciled, error) {
		if _, err := t.Unit(name); err != nil {
			return agentapi.Reconciled{}, err
		}
		done := lookup[progress](t.r, t.keys.progress(name))
		if sequence > done.settled() {
			done.Abandoned = sequence
			t.tx.Put(t.keys.progress(name), done)
		}
		return agentapi.Reconciled{
			Committed: sequence > 0 && sequence == done.Committed,
			Sequence:  done.settled(),
			Relations: t.enteredRelations(name),
		}, nil
	})
	return result, errors.Annotate(err, "cannot reconcile the unit's progress")
}

// EnterRelation puts a unit in a relation and seeds its databag, unless either
// is no longer alive. It reports whether the unit is in. A principal that enters
// a subordinate's relation gets a unit of it.
func (m *ModelState) EnterRelation(ctx context.Context, name string, id int) (entered bool, err error) {
	entered, err = change(ctx, m, func(t modelTxn) (bool, error) {
		unit, err := t.Unit(name)
		if err != nil {
			return false, err
		}
		relation, exists := store.Get[Relation](t.r, t.keys.relation(id))
		switch {
		case !exists:
			return false, nil
		case !t.takesPart(relation, unit):
			return false, errNoRelation(id)
		case t.isMember(id, name):
			return true, nil
		case relation.Life != life.Alive || t.effectiveLife(unit) != life.Alive:
			return false, nil
		}
		err = t.writeUnitDatabag(id, name, t.addressKeys(unit, id))
		t.attachSubordinates(unit)
		return true, err
	})
	return entered, errors.Annotatef(err, "cannot enter relation %d", id)
}

// LeaveRelation takes a unit out of a relation, if it is in.
func (m *ModelState) LeaveRelation(ctx context.Context, name string, id int) error {
	err := m.remove(ctx, func(t modelTxn) error {
		t.leaveRelation(id, name)
		return nil
	})
	return errors.Annotatef(err, "cannot leave relation %d", id)
}

// MergeLeaderSettings writes as the application's leader. An empty value deletes its key.
func (m *ModelState) MergeLeaderSettings(ctx context.Context, name string, values map[string]string) error {
	err := m.asUnit(ctx, name, func(t modelTxn, unit Unit) error {
		if err := t.requireLeader(name); err != nil {
			return err
		}
		_, err := t.merge("the leader's settings", t.keys.leaderSettings(unit.Application()), values)
		return err
	})
	return errors.Annotate(err, "cannot write settings")
}
