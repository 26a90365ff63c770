// Package instancecfg describes everything that a new machine needs in order
// to run its agent. Package cloudconfig renders the description as user-data.
//
// A constructor makes an InstanceConfig, FinishInstanceConfig adds the model's
// settings, SetTools adds the agent binaries, and VerifyConfig says whether the
// result is complete. Nothing here touches a machine.
package instancecfg

import (
	"fmt"
	"maps"
	"net"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/core/constraints"
	"github.com/grigri-dev/grigri/core/proxy"
	"github.com/grigri-dev/grigri/core/tools"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/names"
)

// The ports of a controller, unless it is given others.
const (
	DefaultAPIPort   = 17070
	DefaultStatePort = 37017
)

// BootstrapNonce is the nonce of every controller's first machine.
const BootstrapNonce = "user-admin:bootstrap"

// InstanceConfig describes one new machine.
type InstanceConfig struct {
	MachineId string
	// MachineNonce ties the machine's agent to this one instance.
	MachineNonce string
	// Series is the system that the host must run, as a code name such as
	// "noble" or a base such as "ubuntu@24.04". If it is empty, any will do.
	Series string
	// Tags are for the cloud to put on the instance.
	Tags          map[string]string
	Jobs          []agent.Job
	ControllerTag names.ControllerTag

	// APIInfo says where the agent logs in, with a password that it then
	// replaces. At bootstrap the password is the admin user's.
	APIInfo *api.Info
	// StoreInfo is needed only on controllers.
	StoreInfo *StoreInfo

	DataDir         string
	LogDir          string
	MetricsSpoolDir string
	// CloudInitOutputLog must be in a directory that exists already.
	CloudInitOutputLog      string
	MachineAgentServiceName string

	// MachineContainerType, such as "lxd", is empty unless the machine is a container.
	MachineContainerType string
	// MachineContainerHostname, if set, is the name that cloud-init gives the host.
	MachineContainerHostname string

	// AuthorizedKeys has one SSH public key on each line.
	AuthorizedKeys string
	// AgentEnvironment becomes the values of agent.conf.
	AgentEnvironment map[string]string
	// CloudInitUserData is the operator's own cloud-config, to be merged in.
	CloudInitUserData string

	ProxySettings    proxy.Settings
	AptProxySettings proxy.Settings
	// AptMirror replaces the distribution's main package archive.
	AptMirror string
	// DisableSSLHostnameVerification applies to apt, whose packages are signed.
	// The agent's download is verified regardless.
	DisableSSLHostnameVerification bool
	// PreferIPv6 puts a controller's IPv6 addresses first.
	PreferIPv6            bool
	EnableOSRefreshUpdate bool
	EnableOSUpgrade       bool

	// Bootstrap marks a controller's first machine. The fields that follow are for it alone.
	Bootstrap        bool
	StateServingInfo *agent.ServingInfo
	ControllerName   string
	Cloud            Cloud
	InstanceId       string
	// InstanceBase is the system that the instance turned out to run.
	InstanceBase string
	// Addresses are the instance's. The controller's certificate names them.
	Addresses []Address
	// PublicAddress and PrivateAddress are the operator's, if any, and outrank Addresses.
	PublicAddress, PrivateAddress string
	// HardwareCharacteristics is such as "arch=amd64 cores=2 mem=4096M".
	HardwareCharacteristics string
	// Config describes the controller model.
	Config *ModelConfig
	// HostedModelConfig has the "name" and "uuid" of the first hosted model, and
	// any settings in which it differs from the controller model.
	HostedModelConfig map[string]any
	// ModelDefaults is inherited by every model.
	ModelDefaults config.Model
	// Constraints is for this machine, and ModelConstraints for both first models.
	Constraints      constraints.Value
	ModelConstraints constraints.Value

	// tools has one list for each architecture.
	tools []tools.List
}

// StoreInfo says how a controller reaches the other members of the store.
type StoreInfo struct {
	// Addrs are the members' addresses, as host:port.
	Addrs []string
	// CACert is the authority that only the members trust, as PEM.
	CACert string
	// Tag is nil at bootstrap, and otherwise the machine's.
	Tag names.Tag
	// Password is the first password of the machine's agent.
	Password string
}

// Cloud says how a controller reaches its provider.
type Cloud struct {
	Name       string
	Type       string
	Region     string
	Endpoint   string
	Attributes map[string]string
}

// Address is an IP address or host name of an instance.
type Address struct {
	Value string
	// Scope is "public", "local-cloud" or "local-machine".
	Scope string
}

