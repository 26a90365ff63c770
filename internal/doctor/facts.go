package doctor

import (
	"time"

	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/vitals"
)

// Route is where a controller serves Facts to a superuser, with or without quorum.
const Route = "/introspection/facts"

// Facts is what one controller has found out. Clients of other releases read it, so it only gains fields.
type Facts struct {
	// Asked is the id of that controller's machine, and Time its clock. Every Skew is from that clock.
	Asked string    `json:"asked"`
	Time  time.Time `json:"time"`
	// StatePort is where the controllers' stores reach each other.
	StatePort   int          `json:"state-port"`
	Controllers []Controller `json:"controllers"`
	Models      []Model      `json:"models"`
	// Upgrade describes the controller's upgrade, if one is under way.
	Upgrade string `json:"upgrade,omitempty"`
}

// Controller is one controller machine.
type Controller struct {
	ID    string `json:"id"`
	Voter bool   `json:"voter,omitempty"`
	// Joining says what one without a vote waits for, if anything.
	Joining string `json:"joining,omitempty"`
	// Error says why it did not answer, in which case the rest is zero.
	Error string `json:"error,omitempty"`

	Quorum     bool           `json:"quorum,omitempty"`
	Version    version.Number `json:"version,omitzero"`
	Skew       time.Duration  `json:"skew,omitempty"`
	Disks      []vitals.Disk  `json:"disks,omitempty"`
	StoreSize  int64          `json:"store-size,omitempty"`
	StoreQuota int64          `json:"store-quota,omitempty"`
	// Certificates has the end of each of APICertificate, StoreCertificate and Authority.
	Certificates map[string]time.Time `json:"certificates,omitempty"`
}

// The keys of Controller.Certificates.
const (
	APICertificate   = "api"
	StoreCertificate = "store"
	Authority        = "ca"
)

// Model is one model, and those of its agents that have ever started and are not Dead.
type Model struct {
	// Name includes the owner.
	Name         string `json:"name"`
	IsController bool   `json:"is-controller,omitempty"`
	// Version is what its agents should run.
	Version  version.Number           `json:"version"`
	Failing  []agentapi.FailingWorker `json:"failing,omitempty"`
	Machines []Machine                `json:"machines,omitempty"`
	// Units has only those with failing workers.
	Units []Agent `json:"units,omitempty"`
}

// Agent is that of a machine or a unit.
type Agent struct {
	ID      string                   `json:"id"`
	Failing []agentapi.FailingWorker `json:"failing,omitempty"`
}

// Machine is a machine's agent, and what it has said of its host.
type Machine struct {
	Agent
	IsController bool           `json:"is-controller,omitempty"`
	Connected    bool           `json:"connected,omitempty"`
	Version      version.Number `json:"version,omitzero"`
	// Upgrading says that an upgrade under way has yet to finish with it, and has not taken it for down.
	Upgrading bool `json:"upgrading,omitempty"`
	// Heard says that it has reported its clock and disks.
	Heard bool          `json:"heard,omitempty"`
	Skew  time.Duration `json:"skew,omitempty"`
	Disks []vitals.Disk `json:"disks,omitempty"`
}

// HasQuorum reports whether the controller that was asked has. Otherwise Models may be out of date.
func (f Facts) HasQuorum() bool { return f.asked().Quorum }

func (f Facts) asked() Controller {
	for _, controller := range f.Controllers {
		if controller.ID == f.Asked {
			return controller
		}
	}
	return Controller{}
}

func (f Facts) answering() (controllers []Controller) {
	for _, controller := range f.Controllers {
		if controller.Error == "" {
			controllers = append(controllers, controller)
		}
	}
	return controllers
}
