package uniter

import (
	"context"
	"time"

	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/internal/vitals"
)

const diskCheck = time.Second

// diskFull reports whether saving the unit's progress, or any write by a hook, may fail.
func (u *Uniter) diskFull() bool {
	disk, _ := vitals.DiskOf(u.config.Agent.CurrentConfig().Paths.DataDir)
	return disk.Exhausted()
}

// awaitSpace returns once the disk has room, and meanwhile says what the unit waits for.
func (u *Uniter) awaitSpace(ctx context.Context) error {
	for u.diskFull() {
		// The message has no figure, so that waiting writes nothing.
		model, _ := u.model.Get()
		if err := u.showWaiting(ctx, "waiting for machine "+model.Snapshot.MachineID+" to have space: its disk is full"); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-u.config.Clock.After(diskCheck):
		}
	}
	return nil
}

// showWaiting puts the reason for a wait in the agent's status.
func (u *Uniter) showWaiting(ctx context.Context, reason string) error {
	info := status.Info{Status: status.Executing, Message: reason}
	if resting := u.restingStatus(); resting.Status == status.Error {
		// The unit stays in error, so that it can still be resolved.
		resting.Data["waiting"] = reason
		info = resting
	}
	return u.setAgentStatus(ctx, info, nil)
}