// NewInstanceConfig describes a machine that hosts units. It fails if series is
// neither empty nor a release of Ubuntu or Debian.
func NewInstanceConfig(controller names.ControllerTag, machineID, machineNonce, series string, storeInfo *StoreInfo, apiInfo *api.Info) (*InstanceConfig, error) {
	if !knownSeries(series) {
		return nil, errors.NewNotSupported(nil, fmt.Sprintf("cannot install an agent on %q: want a release of Ubuntu or Debian", series))
	}
	paths := agent.PathsUnder("/")
	return &InstanceConfig{
		MachineId:               machineID,
		MachineNonce:            machineNonce,
		Series:                  series,
		Tags:                    map[string]string{},
		Jobs:                    []agent.Job{agent.JobHostUnits},
		ControllerTag:           controller,
		APIInfo:                 apiInfo,
		StoreInfo:               storeInfo,
		DataDir:                 paths.DataDir,
		LogDir:                  paths.LogDir,
		MetricsSpoolDir:         paths.MetricsSpoolDir,
		CloudInitOutputLog:      "/var/log/cloud-init-output.log",
		MachineAgentServiceName: "jujud-" + names.NewMachineTag(machineID).String(),
	}, nil
}

// NewBootstrapInstanceConfig describes a controller's first machine.
func NewBootstrapInstanceConfig(controller names.ControllerTag, cons, modelCons constraints.Value, series string) (*InstanceConfig, error) {
	icfg, err := NewInstanceConfig(controller, "0", BootstrapNonce, series, nil, nil)
	if err != nil {
		return nil, err
	}
	icfg.Bootstrap = true
	icfg.Jobs = []agent.Job{agent.JobManageModel, agent.JobHostUnits}
	icfg.Constraints, icfg.ModelConstraints = cons, modelCons
	return icfg, nil
}

func knownSeries(series string) bool {
	if base, err := charm.ParseBase(series); err == nil {
		return base.String() == series && (base.Name == "ubuntu" || base.Name == "debian")
	}
	_, ubuntu := charm.SeriesBase(series)
	return ubuntu || slices.Contains([]string{"", "bullseye", "bookworm", "trixie", "forky"}, series)
}

func (cfg *InstanceConfig) tag() names.MachineTag { return names.NewMachineTag(cfg.MachineId) }

// ToolsDir is the link through which the machine's agent is run.
func (cfg *InstanceConfig) ToolsDir() string {
	return path.Join(cfg.DataDir, "tools", cfg.tag().String())
}

// ApiHostAddrs lists where the agent finds its controller, best first.
func (cfg *InstanceConfig) ApiHostAddrs() []string {
	var port int
	var known []string
	if cfg.StateServingInfo != nil {
		port = cfg.StateServingInfo.APIPort
	}
	if cfg.APIInfo != nil {
		known = cfg.APIInfo.Addrs
	}
	return cfg.hostAddrs(port, known)
}

// hostAddrs puts a first controller's own port before the known addresses.
func (cfg *InstanceConfig) hostAddrs(ownPort int, known []string) []string {
	var first, rest []string
	if cfg.Bootstrap {
		host := "localhost"
		if cfg.PreferIPv6 {
			host = "::1"
		}
		first = append(first, net.JoinHostPort(host, strconv.Itoa(ownPort)))
	}
	for _, address := range known {
		if parsed, _ := netip.ParseAddrPort(address); cfg.PreferIPv6 && parsed.Addr().Is6() {
			first = append(first, address)
		} else {
			rest = append(rest, address)
		}
	}
	return append(first, rest...)
}

// AgentConfig returns the first agent.conf of the agent with the given tag.
func (cfg *InstanceConfig) AgentConfig(tag names.Tag, toolsVersion version.Number) (agent.Config, error) {
	if cfg.APIInfo == nil {
		return agent.Config{}, errors.NewNotValid(nil, "cannot make agent.conf: missing API info")
	}
	conf := agent.Config{
		Tag:               tag,
		Paths:             agent.Paths{DataDir: cfg.DataDir, LogDir: cfg.LogDir, MetricsSpoolDir: cfg.MetricsSpoolDir},
		Nonce:             cfg.MachineNonce,
		Jobs:              slices.Clone(cfg.Jobs),
		UpgradedToVersion: toolsVersion,
		CACert:            cfg.APIInfo.CACert,
		Controller:        cfg.ControllerTag,
		Model:             cfg.APIInfo.ModelTag,
		APIAddresses:      cfg.ApiHostAddrs(),
		OldPassword:       cfg.APIInfo.Password,
		Values:            map[string]string{},
	}
	maps.Copy(conf.Values, cfg.AgentEnvironment)
	var statePort int
	if cfg.Bootstrap && cfg.StateServingInfo != nil {
		conf.Serving = new(*cfg.StateServingInfo)
		statePort = conf.Serving.StatePort
	}
	if store := cfg.StoreInfo; store != nil {
		conf.OldPassword = store.Password
		conf.Values[agent.StoreAddresses] = strings.Join(cfg.hostAddrs(statePort, store.Addrs), ",")
		if conf.Serving != nil {
			conf.Serving.PeerCACert = store.CACert
		}
	}
	return conf, errors.Annotate(conf.Validate(), "cannot make agent.conf")
}
