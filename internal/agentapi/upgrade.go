package agentapi

import (
	"context"
	"time"

	"github.com/grigri-dev/grigri/core/tools"
	"github.com/grigri-dev/grigri/core/version"
)

// Upgrader is the client of the facade through which a machine changes its version.
type Upgrader struct{ facade }

// NewUpgrader returns a client of the Upgrader facade.
func NewUpgrader(caller Caller) Upgrader { return Upgrader{facade{caller, "Upgrader"}} }

// UpgradeOrders is what a machine is to do about its version.
type UpgradeOrders struct {
	Version version.Number `json:"version"`
	// Attempt names the upgrade that asked for Version.
	Attempt  string        `json:"attempt,omitempty"`
	Archives []tools.Tools `json:"archives,omitempty"`
	// Timeout is how long a new version may go without being healthy.
	Timeout time.Duration `json:"timeout,omitempty"`
	// Failed means that the machine has gone back from this attempt already.
	Failed bool `json:"failed,omitempty"`

	// Hold names an upgrade of the controller, during which no hook is to run.
	Hold string `json:"hold,omitempty"`
	// Interrupt lets a controller restart in the middle of a hook.
	Interrupt bool `json:"interrupt,omitempty"`
	// Provisional means that a controller may yet be told to go back.
	Provisional bool `json:"provisional,omitempty"`
	// RollCall asks a controller to answer with UpgradeReady.
	RollCall bool `json:"roll-call,omitempty"`
	// Final means that the store has been handed to Version, so a controller is to keep it at once.
	Final bool `json:"final,omitempty"`
	// Yield means that another controller is to go back first.
	Yield bool `json:"yield,omitempty"`
}

// UpgradeStage is how far a machine has come in an upgrade.
type UpgradeStage string

// The stages, in order.
const (
	UpgradeDownloading UpgradeStage = "downloading"
	// UpgradeWaiting is for a machine whose hook or task has yet to end.
	UpgradeWaiting UpgradeStage = "waiting"
	UpgradeTrying  UpgradeStage = "trying"
	UpgradeHealthy UpgradeStage = "healthy"
	// UpgradeReady answers a roll call.
	UpgradeReady UpgradeStage = "ready"
	// UpgradeFailed is for a machine that runs the old version, and will not try again unasked.
	UpgradeFailed UpgradeStage = "failed"
)

// UpgradeReport is a machine's word on an upgrade.
type UpgradeReport struct {
	Attempt string       `json:"attempt"`
	Stage   UpgradeStage `json:"stage"`
	// Message says what the machine waits for, or why it failed.
	Message string `json:"message,omitempty"`
}

// HoldArgs names the upgrade for which a machine holds its hooks back.
type HoldArgs struct {
	Attempt string `json:"attempt"`
}

// Unheld names the connected machines that have yet to do so.
type Unheld struct {
	Machines []string `json:"machines"`
}

// Watch follows the machine's orders.
func (u Upgrader) Watch() Watch[UpgradeOrders] { return watch[UpgradeOrders](u.facade, "Watch") }

// Report says how the machine's upgrade goes. One on an earlier attempt is ignored.
func (u Upgrader) Report(ctx context.Context, report UpgradeReport) error {
	return u.do(ctx, "Report", report)
}

// Holding says that no hook or task runs on the machine, or will until the upgrade is over.
func (u Upgrader) Holding(ctx context.Context, attempt string) error {
	return u.do(ctx, "Holding", HoldArgs{Attempt: attempt})
}

// Unheld tells a controller which machines, in any model, may still be running a hook.
func (u Upgrader) Unheld(ctx context.Context) ([]string, error) {
	unheld, err := ask[Unheld](ctx, u.facade, "Unheld", nil)
	return unheld.Machines, err
}
