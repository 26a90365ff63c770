package state

import (
	"context"
	"fmt"
	"time"

	"github.com/juju/errors"
)

// Primacy is one controller's handle on the right to run the controller-wide
// workers. Its writes apply only while that controller has the right.
type Primacy struct {
	st *State
	id string
}

// Primacy returns the handle of the controller machine with the given id.
func (st *State) Primacy(id string) Primacy { return Primacy{st, id} }

// Claim takes or renews the right, unless another has it or this controller has no vote.
func (p Primacy) Claim(ctx context.Context, duration time.Duration) (granted bool, _ error) {
	available, err := Read(ctx, p.st, p.available)
	if err != nil || !available {
		return false, err
	}
	return p.st.store.Claim(ctx, primaryLease, p.id, duration)
}

// WaitVacant returns once a Claim might succeed.
func (p Primacy) WaitVacant(ctx context.Context) error { return p.st.Watch(ctx, p.available) }

func (p Primacy) available(v View) (bool, error) {
	holder := v.Primary()
	machine, _ := v.controllerModel().Machine(p.id)
	return (holder == "" || holder == p.id) && machine.HasVote(), nil
}

// editSeat calls edit for a machine that is still a controller.
func (p Primacy) editSeat(ctx context.Context, id string, edit func(modelTxn, Machine) error) error {
	return p.st.update(ctx, func(outer txn) error {
		if err := outer.tx.RequireLease(primaryLease, p.id); err != nil {
			return err
		}
		t := outer.inControllerModel()
		machine, err := t.Machine(id)
		if err != nil || !machine.IsController {
			return refuse(errors.NotFound, "machine %s is not a controller", id)
		}
		t.tx.Reclaims()
		return edit(t, machine)
	})
}

// SetSeat records how the store has a controller machine.
func (p Primacy) SetSeat(ctx context.Context, id string, stage SeatStage, host string) error {
	return p.editSeat(ctx, id, func(t modelTxn, machine Machine) error {
		promoted := stage == Voting && !machine.HasVote()
		machine.Seat = Seat{Stage: stage, Host: host, Leaving: machine.Seat.Leaving}
		t.tx.Put(t.keys.machine(id), machine)
		if promoted {
			return t.publishAPIAddresses(machine)
		}
		return nil
	})
}

// SetSeatProblem says what a controller machine waits for. An empty message clears it.
func (p Primacy) SetSeatProblem(ctx context.Context, id, message string) error {
	return p.editSeat(ctx, id, func(t modelTxn, machine Machine) error {
		machine.Seat.Problem = fmt.Sprintf("%.1000s", message)
		t.tx.Put(t.keys.machine(id), machine)
		return nil
	})
}

// Unseat records that a machine is out of the store, which lets its removal go on.
func (p Primacy) Unseat(ctx context.Context, id string) error {
	return p.editSeat(ctx, id, modelTxn.unseat)
}
