package agents_test

import (
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/agents/controller"
	"github.com/grigri-dev/grigri/internal/agents/machine"
	"github.com/grigri-dev/grigri/internal/agents/model"
	"github.com/grigri-dev/grigri/internal/agents/unit"
)

// set is one of the manifold sets, with an entry for each manifold in the order of its table.
type set struct {
	name      string
	manifolds func(common.Env) dependency.Manifolds
	// migrates says that its model may move, so that each worker must stop for that or be listed in outlasting.
	migrates bool
	// outlasting gives the reason for each worker that runs on during a migration.
	outlasting map[string]string
	entries    []entry
}

type entry struct {
	name, job string
	// proof is a test of the manifold's effect outside itself: "DIRECTORY SUITE.TEST", or the path of a script.
	proof string
}

const (
	inMachine    = "internal/agents/machine "
	inController = "internal/agents/controller suite."
	inModel      = "internal/agents/model "
	inUniter     = "internal/uniter "
	script       = "tests/testdata/script/"

	byMigration  = "tests migrationSuite.TestThereAndBackThroughCrashes"
	byFailover   = "tests haSuite.TestLosingOneControllerAndThenMost"
	byUpgrade    = "tests upgradeSuite.TestGoodAndBadReleases"
	byFirewall   = "tests/system firewallSuite.TestAPortIsOpenOnlyWhileOpenedAndExposed"
	byContainers = "tests/system containersSuite.TestFromABareHostToRemoval"
	byNewAddress = inMachine + "machineSuite.TestAgentMovesToANewAddress"
	bySteps      = inMachine + "machineSuite.TestUpgradeStepsHoldBackTheWorkersAndRunOnce"
	byUnitsAgent = inMachine + "deployerSuite.TestAUnitsAgentKeepsItsOwnPasswordAddressesAndLog"
	byModelsLife = inModel + "engineSuite.TestFromDeployToRemovedModel"
	byImport     = inModel + "importSuite.TestProvisioningWaitsForTheImport"
	byImages     = inModel + "lxdSuite.TestANewImageIsListedWithinADay"
)

const (
	passive   = "it changes nothing, and the others or the operator need it"
	migrating = "it carries out the migration"
	upgrading = "the migration's own workers wait for it"
)

func catalogue() []set { return []set{machineSet(), controllerSet(), modelSet(), unitSet()} }

