package uniter

import (
	"context"
	"strings"

	"github.com/grigri-dev/grigri/internal/uniter/resolver"
)

// heldUp says what elsewhere in the model an operation has to wait for, or is empty.
func heldUp(d decision) string {
	switch {
	case d.Action == resolver.Die && len(d.Snapshot.Subordinates) > 0:
		return "waiting for the removal of " + strings.Join(d.Snapshot.Subordinates, ", ")
	case d.Action == resolver.UnpackCharm && d.Snapshot.AwaitsProfile:
		return "waiting for machine " + d.Snapshot.MachineID + " to be given the charm's LXD profile"
	}
	return ""
}

// awaitModel shows why the unit is held up, and returns when the model has changed.
func (u *Uniter) awaitModel(ctx context.Context, d decision, reason string) error {
	if err := u.showWaiting(ctx, reason); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
	case <-d.modelChanged:
	}
	return nil
}
