package state

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/core/tools"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/store"
)

func (k modelKeys) upgrade() string { return k.root() + "upgrade" }

// UpgradePhase is how far the controllers have come together.
type UpgradePhase string

// The phases, in order. A hosted model's upgrade is Released from the start.
const (
	// Draining waits for the hooks of every model to end.
	Draining UpgradePhase = "draining"
	// Swapping has the controllers try the new version, one at a time.
	Swapping   UpgradePhase = "swapping"
	Rehearsing UpgradePhase = "rehearsing"
	// Confirming has each controller say again that it is healthy.
	Confirming UpgradePhase = "confirming"
	Migrating  UpgradePhase = "migrating"
	// Released means that the model has the new version, and each machine follows by itself.
	Released UpgradePhase = "released"
	// Reverting has the controllers go back, one at a time, after a failure in any phase before Released.
	Reverting UpgradePhase = "reverting"
	// CalledOff follows when they have.
	CalledOff UpgradePhase = "called-off"
)

// Upgrade is a model's latest. That of the controller's model is the controller's.
type Upgrade struct {
	Attempt string         `json:"attempt"`
	From    version.Number `json:"from"`
	To      version.Number `json:"to"`
	// Timeout is how long a new binary may go without being healthy, and the hooks may take to end.
	Timeout time.Duration `json:"timeout"`
	// Interrupt says that nothing waits for a hook to end.
	Interrupt bool         `json:"interrupt,omitempty"`
	Phase     UpgradePhase `json:"phase"`
	Since     time.Time    `json:"since"`
	// Message names what Draining waits for, or says why the upgrade failed.
	Message string `json:"message,omitempty"`
}

// UnderWay reports whether the controllers have yet to settle on a version.
func (u Upgrade) UnderWay() bool { return u.Phase != "" && u.Phase != Released && !u.failed() }

func (u Upgrade) failed() bool { return u.Phase == Reverting || u.Phase == CalledOff }

// MachineUpgrade is a machine's last word on an upgrade.
type MachineUpgrade struct {
	agentapi.UpgradeReport
	Since time.Time `json:"since"`
}

// Upgrade returns the model's latest upgrade, or zero.
func (v ModelView) Upgrade() Upgrade { return lookup[Upgrade](v.r, v.keys.upgrade()) }

// ControllerUpgrade returns the controller's latest upgrade, or zero.
func (v View) ControllerUpgrade() Upgrade { return v.controllerModel().Upgrade() }

// ControllerVersion is the one that the controllers have settled on.
func (v View) ControllerVersion() version.Number { return v.controllerModel().Model().AgentVersion }

// stageIn is empty until the machine has spoken of the upgrade.
func (s MachineStatus) stageIn(u Upgrade) agentapi.UpgradeStage {
	if s.Upgrade.Attempt != u.Attempt {
		return ""
	}
	return s.Upgrade.Stage
}

func isHealthy(stage agentapi.UpgradeStage) bool {
	return stage == agentapi.UpgradeHealthy || stage == agentapi.UpgradeReady
}

// UpgradeArgs asks for an upgrade.
type UpgradeArgs struct {
	To version.Number
	// Timeout defaults to ten minutes.
	Timeout   time.Duration
	Interrupt bool
	// IgnoreVersions lets the controller leave a model more than one upgrade behind.
	IgnoreVersions bool
	DryRun         bool
	// Offered has the architectures for which, after a dry run, the client can upload binaries.
	Offered []string
	// Connected reports whether the agent of one of the model's machines is.
	Connected func(machine string) bool
}

// UpgradePlan is what an upgrade does.
type UpgradePlan struct {
	From version.Number
	// Machines are those that do not run the version yet.
	Machines []string
	// Upload has those of the offered architectures that the controller wants.
	Upload []string
}

// StartUpgrade asks the model's machines, and so for the controller's model the
// controllers, to run another version. Repeating it has those that failed try again.
func (m *ModelState) StartUpgrade(ctx context.Context, args UpgradeArgs) (UpgradePlan, error) {
	plan, err := change(ctx, m, func(t modelTxn) (UpgradePlan, error) {
		model := t.Model()
		plan, err := t.planUpgrade(args)
		if err != nil || args.DryRun || args.To == plan.From && len(plan.Machines) == 0 && !t.Upgrade().failed() {
			return plan, err
		}
		upgrade := Upgrade{
			Attempt: rand.Text(), From: plan.From, To: args.To, Phase: Released, Since: t.now,
			Timeout: cmp.Or(args.Timeout, params.DefaultUpgradeTimeout), Interrupt: args.Interrupt,
		}
		switch {
		case !model.IsController || args.To == plan.From:
			model.AgentVersion = args.To
			t.tx.Put(modelKey(model.UUID), model)
		case args.Interrupt:
			upgrade.Phase = Swapping
		default:
			upgrade.Phase = Draining
		}
		t.tx.Put(t.keys.upgrade(), upgrade)
		return plan, nil
	})
	return plan, errors.Annotatef(err, "cannot upgrade to %s", args.To)
}

