package state

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/core/proxy"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/agentapi"
)

const availableVersionKey = "available-version"

// ReconnectTime is a little more than an agent's longest wait between attempts to connect.
const ReconnectTime = 35 * time.Second

// UpgradeProgress is how a model's upgrades stand, as operators see it.
type UpgradeProgress struct {
	// Upgrade is the model's own.
	Upgrade
	// Controller describes the controller's upgrade, for as long as that holds up the model.
	Controller      string
	ControllerSince time.Time
	ControllerPhase UpgradePhase
	// Holding has the machines that hold their hooks back for that.
	Holding map[string]bool
	// Pending has the machines that have yet to upgrade, and Failed those that will not unasked.
	Pending, Failed []string
	// Notes says how each of those stands.
	Notes map[string]string
	// Available is a newer version that the model could have, or zero.
	Available    version.Number
	firstFailure string
	// expected is how long the agent of each pending machine may be away without being down.
	expected map[string]time.Time
}

// UpgradeProgress reads how the model's upgrades stand.
func (v ModelView) UpgradeProgress() UpgradeProgress {
	model := v.Model()
	controller := v.ControllerUpgrade()
	p := UpgradeProgress{
		Upgrade: v.Upgrade(), Controller: v.describeControllerUpgrade(), ControllerSince: controller.Since, ControllerPhase: controller.Phase,
		Notes: map[string]string{}, Holding: map[string]bool{}, expected: map[string]time.Time{},
	}
	newest := v.ControllerVersion()
	if model.IsController {
		newest = lookup[version.Number](v.r, availableVersionKey)
	}
	if newest.Compare(model.AgentVersion) > 0 {
		p.Available = newest
	}
	if p.Attempt == "" && p.Controller == "" {
		return p
	}
	for _, machine := range v.Machines() {
		status := v.MachineStatus(machine.ID)
		p.Holding[machine.ID] = controller.holdsHooks() && status.HoldingFor == controller.Attempt
		stage := status.stageIn(p.Upgrade)
		behind := status.AgentVersion != (version.Number{}) && status.AgentVersion.Compare(model.AgentVersion) < 0
		switch {
		case p.Attempt == "" || p.failed() || machine.Life == life.Dead || isHealthy(stage) || stage == "" && !behind:
		case stage == agentapi.UpgradeFailed:
			p.Failed, p.firstFailure = append(p.Failed, machine.ID), cmp.Or(p.firstFailure, status.Upgrade.Message)
			p.Notes[machine.ID] = fmt.Sprintf("upgrade to %s failed: %s", p.To, status.Upgrade.Message)
		default:
			p.Pending = append(p.Pending, machine.ID)
			if p.expected[machine.ID] = p.Since.Add(ReconnectTime); stage != "" {
				p.expected[machine.ID] = status.Upgrade.Since.Add(p.Timeout + ReconnectTime)
			}
			p.Notes[machine.ID] = fmt.Sprintf("upgrading to %s: %s", p.To, describeStage(stage, status.Upgrade.Message))
		}
	}
	return p
}

// SetAsideDown takes the machines that are down out of Pending, and returns them.
func (p *UpgradeProgress) SetAsideDown(now time.Time, connected func(machine string) bool) (down []string) {
	p.Pending = slices.DeleteFunc(p.Pending, func(id string) bool {
		isDown := !connected(id) && now.After(p.expected[id])
		if isDown {
			down = append(down, id)
		}
		return isDown
	})
	return down
}

func describeStage(stage agentapi.UpgradeStage, message string) string {
	switch stage {
	case agentapi.UpgradeDownloading:
		return "downloading the agent"
	case agentapi.UpgradeWaiting:
		return "waiting for " + message
	case agentapi.UpgradeTrying:
		return "trying the new agent"
	}
	return "waiting for its agent to begin"
}

// describeControllerUpgrade is empty unless the upgrade has a step to come.
func (v View) describeControllerUpgrade() string {
	upgrade := v.ControllerUpgrade()
	var doing string
	switch upgrade.Phase {
	case "", Released, CalledOff:
		return ""
	case Draining:
		doing = "waiting for hooks and tasks to end"
	case Swapping:
		doing = "swapping binaries"
		if id := v.NextController(); id != "" {
			status := v.controllerModel().MachineStatus(id)
			doing = fmt.Sprintf("machine %s is %s", id, describeStage(status.stageIn(upgrade), status.Upgrade.Message))
		}
	case Rehearsing:
		doing = "rehearsing the store's migration"
	case Confirming:
		doing = "waiting for every controller to answer"
	case Migrating:
		doing = "migrating the store, with writes paused"
	case Reverting:
		doing = "going back to " + upgrade.From.String()
	}
	return fmt.Sprintf("upgrading the controller to %s: %s", upgrade.To, doing)
}

// Failure says why the upgrade, or a machine's part in it, failed. It is empty if none did.
func (p UpgradeProgress) Failure() string {
	switch {
	case p.failed():
		return p.Message
	case len(p.Failed) > 0:
		return fmt.Sprintf("%s: %s", enumerate("machine", p.Failed), p.firstFailure)
	}
	return ""
}

// Waiting says what the model's own upgrade waits for. It is empty if nothing.
func (p UpgradeProgress) Waiting() string {
	switch {
	case p.Phase == Draining && p.Message != "":
		// Only the controller's model names other people's.
		return p.Controller + " on " + p.Message
	case p.UnderWay() || p.Phase == Reverting:
		return p.Controller
	case len(p.Pending) == 1:
		return fmt.Sprintf("machine %s is %s", p.Pending[0], p.Notes[p.Pending[0]])
	case len(p.Pending) > 1:
		return fmt.Sprintf("upgrading to %s: waiting for %s", p.To, enumerate("machine", p.Pending))
	}
	return ""
}

// Summary is for the model's status.
func (p UpgradeProgress) Summary() string {
	if failure := p.Failure(); failure != "" {
		return fmt.Sprintf("upgrade to %s failed: %s", p.To, failure)
	}
	return cmp.Or(p.Waiting(), p.Controller)
}

// VersionSources is where to look for a newer version.
type VersionSources struct {
	// Uploaded is the newest that the controller has binaries of, or zero.
	Uploaded version.Number
	// URL is the controller model's agent-metadata-url.
	URL   string
	Proxy proxy.Settings
}

// VersionSources returns where to look for a newer version.
func (v View) VersionSources() VersionSources {
	numbers := append(v.agentVersions(), version.Number{})
	settings := v.controllerModel().Config()
	return VersionSources{Uploaded: numbers[0], URL: settings.AgentMetadataURL(), Proxy: settings.CharmhubProxySettings()}
}

// SetAvailableVersion records the newest version that is known to exist.
func (st *State) SetAvailableVersion(ctx context.Context, newest version.Number) error {
	err := st.update(ctx, func(t txn) error {
		if newest.Compare(t.ControllerVersion()) > 0 {
			t.tx.Put(availableVersionKey, newest)
		} else {
			t.tx.Delete(availableVersionKey)
		}
		return nil
	})
	return errors.Annotate(err, "cannot record the newest version")
}
