package state

import (
	"context"
	"fmt"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
)

// UpgradeOrders returns what a machine is to do about its version.
func (v ModelView) UpgradeOrders(id string) (agentapi.UpgradeOrders, error) {
	machine, err := v.Machine(id)
	if err != nil {
		return agentapi.UpgradeOrders{}, err
	}
	upgrade := v.Upgrade()
	orders := agentapi.UpgradeOrders{
		Version: v.Model().AgentVersion, Attempt: upgrade.Attempt, Timeout: upgrade.Timeout, Interrupt: upgrade.Interrupt,
	}
	if controller := v.ControllerUpgrade(); controller.holdsHooks() {
		orders.Hold = controller.Attempt
	}
	if upgrade.Attempt == "" {
		return orders, nil
	}
	stage := v.MachineStatus(id).stageIn(upgrade)
	orders.Failed = stage == agentapi.UpgradeFailed
	switch {
	case !machine.IsController:
	case upgrade.Phase == Released:
		orders.Final = true
	case upgrade.failed():
		orders.Yield = upgrade.isGoingBack(v.MachineStatus(id)) && v.NextController() != id
	case upgrade.Phase != Draining && (stage != "" || v.NextController() == id):
		orders.Version, orders.Provisional = upgrade.To, true
		orders.RollCall = upgrade.Phase == Confirming || upgrade.Phase == Migrating
	}
	orders.Archives = v.AgentBinaries(orders.Version)
	return orders, nil
}

// holdsHooks reports whether a controller may yet restart.
func (u Upgrade) holdsHooks() bool { return (u.UnderWay() || u.Phase == Reverting) && !u.Interrupt }

// isGoingBack reports whether a controller still runs the version of an upgrade that was called off.
func (u Upgrade) isGoingBack(status MachineStatus) bool {
	stage := status.stageIn(u)
	return u.failed() && (stage == agentapi.UpgradeTrying || stage != "" && status.AgentVersion == u.To)
}

func (v View) controllersThat(match func(MachineStatus) bool) (ids []string) {
	for _, machine := range v.ControllerMachines() {
		if match(v.controllerModel().MachineStatus(machine.ID)) {
			ids = append(ids, machine.ID)
		}
	}
	return ids
}

// NextController returns the controller machine that the upgrade's phase waits for, or "".
func (v View) NextController() string {
	upgrade := v.ControllerUpgrade()
	behind := v.controllersThat(func(status MachineStatus) bool {
		switch upgrade.Phase {
		case Confirming:
			return status.stageIn(upgrade) != agentapi.UpgradeReady
		case Reverting, CalledOff:
			return upgrade.isGoingBack(status)
		}
		return !isHealthy(status.stageIn(upgrade))
	})
	if len(behind) == 0 {
		return ""
	}
	return behind[0]
}

// ReportUpgrade records a machine's word on its upgrade. A controller's failure calls off the controller's.
func (m *ModelState) ReportUpgrade(ctx context.Context, id string, report agentapi.UpgradeReport) error {
	report.Message = fmt.Sprintf("%.1000s", report.Message)
	return m.editMachineStatus(ctx, id, func(t modelTxn, current *MachineStatus) error {
		upgrade := t.Upgrade()
		if report.Attempt != upgrade.Attempt || upgrade.Attempt == "" || current.Upgrade.UpgradeReport == report {
			return nil
		}
		// An agent that came by the last upgrade still vouches for itself, which says nothing of this one.
		if isHealthy(report.Stage) && current.AgentVersion != upgrade.To {
			return nil
		}
		current.Upgrade = MachineUpgrade{UpgradeReport: report, Since: t.now}
		if machine, _ := t.Machine(id); machine.IsController && report.Stage == agentapi.UpgradeFailed && upgrade.UnderWay() {
			t.callOff(upgrade, fmt.Sprintf("machine %s: %s", id, report.Message))
		}
		return nil
	})
}

// ReportHolding records that a machine runs no hook until the controller's upgrade is over.
func (m *ModelState) ReportHolding(ctx context.Context, id, attempt string) error {
	return m.editMachineStatus(ctx, id, func(t modelTxn, current *MachineStatus) error {
		if attempt == t.ControllerUpgrade().Attempt {
			current.HoldingFor = attempt
		}
		return nil
	})
}

// Unheld describes the connected machines, of any model, that may be running a hook.
func (v View) Unheld(connected func(modelUUID, machine string) bool) []string {
	attempt := v.ControllerUpgrade().Attempt
	var unheld []string
	for _, model := range v.Models() {
		in := ModelView{View: v, keys: modelKeys{model.UUID}}
		for _, id := range namesUnder(v.r, in.keys.machines()) {
			if in.MachineStatus(id).HoldingFor != attempt && connected(model.UUID, id) {
				unheld = append(unheld, fmt.Sprintf("%s of %s/%s", id, model.Owner, model.Name))
			}
		}
	}
	return unheld
}

// AbortUpgrade calls off the controller's upgrade.
func (st *State) AbortUpgrade(ctx context.Context, by string) error {
	err := st.update(ctx, func(t txn) error {
		upgrade := t.ControllerUpgrade()
		if !upgrade.UnderWay() {
			return refuse(errors.NotFound, "none is under way")
		}
		t.inControllerModel().callOff(upgrade, by+" called it off")
		return nil
	})
	return errors.Annotate(err, "cannot call off the controller's upgrade")
}

func (t modelTxn) callOff(upgrade Upgrade, reason string) {
	if upgrade.Phase == Migrating {
		t.tx.Resume()
	}
	t.tx.Reclaims()
	upgrade.Phase, upgrade.Since, upgrade.Message = Reverting, t.now, reason
	t.tx.Put(t.keys.upgrade(), upgrade)
}