func (v ModelView) planUpgrade(args UpgradeArgs) (UpgradePlan, error) {
	model := v.Model()
	plan := UpgradePlan{From: model.AgentVersion}
	if err := cmp.Or(v.checkModelAlive(), v.checkNotUpgrading(), v.checkUpgradeTarget(args)); err != nil {
		return plan, err
	}
	if upgrade := v.Upgrade(); upgrade.failed() {
		if ids := v.controllersThat(func(s MachineStatus) bool { return upgrade.isGoingBack(s) && s.AgentVersion == upgrade.To }); len(ids) > 0 {
			return plan, refuse(errors.NotYetAvailable, "controller machine %s has yet to go back to %s\nTry again when it has.", ids[0], upgrade.From)
		}
	}
	arches := agentArches(v.AgentBinaries(args.To))
	if args.DryRun && (model.IsController || args.To == v.ControllerVersion() && args.To != plan.From) {
		// The binaries of a version that nobody runs are replaced, since the last ones may have failed.
		plan.Upload = slices.DeleteFunc(slices.Clone(args.Offered), func(arch string) bool {
			return v.versionInUse(args.To) && slices.Contains(arches, arch)
		})
		arches = append(arches, plan.Upload...)
	}
	for _, machine := range v.Machines() {
		status, arch := v.MachineStatus(machine.ID), machine.platform().arch
		running := status.AgentVersion
		if upgrade := v.Upgrade(); running == upgrade.To && status.stageIn(upgrade) == agentapi.UpgradeFailed {
			// It has gone back, and is about to report its version.
			running = version.Number{}
		}
		switch {
		case running == args.To || machine.Life == life.Dead:
			continue
		case running.Compare(args.To) > 0:
			return plan, refuse(errors.NotValid, "machine %s runs %s, and an agent is never downgraded", machine.ID, running)
		case arch != "" && !slices.Contains(arches, arch):
			return plan, refuse(errors.NotFound, "machine %s is %s, for which the controller has no such agent\n"+
				"Run \"grigri upgrade-controller\" from a package of that version: each has the agents for amd64 and arm64.", machine.ID, arch)
		}
		plan.Machines = append(plan.Machines, machine.ID)
	}
	return plan, nil
}

func agentArches(archives []tools.Tools) []string {
	arches := make([]string, len(archives))
	for i, archive := range archives {
		arches[i] = archive.Version.Arch
	}
	return arches
}

// checkNotUpgrading fails while the controller's upgrade is under way.
func (v View) checkNotUpgrading() error {
	if upgrade := v.ControllerUpgrade(); upgrade.UnderWay() {
		return refuse(errors.NotYetAvailable, "the controller is being upgraded to %s\n"+
			"Follow that with \"grigri status -m controller\", or call it off with \"grigri upgrade-controller --abort\".", upgrade.To)
	}
	return nil
}

// checkSettledVersion fails while the store may not be in the format of the running release.
func (v View) checkSettledVersion() error {
	if upgrade := v.ControllerUpgrade(); upgrade.failed() && upgrade.To == version.Current() {
		return refuse(errors.NotYetAvailable, "this controller is going back to %s\nTry again when it has.", upgrade.From)
	}
	return v.checkNotUpgrading()
}

