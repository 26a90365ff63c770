// Package machine is the manifold set that runs on every machine: it keeps the
// machine's record true and runs the agents of its units.
//
// Its workers reach state only through the API. A controller adds the set in
// package controller to the same engine.
package machine

import (
	"maps"
	"os"

	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/agents/containers"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/trial"
	"github.com/grigri-dev/grigri/worker/fortress"
	"github.com/grigri-dev/grigri/worker/gate"
)

const (
	terminationName      = "termination-signal-handler"
	upgradeStepsGateName = "upgrade-steps-gate"
	upgradeStepsFlagName = "upgrade-steps-flag"
	upgradeCheckGateName = "upgrade-check-gate"
	upgradeCheckFlagName = "upgrade-check-flag"
	upgradeStepsName     = "upgrade-steps-runner"
	machinerName         = "machiner"
	lxdProvisionerName   = "lxd-container-provisioner"
	kvmProvisionerName   = "kvm-container-provisioner"
	deployerName         = "unit-agent-deployer"
	rebootExecutorName   = "reboot-executor"
	diskManagerName      = "disk-manager"
	authKeysUpdaterName  = "ssh-authkeys-updater"
	identityWriterName   = "ssh-identity-writer"
	hostKeyReporterName  = "host-key-reporter"
)

// Config is what a machine's engine needs from its process.
type Config struct {
	common.Env
	// Abort delivers the process's SIGABRT.
	Abort <-chan os.Signal
	// Reboot begins the restart of the machine.
	Reboot func() error
	// UpgradeSteps are those of every release, oldest first.
	UpgradeSteps []UpgradeStep
	// Candidate is nil unless the process was started on trial.
	Candidate *trial.Candidate
}

// NewEngine starts an engine with the machine's manifolds and those in extra.
func NewEngine(config Config, extra dependency.Manifolds) (*dependency.Engine, error) {
	settings := common.EngineConfig(config.Env)
	// A nested engine runs out of patience first, and so names the real culprit.
	settings.StopTimeout = dependency.DefaultStopTimeout * 3 / 2
	return common.StartEngine(settings, func(self dependency.Reporter) dependency.Manifolds {
		manifolds := Manifolds(config, self)
		maps.Copy(manifolds, extra)
		return manifolds
	})
}

// Manifolds returns the machine set for the engine that self reports on.
func Manifolds(config Config, self dependency.Reporter) dependency.Manifolds {
	env := config.Env
	stepsLock := gate.NewLock()
	if env.Agent.CurrentConfig().UpgradedToVersion.Compare(version.Current()) >= 0 {
		stepsLock.Unlock()
	}
	return dependency.Manifolds{
		common.AgentName:            engine.Constant(env.Agent),
		terminationName:             terminationHandler(config.Abort),
		common.APIConfigWatcherName: common.APIConfigWatcher(),
		common.APICallerName:        common.ScaryAPICaller(env),
		common.EngineReporterName:   common.EngineReporter(self),
		common.FailureReporterName:  common.FailureReporter(env, self),
		hostFirewallName:            hostFirewall(env),

		upgradeStepsGateName: gate.ManifoldEx(stepsLock),
		upgradeStepsFlagName: gateFlag(upgradeStepsGateName),
		upgradeCheckGateName: gate.Manifold(),
		upgradeCheckFlagName: gateFlag(upgradeCheckGateName),
		common.UpgraderName:  upgrader(config),
		upgradeStepsName:     upgradeStepsRunner(config),

		common.MigrationFortressName: IfFullyUpgraded(fortress.Manifold()),
		common.MigrationFlagName:     IfFullyUpgraded(common.MigrationFlag(common.NewInterlock())),
		common.MigrationMinionName:   IfFullyUpgraded(common.MigrationMinion(env)),
		// It outlasts a migration, since the units' own minions run inside it.
		deployerName: IfFullyUpgraded(deployer(env)),

		machinerName:                    ifNotMigrating(machiner(env)),
		stateConverterName:              ifNotMigrating(stateConverter(env)),
		servingInfoSetterName:           ifNotMigrating(servingInfoSetter(env)),
		actionRunnerName:                ifNotMigrating(actionRunner(env)),
		storageProvisionerName:          ifNotMigrating(storageProvisioner(env)),
		lxdProvisionerName:              ifNotMigrating(containers.Manifold(env, cloud.LXD)),
		kvmProvisionerName:              ifNotMigrating(containers.Manifold(env, cloud.KVM)),
		common.LoggingConfigUpdaterName: ifNotMigrating(common.LoggingConfigUpdater(env)),
		common.LogSenderName:            ifNotMigrating(common.LogSender(env)),
		common.APIAddressUpdaterName:    ifNotMigrating(common.APIAddressUpdater(env)),

		rebootExecutorName:            ifNotMigrating(rebootExecutor(config)),
		diskManagerName:               ifNotMigrating(diskManager(env)),
		common.ProxyConfigUpdaterName: ifNotMigrating(proxyConfigUpdater()),
		authKeysUpdaterName:           ifNotMigrating(authKeysUpdater()),
		identityWriterName:            ifNotMigrating(identityWriter()),
		hostKeyReporterName:           ifNotMigrating(hostKeyReporter()),
	}
}

// IfFullyUpgraded holds a manifold back until the agent is known to run the
// right version, and that version's upgrade steps are done.
func IfFullyUpgraded(manifold dependency.Manifold) dependency.Manifold {
	return engine.Housing{Flags: []string{upgradeStepsFlagName, upgradeCheckFlagName}}.Decorate(manifold)
}

func ifNotMigrating(manifold dependency.Manifold) dependency.Manifold {
	return IfFullyUpgraded(common.IfNotMigrating(manifold))
}

func gateFlag(gateName string) dependency.Manifold {
	return gate.FlagManifold(gate.FlagManifoldConfig{GateName: gateName})
}