func machineSet() set {
	return set{
		name:      "machine",
		manifolds: func(env common.Env) dependency.Manifolds { return machine.Manifolds(machine.Config{Env: env}, nil) },
		migrates:  true,
		outlasting: map[string]string{
			"agent": passive, "termination-signal-handler": passive, "api-config-watcher": passive, "api-caller": passive,
			"engine-reporter": passive, "failure-reporter": passive,
			"upgrader": upgrading, "upgrade-check-gate": upgrading, "upgrade-check-flag": upgrading,
			"upgrade-steps-runner": upgrading, "upgrade-steps-gate": upgrading, "upgrade-steps-flag": upgrading,
			"migration-inactive-flag": migrating, "migration-fortress": migrating, "migration-minion": migrating,
			"host-firewall":       "the machine must stay protected",
			"unit-agent-deployer": "the units' own minions run inside it",
		},
		entries: []entry{
			{"agent", "Offers agent.conf to the others", byNewAddress},
			{"termination-signal-handler", "Ends the agent for good on SIGABRT", inMachine + "machineSuite.TestAbortTerminatesWithoutUninstalling"},
			{"api-config-watcher", "Makes `api-caller` connect afresh when `apiaddresses` changes", byNewAddress},
			{"api-caller", "Holds the one connection to the controller", inMachine + "machineSuite.TestOutageStopsTheDependentsAndLosesNoLog"},
			{"engine-reporter", "Answers `grigri engine`", inMachine + "machineSuite.TestReportReachesTheUser"},
			{"failure-reporter", "Tells the controller, for `grigri why`, of workers that have failed three times in a row. It sleeps while none fails",
				inMachine + "hostSuite.TestAWorkerThatKeepsFailingIsReported"},
			{"host-firewall", "Keeps the [firewall](network.md) in force, from the saved rules until it is connected. Absent on `local`", byFirewall},
			{"upgrader", "Reports the running version. It [tries a newer one](upgrades.md) that the model wants, and otherwise opens the check gate", byUpgrade},
			{"upgrade-check-gate", "Opens once the agent is known to run the right version, and stays open until the process ends",
				inMachine + "machineSuite.TestCheckGateWaitsForTheController"},
			{"upgrade-check-flag", "Is set while that gate is open", inController + "TestOutOfDateAgentServesButRunsNoGatedWorker"},
			{"upgrade-steps-runner", "Runs the steps since `upgradedToVersion`, records the new version and opens the steps gate", bySteps},
			{"upgrade-steps-gate", "Opens once the steps are done, and stays open until the process ends", bySteps},
			{"upgrade-steps-flag", "Is set while that gate is open", bySteps},
			{"migration-inactive-flag", "Is set unless the model is moving", byMigration},
			{"migration-fortress", "Shows when the workers have stopped for a migration", byMigration},
			{"migration-minion", "Reports that they have, tries the agent's login on the target, and saves the target in agent.conf", byMigration},
			{"unit-agent-deployer", "Installs and runs each unit's agent; deletes a dead unit's files and record. It outlasts a migration, since the units' own minions run in it",
				inMachine + "deployerSuite.TestUnitsComeAndGo"},
			{"machiner", "Reports the host's name and addresses. Makes a dying machine dead once its units and containers are gone, and ends the agent",
				inMachine + "machineSuite.TestMachineStartsAndIsRemoved"},
			{"state-converter", "Gives the agent `JobManageModel` when its machine is to be a [controller](high-availability.md), and takes the job and the keys away when it no longer is", byFailover},
			{"serving-info-setter", "Fetches the controller's keys into agent.conf once the store expects the machine, which starts `state`", byFailover},
			{"machine-action-runner", "Runs the [commands](actions.md) that `grigri exec` sends, and installs `juju-exec`", script + "actions.txtar"},
			{"lxd-container-provisioner", "Starts, polls and stops the machine's [containers](containers.md). Absent in a container and on `local`", byContainers},
			// Only as far as its report that the host has no /dev/kvm: no test starts a virtual machine.
			{"kvm-container-provisioner", "The same for its virtual machines, or reports that the host cannot run any", byContainers},
			{"storage-provisioner", "Makes, attaches, detaches and destroys the [storage](storage.md) that lives on the machine", script + "storage.txtar"},
			{"disk-manager", "Reports the block devices", inMachine + "hostSuite.TestNewDeviceAppearsInTheRecord"},
			{"reboot-executor", "[Reboots](hosts.md#reboots) the machine when a unit asks, once no hook runs", inMachine + "hostSuite.TestRebootWaitsForTheHookAndHappensOnce"},
			{"proxy-config-updater", "Writes the model's proxies for apt and login shells, and sets them in the agent's environment", inMachine + "hostSuite.TestProxyFilesFollowTheModel"},
			{"ssh-authkeys-updater", "Keeps the model's keys in ubuntu's `authorized_keys`", inMachine + "hostSuite.TestAuthorizedKeysFollowTheModelAndKeepOthers"},
			{"ssh-identity-writer", "On a controller, writes its SSH key to `system-identity`, and stops", "tests hostSuite.TestKeysAndReboot"},
			{"host-key-reporter", "Reports the SSH host keys, and then leaves the engine", inMachine + "hostSuite.TestHostKeysAreReportedOnceThereAreAny"},
			{"logging-config-updater", "Applies the model's `logging-config`", inMachine + "machineSuite.TestLevelsFollowModelConfig"},
			{"log-sender", "Sends the log to the controller", inMachine + "machineSuite.TestOutageStopsTheDependentsAndLosesNoLog"},
			{"api-address-updater", "Saves the controllers' addresses in agent.conf", byNewAddress},
		},
	}
}