func (v ModelView) checkUpgradeTarget(args UpgradeArgs) error {
	model, controller := v.Model(), v.ControllerVersion()
	switch order := args.To.Compare(controller); {
	case args.Timeout < 0:
		return refuse(errors.NotValid, "the timeout is negative")
	case model.IsController && order < 0:
		return refuse(errors.NotValid, "the controller has version %s, and is never downgraded\nUse a client of that version or later.", controller)
	case model.IsController && order > 0:
		return v.checkControllerCanUpgrade(args)
	case order > 0:
		return refuse(errors.NotValid, "the controller has version %s, and no model may be ahead of it\nRun \"grigri upgrade-controller\" first.", controller)
	case args.To == model.AgentVersion || args.To == v.Upgrade().From || len(v.AgentBinaries(args.To)) > 0:
	case order < 0:
		return refuse(errors.NotFound, "the controller has no agent of that version\nPass --agent-version %s for the one that it runs.", controller)
	case !args.DryRun || len(args.Offered) == 0:
		// A bootstrap on the local cloud uploads none, and a model may then arrive from an older controller.
		return refuse(errors.NotFound, "the controller has no copy of its own agent to give out\n"+
			"Have a superuser run \"grigri upgrade-model\" with a client of that version and no --agent-version, which uploads it.")
	}
	return nil
}

func (v ModelView) checkControllerCanUpgrade(args UpgradeArgs) error {
	if err := v.checkNoMigrations(); err != nil {
		return err
	}
	current := v.ControllerVersion()
	for _, machine := range v.ControllerMachines() {
		switch {
		case !machine.serves():
			return refuse(errors.NotYetAvailable, "machine %s is joining or leaving the controllers\nTry again when \"grigri status -m controller\" shows that it has.", machine.ID)
		case !args.Connected(machine.ID):
			return refuse(errors.NotYetAvailable, "controller machine %s is down\nSee \"grigri why -m controller\". Bring it back, or remove it, and try again.", machine.ID)
		}
	}
	if args.IgnoreVersions {
		return nil
	}
	for _, model := range v.Models() {
		if behind := (ModelView{View: v.View, keys: modelKeys{model.UUID}}).oldestVersion(); behind.Compare(current) < 0 {
			command := "upgrade-model -m " + model.Owner + "/" + model.Name
			if model.IsController {
				command = "upgrade-controller"
			}
			return refuse(errors.NotValid, "model %s/%s still has version %s, and would be two upgrades behind\n"+
				"Run \"grigri %s --agent-version %s\" first, or pass --ignore-agent-versions.", model.Owner, model.Name, behind, command, current)
		}
	}
	return nil
}

// oldestVersion is the model's own, unless a machine runs an older one.
func (v ModelView) oldestVersion() version.Number {
	oldest := v.Model().AgentVersion
	for _, machine := range v.Machines() {
		if running := v.MachineStatus(machine.ID).AgentVersion; running != (version.Number{}) && running.Compare(oldest) < 0 {
			oldest = running
		}
	}
	return oldest
}

func (v View) versionInUse(number version.Number) bool {
	return slices.ContainsFunc(v.Models(), func(model Model) bool { return model.AgentVersion == number })
}

// maxSpareVersions bounds the uploaded versions that no model has.
const maxSpareVersions = 2

// OfferAgentBinary is AddAgentBinary for an upload. It never replaces what a model runs.
func (st *State) OfferAgentBinary(ctx context.Context, archive tools.Tools) error {
	number := archive.Version.Number
	err := st.update(ctx, func(t txn) error {
		if err := t.checkNotUpgrading(); err != nil {
			return err
		}
		if t.versionInUse(number) && slices.Contains(agentArches(t.AgentBinaries(number)), archive.Version.Arch) {
			return refuse(errors.AlreadyExists, "the controller has one, which is in use")
		}
		t.tx.Put(agentBinaryKey(archive.Version), archive)
		t.dropSpareBinaries(number)
		return nil
	})
	return errors.Annotatef(err, "cannot add the agent %s", archive.Version)
}

func agentBinaryKey(v version.Binary) string {
	return agentBinariesPrefix + v.Number.String() + "/" + v.Arch
}

// agentVersions lists those that the controller has binaries of, newest first.
func (v View) agentVersions() []version.Number {
	var numbers []version.Number
	for _, archive := range store.List[tools.Tools](v.r, agentBinariesPrefix) {
		numbers = append(numbers, archive.Value.Version.Number)
	}
	slices.SortFunc(numbers, func(a, b version.Number) int { return b.Compare(a) })
	return slices.Compact(numbers)
}

// dropSpareBinaries forgets all but the newest few of the versions that no model has, and keep.
func (t txn) dropSpareBinaries(keep version.Number) {
	spare := slices.DeleteFunc(t.agentVersions(), func(n version.Number) bool { return n == keep || t.versionInUse(n) })
	for _, number := range spare[min(len(spare), maxSpareVersions):] {
		t.tx.DeletePrefix(agentBinariesPrefix + number.String() + "/")
	}
}
