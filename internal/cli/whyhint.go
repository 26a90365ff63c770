package cli

import (
	"context"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/status"
)

// pointToWhy follows a status table that shows trouble.
func (inv *invocation) pointToWhy(ctx context.Context, model modelConn, full params.FullStatus) {
	if showsTrouble(full) {
		inv.infof("\nFor what is holding things up, and how to fix it, run \"%s\".", inv.aimAt(ctx, model.ref)("grigri why"))
	}
}

func showsTrouble(full params.FullStatus) bool {
	found := status.Value(full.Model.ModelStatus.Status) == status.Destroying
	note := func(details ...params.DetailedStatus) {
		for _, detail := range details {
			switch status.Value(detail.Status) {
			case status.Error, status.Blocked, status.Failed, status.Lost, status.Down, status.ProvisioningError, status.Broken:
				found = true
			}
			for _, key := range []string{status.KeyStarted, status.KeyNextRetry, status.KeyLockHolder} {
				found = found || detail.Data[key] != nil
			}
			found = found || detail.Life == life.Dying || detail.Life == life.Dead
		}
	}
	var machines func(map[string]params.MachineStatus)
	machines = func(all map[string]params.MachineStatus) {
		for _, machine := range all {
			note(machine.AgentStatus, machine.InstanceStatus)
			machines(machine.Containers)
		}
	}
	var units func(map[string]params.UnitStatus)
	units = func(all map[string]params.UnitStatus) {
		for _, unit := range all {
			note(unit.AgentStatus, unit.WorkloadStatus)
			units(unit.Subordinates)
		}
	}
	machines(full.Machines)
	for _, application := range full.Applications {
		note(application.Status, params.DetailedStatus{Life: application.Life})
		units(application.Units)
	}
	for _, relation := range full.Relations {
		note(relation.Status)
	}
	for _, storage := range full.Storage {
		note(params.DetailedStatus{Status: storage.Status.Status})
	}
	return found
}