func controllerSet() set {
	return set{
		name:      "controller",
		manifolds: func(env common.Env) dependency.Manifolds { return controller.Manifolds(env) },
		entries: []entry{
			{"state-config-watcher", "Says whether agent.conf has serving info. It runs everywhere", inController + "TestServingInfoStartsTheStoreAndATakenPortIsRetried"},
			{"state", "Runs the store. It never replaces a missing one with an empty one", inController + "TestServingInfoStartsTheStoreAndATakenPortIsRetried"},
			{"api-server", "Serves the [API](api.md)", inController + "TestBootstrappedControllerServesAndRunsEachModel"},
			{"log-pruner", "Keeps this controller's logs within their [budgets](budgets.md#logs), and deletes those of removed models", inController + "TestPrunersFollowTheControllersConfig"},
			{"transaction-pruner", "[Compacts and defragments](budgets.md#the-store) the store", inController + "TestPrunersFollowTheControllersConfig"},
			{"blob-replicator", "Copies the charms, resources and agents that only other controllers have", byFailover},
			{"model-worker-manager", "Runs an engine for each model", inController + "TestBootstrappedControllerServesAndRunsEachModel"},
			{"certificate-updater", "Reissues the API's certificate when the machine's addresses change. Open connections are kept. [Expiry](monitoring.md#certificates) is `api-server`'s own concern",
				inController + "TestCertificateFollowsTheMachinesAddresses"},
			{"restore-watcher", "Keeps other agents and users out until a [restore](backup.md) is confirmed", "internal/agents/controller restoreSuite.TestTheWatcherOpensWhenConfirmedOrAbandoned"},
			{"is-primary-controller-flag", "Is set on one controller at a time", byFailover},
			{"peer-grouper", "Lets controller machines into the store, gives them votes, takes them out, and publishes their addresses", byFailover},
			{"txn-resumer", "Finishes jobs of several transactions that a crash cut short, on any controller", inController + "TestWorkLeftByACrashIsFinished"},
			{"upgrade-conductor", "Takes an [upgrade](upgrades.md#on-the-controller) through its phases and migrates the store", byUpgrade},
			{"tools-version-checker", "Records the newest version that exists. It upgrades nothing", inController + "TestNewerVersionsShowAsAvailable"},
		},
	}
}

func modelSet() set {
	const byAddress = inModel + "engineSuite.TestMovesToANewAddressWithThePasswordThatItBorrowed"
	const byReport = inModel + "engineSuite.TestReportAndFailuresReachTheUser"
	return set{
		name:      "model",
		manifolds: func(env common.Env) dependency.Manifolds { return model.Manifolds(env, nil) },
		migrates:  true,
		outlasting: map[string]string{
			"agent": passive, "clock": passive, "api-config-watcher": passive, "api-caller": passive, "engine-reporter": passive,
			"failure-reporter": passive, "is-responsible-flag": passive, "not-dead-flag": passive, "not-alive-flag": passive,
			"spaces-imported-gate": passive, "spaces-imported-flag": passive,
			"migration-inactive-flag": migrating, "migration-fortress": migrating, "migration-master": migrating,
			"undertaker": "a dying model cannot migrate, and it stops with environ-tracker",
		},
		entries: []entry{
			{"agent", "Offers the controller machine's agent.conf, read-only and with this model's tag", inController + "TestModelsCannotChangeTheAgent"},
			{"clock", "Offers the clock that drives the periodic workers", byImages},
			{"api-config-watcher", "As on a machine", byAddress},
			{"api-caller", "Connects with the controller machine's credentials, and never changes them", byAddress},
			{"engine-reporter", "As on a machine", byReport},
			{"failure-reporter", "As on a machine", byReport},
			{"is-responsible-flag", "Holds the model's lease", inModel + "engineSuite.TestWaitsForTheLease"},
			{"not-dead-flag", "Is set while the model is alive or dying", inModel + "engineSuite.TestControllerModelStopsAtDead"},
			{"not-alive-flag", "Is set while the model is dying or dead", byModelsLife},
			{"migration-inactive-flag", "As on a machine", byMigration},
			{"migration-fortress", "As on a machine", byMigration},
			{"migration-master", "Takes a [migration](migration.md) through its phases", byMigration},
			{"environ-tracker", "Opens the cloud, and passes model config on to it", inModel + "engineSuite.TestNewConfigReachesTheProviderInPlace"},
			{"space-importer", "Copies the cloud's subnets into the model, then opens the gate", byImport},
			{"spaces-imported-gate", "Opens after the first import", byImport},
			{"spaces-imported-flag", "Is set while that gate is open", byImport},
			{"compute-provisioner", "Starts an instance for each new machine, stops those of dead ones, and [harvests](lxd.md#harvesting) strays",
				inModel + "provisionerSuite.TestStartsAnInstanceWhoseAgentCanLogIn"},
			{"instance-poller", "[Copies](containers.md#keeping-track-of-instances) instances' addresses and status from the cloud", inModel + "pollerSuite.TestChangesInTheCloudShowInStatus"},
			{"image-metadata-updater", "Records the newest [images](lxd.md#published-images) on the model's server. Absent unless the cloud is LXD", byImages},
			{"storage-provisioner", "Makes, attaches, detaches and destroys LXD volumes", "tests/system storageSuite.TestMountsAndVolumes"},
			{"firewaller", "Works out what each machine's [firewall](network.md) lets in", byFirewall},
			{"unit-assigner", "Puts new units on machines", byModelsLife},
			{"application-scaler", "Replaces lost and removed units, up to an application's [minimum](min-units.md)", inModel + "engineSuite.TestLostAndRemovedUnitsAreReplaced"},
			{"rolling-refresher", "Gives each unit its turn in a [rolling refresh](refresh.md#one-unit-at-a-time)", script + "refresh.txtar"},
			{"charm-revision-updater", "Records the newest revision on [Charmhub](charmhub.md) for each application that came from there",
				inModel + "engineSuite.TestOnlyCharmhubCharmsAreCheckedForUpdates"},
			{"metric-worker", "Posts charms' [metrics](metrics.md) to the collector, if the model has one", inModel + "engineSuite.TestCollectorReceivesTheBatchesThatWaitedForIt"},
			{"action-pruner", "Deletes the operations that are too old, or do not fit the model's budget", script + "actions.txtar"},
			{"status-history-pruner", "Keeps the [status history](inspecting.md#status-history) within the model's budget", script + "history.txtar"},
			{"state-cleaner", "Removes what dying applications, machines and models contain", byModelsLife},
			{"machine-undertaker", "Deletes the records of machines whose instances are gone, and with them their addresses",
				inModel + "lxdSuite.TestADeadContainerGoesAndItsAddressIsTrustedNoMore"},
			{"undertaker", "Makes an empty dying model dead, releases its share of the cloud and deletes it. The controller's own model stops at dead", byModelsLife},
		},
	}
}

