package state

import (
	"context"
	"crypto/rand"
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/names"
)

// ErrRestoring refuses a caller until a restore has finished.
const ErrRestoring = errors.ConstError("restoring")

const restoreKey = "restore"

// restore is a restore that has yet to finish.
type restore struct {
	// User is the only one who may log in.
	User string `json:"user"`
	// Confirmed says that their client will not take the controller down again.
	Confirmed bool `json:"confirmed,omitempty"`
}

// RestoreArgs is how a rebuilt controller differs from its backup.
type RestoreArgs struct {
	// Version is the controller's. If it is later than the backup's, the restore is also an upgrade.
	Version version.Number
	Cloud   cloud.Cloud
	// User is a superuser, who is given PasswordHash.
	User, PasswordHash string
	// Gaps is how many times over the id counters skip.
	Gaps int
	// InstanceID names a machine's instance, and Instances lists those that the controller's cloud has.
	InstanceID func(modelUUID, machineID string) string
	Instances  []string

	// The rest describes the controller's machine, whose id is in Instance.
	Instance        cloud.Instance
	Given           cloud.GivenAddresses
	Password, Nonce string
}

// Restore makes a controller of one machine from a store that has just been loaded
// from a backup. Until FinishRestore, CheckAdmitted refuses all but its user and its agent.
func (st *State) Restore(ctx context.Context, args RestoreArgs) error {
	for range max(args.Gaps, 1) {
		if err := st.AdvanceCounters(ctx); err != nil {
			return err
		}
	}
	var models []Model
	err := st.update(ctx, func(t txn) error {
		models = t.Models()
		return t.rebuildController(args)
	})
	if err != nil {
		return errors.Annotate(err, "cannot record the controller's new machine")
	}
	for _, model := range models {
		err := st.Model(model.UUID).markRestored(ctx, rewind{instanceID: args.InstanceID, find: func(id string) (cloud.Instance, bool) {
			// Only the controller's own cloud has been listed.
			return cloud.Instance{}, model.Cloud != nil || slices.Contains(args.Instances, args.InstanceID(model.UUID, id))
		}})
		if err != nil {
			return errors.Annotatef(err, "cannot restore model %q", model.Name)
		}
	}
	return nil
}

func (t txn) rebuildController(args RestoreArgs) error {
	t.tx.Reclaims()
	controller, err := t.Controller()
	if err != nil {
		return err
	}
	controller.Cloud = args.Cloud
	t.tx.Put(controllerKey, controller)
	if user, err := t.User(args.User); err != nil || user.Access != SuperuserAccess || user.Disabled {
		return refuse(errors.NotValid, "the backup has no superuser %q", args.User)
	}
	t.setPasswordHash(args.User, args.PasswordHash)
	t.tx.Put(restoreKey, restore{User: args.User})
	t.tx.DropLease(primaryLease)

	model := t.inControllerModel()
	model.upgradeOutright(args.Version)
	own, err := model.Machine(args.Instance.MachineID)
	if err != nil {
		return err
	}
	for _, lost := range t.ControllerMachines() {
		if lost.ID != own.ID {
			model.dropLostController(lost)
		}
	}
	model.detachInstance(&own, "")
	own.Seat, own.Given, own.Profiled = Seat{}, args.Given, nil
	t.tx.DeletePrefix(model.keys.hostFacts(own.ID))
	if err := model.setInstance(&own, args.Instance); err != nil {
		return err
	}
	t.tx.Put(model.keys.machine(own.ID), own)
	if err := model.publishAPIAddresses(own); err != nil {
		return err
	}
	return model.setCredentials(names.NewMachineTag(own.ID), args.Password, args.Nonce)
}

// upgradeOutright gives the controller's model a later version with no trial, for its other machines to follow.
func (t modelTxn) upgradeOutright(to version.Number) {
	model := t.Model()
	if to.Compare(model.AgentVersion) <= 0 {
		return
	}
	t.tx.Put(t.keys.upgrade(), Upgrade{
		Attempt: rand.Text(), From: model.AgentVersion, To: to, Timeout: params.DefaultUpgradeTimeout, Phase: Released, Since: t.now,
	})
	model.AgentVersion = to
	t.tx.Put(modelKey(model.UUID), model)
}

// dropLostController removes, without waiting for its agent, a controller machine that is not being rebuilt.
func (t modelTxn) dropLostController(machine Machine) {
	machine.IsController, machine.Seat = false, Seat{}
	t.tx.Put(t.keys.machine(machine.ID), machine)
	t.scheduleForce(Removal{Force: true}, forceMachine, machine.ID)
	t.destroyMachine(machine)
	t.destroyContainers(machine.ID)
}

// Restoring reports whether a restore has yet to finish.
func (v View) Restoring() bool { return store.Has(v.r, restoreKey) }

// RestoreConfirmed reports whether ConfirmRestore has been called for the restore that is under way.
func (v View) RestoreConfirmed() bool { return lookup[restore](v.r, restoreKey).Confirmed }

// CheckAdmitted fails with ErrRestoring if someone who has proved who they are must wait for a restore.
func (st *State) CheckAdmitted(ctx context.Context, who Identity) error {
	return st.View(ctx, func(v View) error {
		r, restoring := store.Get[restore](v.r, restoreKey)
		if restoring && !who.IsController && who.Tag != names.NewUserTag(r.User) {
			return errRestoring()
		}
		return nil
	})
}

func errRestoring() error {
	return refuse(ErrRestoring, "the controller is being restored from a backup; try again in a moment")
}

// ConfirmRestore says that the restored controller is here to stay, and waits for the restore to finish.
func (st *State) ConfirmRestore(ctx context.Context) error {
	err := st.update(ctx, func(t txn) error {
		if r, restoring := store.Get[restore](t.r, restoreKey); restoring {
			r.Confirmed = true
			t.tx.Put(restoreKey, r)
		}
		return nil
	})
	if err == nil {
		err = st.Watch(ctx, func(v View) (bool, error) { return !v.Restoring(), nil })
	}
	return errors.Annotate(err, "cannot finish the restore")
}

// FinishRestore lets everyone in.
func (st *State) FinishRestore(ctx context.Context) error {
	return st.update(ctx, func(t txn) error {
		t.tx.Delete(restoreKey)
		return nil
	})
}
