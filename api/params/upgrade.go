package params

import (
	"time"

	"github.com/grigri-dev/grigri/core/version"
)

// DefaultUpgradeTimeout stands in for a zero UpgradeArgs.Timeout.
const DefaultUpgradeTimeout = 10 * time.Minute

// UpgradeArgs is the argument of Upgrades.Start. In the controller's model, it upgrades the controller.
type UpgradeArgs struct {
	Version version.Number `json:"version"`
	// Timeout is how long a new agent may go without being healthy.
	Timeout time.Duration `json:"timeout,omitempty"`
	// InterruptHooks restarts agents without waiting for their hooks, which then run again.
	InterruptHooks bool `json:"interrupt-hooks,omitempty"`
	// IgnoreAgentVersions lets the controller leave a model more than one upgrade behind.
	IgnoreAgentVersions bool `json:"ignore-agent-versions,omitempty"`
	DryRun              bool `json:"dry-run,omitempty"`
	// Offered has the architectures whose binaries the client could upload after a dry run.
	Offered []string `json:"offered,omitempty"`
}

// UpgradePlan is what an upgrade does.
type UpgradePlan struct {
	From version.Number `json:"from"`
	// Machines are those that do not run the version yet.
	Machines []string `json:"machines"`
	// Upload has those of the offered architectures that the controller wants.
	Upload []string `json:"upload"`
}

// UpgradeProgress is how a model's latest upgrade stands.
type UpgradeProgress struct {
	// Waiting says what it waits for, and is empty once it has ended or only Down machines are left.
	Waiting string `json:"waiting,omitempty"`
	// Failure says why the controller, or a machine, has kept the old version.
	Failure string `json:"failure,omitempty"`
	// Down has the machines that will upgrade when their agents next connect.
	Down []string `json:"down,omitempty"`
}