func unitSet() set {
	return set{
		name:      "unit",
		manifolds: func(env common.Env) dependency.Manifolds { return unit.Manifolds(env, nil) },
		migrates:  true,
		outlasting: map[string]string{
			"agent": passive, "api-config-watcher": passive, "api-caller": passive, "engine-reporter": passive,
			"failure-reporter": passive, "upgrader": passive, "metered-flag": passive,
			"migration-inactive-flag": migrating, "migration-fortress": migrating, "migration-minion": migrating,
			"log-sender": "the log follows the model",
		},
		entries: []entry{
			{"agent", "Offers the unit's own agent.conf", byUnitsAgent},
			{"api-config-watcher", "As on a machine", byUnitsAgent},
			{"api-caller", "As on a machine", byUnitsAgent},
			{"engine-reporter", "As on a machine", script + "seeing.txtar"},
			{"failure-reporter", "As on a machine", "tests whySuite.TestCrashLoopingWorker"},
			{"log-sender", "As on a machine", byUnitsAgent},
			{"upgrader", "Reports the running version, and fails while it is older than the machine's", byUpgrade},
			{"migration-inactive-flag", "As on a machine, but falls only between hooks", byMigration},
			{"migration-fortress", "As on a machine", byMigration},
			{"migration-minion", "As on a machine", byMigration},
			{"logging-config-updater", "As on a machine", byUnitsAgent},
			{"api-address-updater", "As on a machine", byUnitsAgent},
			{"proxy-config-updater", "Keeps the proxy variables that hooks get", inUniter + "hostSuite.TestHooksSeeTheProxyVariables"},
			{"leadership-tracker", "Claims and renews the application's leadership", inUniter + "lifecycleSuite.TestPeersAndLeadership"},
			{"hook-retry-strategy", "Says whether failed hooks run again", inUniter + "recoverySuite.TestAutomaticRetry"},
			{"uniter", "Runs the [charm](charms.md)", inUniter + "lifecycleSuite.TestFromInstallToDead"},
			{"charm-dir", "Keeps the metering hooks out of a charm that is being replaced", inUniter + "metricsSuite.TestNoMetricsHookRunsDuringARefresh"},
			{"metered-flag", "Is set while a started charm has [metrics](metrics.md)", inUniter + "metricsSuite.TestOnlyACharmWithMetricsHasMeteringWorkers"},
			{"metric-spool", "Queues batches of metrics on disk", inUniter + "metricsSuite.TestSendsWhatAnEarlierAgentSpooled"},
			{"metric-collect", "Runs `collect-metrics`, with or without the controller", inUniter + "metricsSuite.TestCollectsWhileTheControllerIsAway"},
			{"metric-sender", "Empties the spool into the controller", inUniter + "metricsSuite.TestCollectsWhileTheControllerIsAway"},
			{"meter-status", "Runs `meter-status-changed`. Without the controller the status turns amber, and then red",
				inUniter + "metricsSuite.TestHookSeesTheMeterStatusWithAndWithoutTheController"},
		},
	}
}
