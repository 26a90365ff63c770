package instancecfg

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/core/proxy"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/password"
	"github.com/grigri-dev/grigri/internal/pki"
	"github.com/grigri-dev/grigri/names"
)

// ErrNoAuthorizedKeys says that nobody could reach the machine over SSH. A caller
// who accepts that may use the configuration of any machine but a first controller.
const ErrNoAuthorizedKeys = errors.ConstError("model configuration has no authorized-keys")

// The keys of InstanceTags.
const (
	TagModel        = "juju-model-uuid"
	TagController   = "juju-controller-uuid"
	TagIsController = "juju-is-controller"
)

// ModelConfig is a model's settings, and the facts about it that are not settings.
type ModelConfig struct {
	Settings config.Model
	// Type is the provider's, such as "lxd".
	Type           string
	UUID           string
	ControllerUUID string
	AgentVersion   version.Number
	// SystemKey, the controller's SSH public key, is authorized beside the model's keys.
	SystemKey string

	// The rest is needed only at bootstrap. A zero port stands for the default.
	CACert             string
	CAPrivateKey       string
	AdminSecret        string
	APIPort, StatePort int
}

// PopulateInstanceConfig sets what an InstanceConfig takes from its model. It
// is for callers who have no ModelConfig.
func PopulateInstanceConfig(icfg *InstanceConfig, providerType, authorizedKeys string, sslHostnameVerification bool,
	proxySettings, aptProxySettings proxy.Settings, aptMirror string, preferIPv6, enableOSRefreshUpdates, enableOSUpgrade bool,
) error {
	if icfg.AgentEnvironment == nil {
		icfg.AgentEnvironment = make(map[string]string)
	}
	icfg.AgentEnvironment[agent.ProviderType] = providerType
	icfg.AgentEnvironment[agent.ContainerType] = icfg.MachineContainerType
	icfg.AuthorizedKeys = authorizedKeys
	icfg.DisableSSLHostnameVerification = !sslHostnameVerification
	icfg.ProxySettings, icfg.AptProxySettings, icfg.AptMirror = proxySettings, aptProxySettings, aptMirror
	icfg.PreferIPv6 = preferIPv6
	icfg.EnableOSRefreshUpdate, icfg.EnableOSUpgrade = enableOSRefreshUpdates, enableOSUpgrade
	if strings.TrimSpace(authorizedKeys) == "" {
		return ErrNoAuthorizedKeys
	}
	return nil
}

// FinishInstanceConfig populates icfg from its model. For a first controller it
// also makes the keys, so it can be called only once.
func FinishInstanceConfig(icfg *InstanceConfig, cfg ModelConfig) error {
	s := cfg.Settings
	icfg.CloudInitUserData = s.CloudInitUserData()
	err := PopulateInstanceConfig(icfg, cfg.Type, strings.TrimSpace(s.AuthorizedKeys()+"\n"+cfg.SystemKey), s.SSLHostnameVerification(),
		s.ProxySettings(), s.AptProxySettings(), s.AptMirror(), s.PreferIPv6(), s.EnableOSRefreshUpdate(), s.EnableOSUpgrade())
	if err == nil && icfg.Bootstrap {
		err = finishBootstrap(icfg, cfg)
	}
	return errors.Annotate(err, "cannot complete machine configuration")
}

func finishBootstrap(icfg *InstanceConfig, cfg ModelConfig) error {
	switch {
	case icfg.APIInfo != nil || icfg.StoreInfo != nil:
		return errors.New("machine configuration already has api/state info")
	case cfg.CACert == "":
		return errors.New("model configuration has no ca-cert")
	case cfg.AdminSecret == "":
		return errors.New("model configuration has no admin-secret")
	case cfg.CAPrivateKey == "":
		return errors.New("model configuration has no ca-private-key")
	case cfg.AgentVersion == version.Number{}:
		return errors.New("model configuration has no agent-version")
	}
	apiPort := cmp.Or(cfg.APIPort, DefaultAPIPort)
	var found []cloud.Address
	for _, address := range icfg.Addresses {
		found = append(found, cloud.Address{Value: address.Value, Scope: address.Scope})
	}
	addresses := cloud.GivenAddresses{Public: icfg.PublicAddress, Private: icfg.PrivateAddress}.Before(found)
	var hosts []string
	for _, address := range addresses {
		hosts = append(hosts, address.Value)
	}
	server, peerCA, err := issueKeys(cfg, icfg.ControllerName, hosts)
	if err != nil {
		return errors.Annotate(err, "cannot generate controller certificate")
	}
	icfg.APIInfo = &api.Info{Addrs: cloud.HostPorts(addresses, apiPort), CACert: cfg.CACert, ModelTag: names.NewModelTag(cfg.UUID), Password: cfg.AdminSecret}
	// The agent gets a password of its own, since agent.conf keeps its first for good.
	icfg.StoreInfo = &StoreInfo{CACert: peerCA.Cert, Password: password.Random()}
	icfg.StateServingInfo = &agent.ServingInfo{
		APIPort:      apiPort,
		StatePort:    cmp.Or(cfg.StatePort, DefaultStatePort),
		Cert:         server.Cert,
		PrivateKey:   server.Key,
		CAPrivateKey: cfg.CAPrivateKey,
		PeerCACert:   peerCA.Cert,
		PeerCAKey:    peerCA.Key,
	}
	cfg.AdminSecret, cfg.CAPrivateKey = "", ""
	icfg.Config = &cfg
	return nil
}

func issueKeys(cfg ModelConfig, controllerName string, hosts []string) (server, peerCA pki.KeyPair, err error) {
	ca, err := pki.ParseCA(cfg.CACert, cfg.CAPrivateKey)
	if err != nil {
		return server, peerCA, err
	}
	now := time.Now()
	if server, err = ca.IssueServer(now, hosts...); err != nil {
		return server, peerCA, err
	}
	peers, err := pki.NewCA("grigri store "+controllerName, now)
	if err != nil {
		return server, peerCA, err
	}
	return server, peers.PEM(), nil
}

// InstanceTags returns the model's resource-tags, and those by which Grigri knows its instances.
func InstanceTags(cfg ModelConfig, jobs []agent.Job) map[string]string {
	tags := cfg.Settings.ResourceTags()
	tags[TagModel], tags[TagController] = cfg.UUID, cfg.ControllerUUID
	delete(tags, TagIsController)
	if slices.Contains(jobs, agent.JobManageModel) {
		tags[TagIsController] = "true"
	}
	return tags
}
