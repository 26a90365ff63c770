package why

import (
	"fmt"
	"strings"
	"time"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/state"
)

// upgrades explains an upgrade that is under way or has failed, of the controller or of the model's machines.
func upgrades(f *findings) {
	progress := f.Upgrades
	retry := "grigri upgrade-model"
	if f.Model.IsController {
		retry = "grigri upgrade-controller"
	}
	if progress.Controller != "" {
		f.root(controllerEntity(), f.controllerUpgrade())
		for _, machine := range f.Machines {
			if progress.Holding[machine.ID] {
				f.waits(machineEntity(machine.ID), "is holding its hooks back for the controller's upgrade", time.Time{}, controllerEntity())
			}
		}
	} else if progress.Phase == state.CalledOff {
		c := cause{kind: "failed-upgrade", state: "has gone back to " + progress.From.String() + " from " + progress.To.String(), incidental: true}
		c.Since, c.Error = progress.Since, progress.Message
		c.remedies = []remedy{
			run("Once the cause is mended, try again", retry),
			run("To stay at this version", retry+" --agent-version "+progress.From.String()),
		}
		f.root(controllerEntity(), c)
	}
	for _, id := range progress.Failed {
		status := f.machine[id].Status
		c := cause{kind: "failed-upgrade", state: "could not upgrade to " + progress.To.String() + ", and runs " + status.AgentVersion.String(), incidental: true}
		c.Since, c.Error = status.Upgrade.Since, status.Upgrade.Message
		c.remedies = []remedy{run("Once the cause is mended, try again", retry+" --agent-version "+progress.To.String())}
		f.root(machineEntity(id), c)
	}
	for _, id := range progress.Pending {
		since := progress.Since
		if report := f.machine[id].Status.Upgrade; report.Attempt == progress.Attempt {
			since = report.Since
		}
		f.waits(machineEntity(id), "is "+progress.Notes[id], since, f.busyUnits(id)...)
	}
}

// controllerUpgrade is the cause for as long as the controllers have a step to come.
func (f *findings) controllerUpgrade() cause {
	progress := f.Upgrades
	doing := progress.Controller
	if progress.UnderWay() {
		doing = progress.Waiting()
	}
	c := cause{kind: "upgrade", state: strings.Replace(doing, "upgrading the controller", "is being upgraded", 1), transient: !f.overdue(progress.ControllerSince)}
	c.Since = progress.ControllerSince
	switch progress.ControllerPhase {
	case state.Reverting:
		// It has been called off already. The reason may name other people's models.
		if f.Model.IsController {
			c.Error = progress.Message
		}
		return c
	case state.Draining:
		c.remedies = []remedy{{advice: `If a hook or task will never end, "grigri why" in its model says how to end it`}}
	}
	c.remedies = append(c.remedies, run("To call the upgrade off", "grigri upgrade-controller --abort"))
	return c
}

// trials explains the machines that are trying a new agent. Until that is healthy or the old
// one is due back, their agents and their units' are away, and are not lost.
func trials(f *findings) {
	for _, machine := range f.Machines {
		due, trying := f.trialEnd(machine)
		if !trying {
			continue
		}
		c := cause{
			kind:      "upgrade",
			state:     fmt.Sprintf("is trying version %s, and goes back unaided unless that is healthy by %s", f.Upgrades.To, due.Format("15:04:05Z")),
			transient: true,
		}
		c.Since = machine.Status.Upgrade.Since
		f.root(machineEntity(machine.ID), c)
	}
}

func (f *findings) trialEnd(machine state.MachineOverview) (due time.Time, trying bool) {
	report := machine.Status.Upgrade
	due = report.Since.Add(f.Upgrades.Timeout)
	return due, report.Stage == agentapi.UpgradeTrying && report.Attempt == f.Upgrades.Attempt && f.Now.Before(due.Add(state.ReconnectTime))
}

// busyUnits returns the units that an upgrade of their machine may be waiting for.
func (f *findings) busyUnits(id string) []Entity {
	report := f.machine[id].Status.Upgrade
	if report.Stage != agentapi.UpgradeWaiting {
		return nil
	}
	holder, _, _ := strings.Cut(report.Message, " (")
	if _, isUnit := f.unit[holder]; !isUnit {
		return nil
	}
	return []Entity{unitEntity(holder)}
}
