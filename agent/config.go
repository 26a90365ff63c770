// Package agent holds what an agent knows about itself: who it is, where its
// files are and how it reaches its controller.
//
// It owns agent.conf. The file is replaced atomically and is on disk before a
// change is visible, so a crash leaves either the old configuration or the new.
// A copy of the last good one is kept beside it.
package agent

import (
	"maps"
	"net"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/names"
)

// Job is a duty of a machine agent.
type Job string

// The jobs. A machine with JobManageModel is a controller.
const (
	JobHostUnits   Job = "JobHostUnits"
	JobManageModel Job = "JobManageModel"
)

// Keys of Config.Values.
const (
	// ProviderType is the type of the cloud that made the machine.
	ProviderType = "PROVIDER_TYPE"
	// ContainerType is such as "lxd" if the machine is a container.
	ContainerType = "CONTAINER_TYPE"
	// StoreAddress is where the store's other members reach a controller, once there are any.
	StoreAddress = "STORE_ADDRESS"
	// StoreAddresses lists, with commas, the members from which one with a StoreAddress may copy the store.
	StoreAddresses = "STORE_ADDRESSES"
	// AgentServiceName is the service that runs the machine agent.
	AgentServiceName = "AGENT_SERVICE_NAME"
	// BindAddress, if set, is the machine's only address: it shares its host with others.
	BindAddress = "BIND_ADDRESS"
	// RootDir, if set, is the directory that stands for the machine's "/".
	RootDir = "ROOT_DIR"
)

// Config is the content of agent.conf.
type Config struct {
	// Tag is a machine or unit tag.
	Tag   names.Tag
	Paths Paths
	// Nonce ties a machine agent to one instance.
	Nonce string
	Jobs  []Job
	// UpgradedToVersion is the last version whose upgrade steps all ran.
	UpgradedToVersion version.Number
	CACert            string
	Controller        names.ControllerTag
	Model             names.ModelTag
	// APIAddresses lists the controllers as host:port.
	APIAddresses []string
	// APIPassword is empty in a new configuration, whose agent logs in once
	// with OldPassword and then chooses its own.
	APIPassword string
	OldPassword string
	Values      map[string]string
	// Serving is nil except on controllers.
	Serving *ServingInfo
}

// ServingInfo is what a controller needs to run the store and the API. Keys
// and certificates are PEM.
type ServingInfo struct {
	APIPort   int
	StatePort int
	// Cert and PrivateKey identify the API server.
	Cert         string
	PrivateKey   string
	CAPrivateKey string
	// PeerCACert and PeerCAKey are the CA that only the store's members trust.
	PeerCACert string
	PeerCAKey  string
	// SystemIdentity is the controller's SSH private key.
	SystemIdentity string
}

// Clone returns a copy that shares nothing with c.
func (c Config) Clone() Config {
	c.Jobs = slices.Clone(c.Jobs)
	c.APIAddresses = slices.Clone(c.APIAddresses)
	c.Values = maps.Clone(c.Values)
	if c.Serving != nil {
		serving := *c.Serving
		c.Serving = &serving
	}
	return c
}

// Dir is the agent's own directory.
func (c Config) Dir() string { return Dir(c.Paths.DataDir, c.Tag) }

// IsController reports whether the agent has JobManageModel.
func (c Config) IsController() bool { return slices.Contains(c.Jobs, JobManageModel) }

func (c Config) isMachine() bool { return c.Tag.Kind() == names.MachineTagKind }

// Validate returns a NotValid error, naming the key in agent.conf, if an agent
// could not run with c.
func (c Config) Validate() error {
	switch c.Tag.(type) {
	case names.MachineTag, names.UnitTag:
	case nil:
		return invalid("tag is missing")
	default:
		return invalid("tag %q is neither a machine nor a unit", c.Tag)
	}
	if _, err := names.ParseTag(c.Tag.String()); err != nil {
		return invalid("tag: %v", err)
	}
	switch {
	case !filepath.IsAbs(c.Paths.DataDir):
		return invalid("datadir %q is not an absolute path", c.Paths.DataDir)
	case !filepath.IsAbs(c.Paths.LogDir):
		return invalid("logdir %q is not an absolute path", c.Paths.LogDir)
	case c.UpgradedToVersion == version.Number{}:
		return invalid("upgradedToVersion is missing")
	case c.CACert == "":
		return invalid("cacert is missing")
	case !names.IsValidController(c.Controller.Id()):
		return invalid("controller is missing, or is not of the form controller-UUID")
	case !names.IsValidModel(c.Model.Id()):
		return invalid("model is missing, or is not of the form model-UUID")
	case c.APIPassword == "" && c.OldPassword == "":
		return invalid("apipassword and oldpassword are both missing")
	case len(c.APIAddresses) == 0:
		return invalid("apiaddresses is missing")
	}
	for _, address := range c.APIAddresses {
		host, port, err := net.SplitHostPort(address)
		if number, _ := strconv.Atoi(port); err != nil || host == "" || !isPort(number) {
			return invalid("apiaddresses has %q, which is not of the form host:port", address)
		}
	}
	for _, job := range c.Jobs {
		if job != JobHostUnits && job != JobManageModel {
			return invalid("jobs has %q, which is neither %s nor %s", job, JobHostUnits, JobManageModel)
		}
	}
	if c.Serving != nil {
		return c.Serving.validate()
	}
	return nil
}

func (s ServingInfo) validate() error {
	switch {
	case s.Cert == "":
		return invalid("controllercert is missing")
	case s.PrivateKey == "":
		return invalid("controllerkey is missing")
	case !isPort(s.APIPort):
		return invalid("apiport %d is not a port number", s.APIPort)
	case !isPort(s.StatePort):
		return invalid("stateport %d is not a port number", s.StatePort)
	}
	return nil
}

func isPort(n int) bool { return n > 0 && n < 1<<16 }

func invalid(format string, args ...any) error {
	return errors.WithType(errors.Errorf(format, args...), errors.NotValid)
}
