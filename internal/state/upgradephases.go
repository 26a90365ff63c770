package state

import (
	"context"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/store"
)

// Migrations returns those of every release, oldest first. A release must work
// on the format before its own, which it has until every controller runs it.
func Migrations() []store.Migration { return nil }

const errUpgradeMovedOn = errors.ConstError("the upgrade has moved on")

// Conductor takes the controller's upgrade out of one phase. Its writes do nothing
// once the upgrade has left that phase, so two controllers may safely try at once.
type Conductor struct {
	st   *State
	seen Upgrade
}

// Conduct returns the Conductor of an upgrade as it was seen.
func (st *State) Conduct(seen Upgrade) Conductor { return Conductor{st, seen} }

// within adapts edit to a transaction of the store's.
func (c Conductor) within(edit func(modelTxn, Upgrade)) func(*store.Tx) error {
	return func(tx *store.Tx) error {
		t := c.st.newTxn(tx).inControllerModel()
		upgrade := t.Upgrade()
		if upgrade.Attempt != c.seen.Attempt || upgrade.Phase != c.seen.Phase {
			return errUpgradeMovedOn
		}
		tx.Reclaims()
		edit(t, upgrade)
		return nil
	}
}

func (c Conductor) edit(ctx context.Context, edit func(modelTxn, Upgrade)) error {
	return unlessMovedOn(c.st.store.Update(ctx, c.within(edit)))
}

func unlessMovedOn(err error) error {
	if errors.Is(err, errUpgradeMovedOn) {
		return nil
	}
	return err
}

// Enter begins the next phase.
func (c Conductor) Enter(ctx context.Context, phase UpgradePhase) error {
	return c.edit(ctx, func(t modelTxn, upgrade Upgrade) { t.enter(upgrade, phase) })
}

func (t modelTxn) enter(upgrade Upgrade, phase UpgradePhase) {
	if upgrade.Phase, upgrade.Since = phase, t.now; !upgrade.failed() {
		upgrade.Message = ""
	}
	t.tx.Put(t.keys.upgrade(), upgrade)
}

// SetUnheld names the machines whose hooks have yet to end.
func (c Conductor) SetUnheld(ctx context.Context, machines []string) error {
	return c.edit(ctx, func(t modelTxn, upgrade Upgrade) {
		upgrade.Message = enumerate("machine", machines)
		t.tx.Put(t.keys.upgrade(), upgrade)
	})
}

// CallOff has the controllers go back.
func (c Conductor) CallOff(ctx context.Context, reason string) error {
	return c.edit(ctx, func(t modelTxn, upgrade Upgrade) { t.callOff(upgrade, reason) })
}

// Rehearse runs the migrations on a snapshot.
func (c Conductor) Rehearse(ctx context.Context, migrations []store.Migration) error {
	return c.st.store.Rehearse(ctx, migrations)
}

// Release gives the controller the new version, in the same transaction that
// switches the store to that version's format. After a failure, call CallOff.
func (c Conductor) Release(ctx context.Context, migrations []store.Migration) error {
	release := func(t modelTxn, upgrade Upgrade) {
		model := t.Model()
		model.AgentVersion = upgrade.To
		t.tx.Put(modelKey(model.UUID), model)
		t.enter(upgrade, Released)
	}
	format, err := Read(ctx, c.st, func(v View) (int, error) { return store.Format(v.r), nil })
	if err != nil {
		return err
	} else if format == store.FirstFormat+len(migrations) {
		return c.edit(ctx, release)
	}
	return unlessMovedOn(c.st.store.Migrate(ctx, migrations, c.within(func(modelTxn, Upgrade) {}), c.within(release)))
}
