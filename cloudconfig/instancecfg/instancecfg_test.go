package instancecfg_test

import (
	"crypto/tls"
	"testing"
	"time"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/cloudconfig/instancecfg"
	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/core/constraints"
	"github.com/grigri-dev/grigri/core/proxy"
	"github.com/grigri-dev/grigri/core/tools"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/pki"
	"github.com/grigri-dev/grigri/names"
)

func Test(t *testing.T) { gc.TestingT(t) }

const (
	controllerUUID = "c0117011-0000-4000-8000-000000000001"
	modelUUID      = "defa0170-0000-4000-8000-000000000002"
	modelKey       = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB me"
)

type (
	instance = instancecfg.InstanceConfig
	model    = instancecfg.ModelConfig
)

type suite struct{}

var _ = gc.Suite(suite{})

func archive(arch, url string) *tools.Tools {
	return &tools.Tools{Version: version.Binary{Number: version.Current(), Release: "ubuntu", Arch: arch}, URL: url, SHA256: "abc", Size: 3}
}

func modelConfig(c *gc.C) model {
	settings, err := config.New(map[string]string{
		"authorized-keys": modelKey, "http-proxy": "http://plain", "apt-https-proxy": "http://apt", "apt-mirror": "http://mirror",
		"prefer-ipv6": "yes", "enable-os-upgrade": "no", "ssl-hostname-verification": "off", "cloudinit-userdata": "packages: [jq]",
		"resource-tags": "team=web empty=",
	})
	c.Assert(err, jc.ErrorIsNil)
	ca, err := pki.NewCA("test", time.Now())
	c.Assert(err, jc.ErrorIsNil)
	return model{
		Settings: settings, Type: "lxd", UUID: modelUUID, ControllerUUID: controllerUUID, AgentVersion: version.Current(),
		CACert: ca.PEM().Cert, CAPrivateKey: ca.PEM().Key, AdminSecret: "admin-secret",
	}
}

func machine(c *gc.C) *instance {
	icfg, err := instancecfg.NewInstanceConfig(names.NewControllerTag(controllerUUID), "1/lxd/2", "nonce", "noble", nil, &api.Info{
		Addrs: []string{"10.0.0.1:17070", "[fd00::1]:17070"}, CACert: "api CA", ModelTag: names.NewModelTag(modelUUID),
		Tag: names.NewMachineTag("1/lxd/2"), Password: "api password",
	})
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(icfg.SetTools(tools.List{archive("amd64", "")}), jc.ErrorIsNil)
	return icfg
}

func laterController(c *gc.C) *instance {
	icfg := machine(c)
	icfg.Jobs = []agent.Job{agent.JobManageModel}
	icfg.StoreInfo = &instancecfg.StoreInfo{Addrs: []string{"10.0.0.1:37017"}, CACert: "peer CA", Tag: icfg.APIInfo.Tag, Password: "store password"}
	return icfg
}

func unfinished(c *gc.C) *instance {
	icfg, err := instancecfg.NewBootstrapInstanceConfig(names.NewControllerTag(controllerUUID), constraints.Value{}, constraints.Value{}, "")
	c.Assert(err, jc.ErrorIsNil)
	icfg.InstanceId, icfg.HostedModelConfig = "i-0", map[string]any{"name": "default"}
	icfg.Addresses = []instancecfg.Address{{Value: "10.0.0.1"}, {Value: "juju.example"}}
	c.Assert(icfg.SetTools(tools.List{archive("amd64", "")}), jc.ErrorIsNil)
	return icfg
}

func firstController(c *gc.C) *instance {
	icfg := unfinished(c)
	c.Assert(instancecfg.FinishInstanceConfig(icfg, modelConfig(c)), jc.ErrorIsNil)
	return icfg
}

func (suite) TestConstructors(c *gc.C) {
	icfg := machine(c)
	c.Check(icfg.Jobs, jc.DeepEquals, []agent.Job{agent.JobHostUnits})
	c.Check(icfg.Tags, gc.DeepEquals, map[string]string{})
	c.Check(
		[]string{icfg.MachineAgentServiceName, icfg.DataDir, icfg.LogDir, icfg.MetricsSpoolDir, icfg.CloudInitOutputLog, icfg.ToolsDir(), icfg.JujuTools()},
		jc.DeepEquals, []string{
			"jujud-machine-1-lxd-2", "/var/lib/juju", "/var/log/juju", "/var/lib/juju/metricspool", "/var/log/cloud-init-output.log",
			"/var/lib/juju/tools/machine-1-lxd-2", "/var/lib/juju/tools/" + version.Current().String() + "-ubuntu-amd64",
		})

	cons, modelCons := constraints.Value{Mem: new(uint64(1))}, constraints.Value{Mem: new(uint64(2))}
	for series, known := range map[string]bool{
		"": true, "jammy": true, "bookworm": true, "debian@12": true, "ubuntu@24.04": true, "win10": false, "centos@7": false,
	} {
		icfg, err := instancecfg.NewBootstrapInstanceConfig(names.NewControllerTag(controllerUUID), cons, modelCons, series)
		if !known {
			c.Check(err, gc.ErrorMatches, "cannot install an agent on .*: want a release of Ubuntu or Debian")
			continue
		}
		c.Assert(err, jc.ErrorIsNil)
		c.Check([]any{icfg.MachineId, icfg.MachineNonce, icfg.Bootstrap, icfg.Jobs, icfg.Constraints, icfg.ModelConstraints}, jc.DeepEquals,
			[]any{"0", "user-admin:bootstrap", true, []agent.Job{agent.JobManageModel, agent.JobHostUnits}, cons, modelCons})
	}
}

// fault is a way to break a configuration, and what VerifyConfig says of it.
type fault struct {
	want string
	make func(*instance)
}

// checkFaults applies the faults from last to first, so that each must outrank all those after it.
func checkFaults(c *gc.C, icfg *instance, faults []fault) {
	c.Assert(icfg.VerifyConfig(), jc.ErrorIsNil)
	faults = append(faults, fault{"missing machine nonce", func(i *instance) { i.MachineNonce = "" }})
	for i := len(faults) - 1; i >= 0; i-- {
		faults[i].make(icfg)
		err := icfg.VerifyConfig()
		c.Check(err, gc.ErrorMatches, "invalid machine configuration: "+faults[i].want)
		c.Check(errors.Is(err, errors.NotValid), jc.IsTrue)
	}
}

func (suite) TestVerifyConfigInOrder(c *gc.C) {
	checkFaults(c, laterController(c), []fault{
		{"invalid machine id", func(i *instance) { i.MachineId = "-1" }},
		{"missing var directory", func(i *instance) { i.DataDir = "" }},
		{"missing log directory", func(i *instance) { i.LogDir = "" }},
		{"missing metrics spool directory", func(i *instance) { i.MetricsSpoolDir = "" }},
		{"missing machine jobs", func(i *instance) { i.Jobs = nil }},
		{"missing cloud-init output log path", func(i *instance) { i.CloudInitOutputLog = "" }},
		{"missing tools", func(i *instance) {
			*i = instance{MachineId: "1", DataDir: "d", LogDir: "l", MetricsSpoolDir: "m", Jobs: i.Jobs, CloudInitOutputLog: "o"}
		}},
		{"missing state info", func(i *instance) { i.StoreInfo = nil }},
		{"missing CA certificate", func(i *instance) { i.StoreInfo.CACert = "" }},
		{"missing API info", func(i *instance) { i.APIInfo = nil }},
		{"missing model tag", func(i *instance) { i.APIInfo.ModelTag = names.ModelTag{} }},
		{"missing API CA certificate", func(i *instance) { i.APIInfo.CACert = "" }},
		{"missing machine agent service name", func(i *instance) { i.MachineAgentServiceName = "" }},
		{"missing controller tag", func(i *instance) { i.ControllerTag = names.ControllerTag{} }},
		{"missing state hosts", func(i *instance) { i.StoreInfo.Addrs = nil }},
		{"entity tag must match started machine", func(i *instance) { i.StoreInfo.Tag = nil }},
		{"missing API hosts", func(i *instance) { i.APIInfo.Addrs = nil }},
		{"entity tag must match started machine", func(i *instance) { i.APIInfo.Tag = names.NewMachineTag("9") }},
		{"state serving info unexpectedly present", func(i *instance) { i.StateServingInfo = &agent.ServingInfo{} }},
		{"hosted model config unexpectedly present", func(i *instance) { i.HostedModelConfig = map[string]any{"name": "x"} }},
	})
	checkFaults(c, firstController(c), []fault{
		{"missing model configuration", func(i *instance) { i.Config = nil }},
		{"entity tag must be nil when starting a controller", func(i *instance) { i.StoreInfo.Tag, i.APIInfo.Tag = i.APIInfo.Tag, nil }},
		{"entity tag must be nil when starting a controller", func(i *instance) { i.APIInfo.Tag = names.NewMachineTag("0") }},
		{"missing state serving info", func(i *instance) { i.StateServingInfo = nil }},
		{"missing controller certificate", func(i *instance) { i.StateServingInfo.Cert = "" }},
		{"missing controller private key", func(i *instance) { i.StateServingInfo.PrivateKey = "" }},
		{"missing ca cert private key", func(i *instance) { i.StateServingInfo.CAPrivateKey = "" }},
		{"missing state port", func(i *instance) { i.StateServingInfo.StatePort = 0 }},
		{"missing API port", func(i *instance) { i.StateServingInfo.APIPort = 0 }},
		{"missing instance-id", func(i *instance) { i.InstanceId = "" }},
		{"missing hosted model config", func(i *instance) { i.HostedModelConfig = nil }},
	})
	// Only a controller needs the store's details.
	checkFaults(c, machine(c), nil)
}

func (suite) TestTools(c *gc.C) {
	icfg := &instance{}
	c.Check(icfg.ToolsList(), gc.IsNil)
	c.Check(icfg.AgentVersion(), gc.Equals, version.Binary{})
	c.Check(icfg.SetTools(nil), gc.ErrorMatches, "need at least 1 tools")
	c.Check(icfg.SetTools(tools.List{archive("amd64", ""), nil}), gc.ErrorMatches, "nil entry in tools list")
	c.Check(icfg.SetTools(tools.List{archive("amd64", ""), archive("arm64", "")}), gc.ErrorMatches, `tools info mismatch \(.*\)`)

	given := tools.List{archive("amd64", "b"), archive("amd64", "a")}
	c.Assert(icfg.SetTools(given), jc.ErrorIsNil)
	given[0].URL, icfg.ToolsList()[1].URL = "changed", "changed"
	c.Assert(icfg.AddTools(tools.List{archive("arm64", "old")}), jc.ErrorIsNil)
	c.Assert(icfg.AddTools(tools.List{archive("arm64", "c")}), jc.ErrorIsNil)
	c.Check(icfg.ToolsList(), jc.DeepEquals, tools.List{archive("amd64", "b"), archive("amd64", "a"), archive("arm64", "c")})
	c.Check(icfg.AgentVersion(), gc.Equals, given[0].Version)
	c.Check(icfg.AddTools(tools.List{{}}), gc.ErrorMatches, `tools info mismatch \(.*\)`)
}

func (suite) TestFinishCopiesTheModelsSettings(c *gc.C) {
	icfg, cfg := machine(c), modelConfig(c)
	icfg.MachineContainerType, cfg.SystemKey = "lxd", "system key"
	want := *icfg
	want.AgentEnvironment = map[string]string{"PROVIDER_TYPE": "lxd", "CONTAINER_TYPE": "lxd"}
	want.AuthorizedKeys, want.AptMirror, want.CloudInitUserData = modelKey+"\nsystem key", "http://mirror", "packages: [jq]"
	want.ProxySettings = proxy.Settings{Http: "http://plain", NoProxy: "127.0.0.1,localhost,::1"}
	want.AptProxySettings = proxy.Settings{Http: "http://plain", Https: "http://apt", NoProxy: "127.0.0.1,localhost,::1"}
	want.DisableSSLHostnameVerification, want.PreferIPv6, want.EnableOSRefreshUpdate = true, true, true
	c.Assert(instancecfg.FinishInstanceConfig(icfg, cfg), jc.ErrorIsNil)
	c.Check(*icfg, gc.DeepEquals, want)
}

func (suite) TestFinishMakesAControllersKeysOnce(c *gc.C) {
	icfg, cfg := unfinished(c), modelConfig(c)
	cfg.APIPort = 443
	c.Assert(instancecfg.FinishInstanceConfig(icfg, cfg), jc.ErrorIsNil)
	c.Check(*icfg.APIInfo, jc.DeepEquals, api.Info{
		Addrs: []string{"10.0.0.1:443", "juju.example:443"}, CACert: cfg.CACert, ModelTag: names.NewModelTag(modelUUID), Password: "admin-secret",
	})
	serving := icfg.StateServingInfo
	c.Check([]any{serving.APIPort, serving.StatePort, serving.CAPrivateKey}, jc.DeepEquals, []any{443, 37017, cfg.CAPrivateKey})
	certificate, err := tls.X509KeyPair([]byte(serving.Cert), []byte(serving.PrivateKey))
	c.Assert(err, jc.ErrorIsNil)
	c.Check(certificate.Leaf.VerifyHostname("juju.example"), jc.ErrorIsNil)
	c.Check(icfg.StoreInfo.CACert, gc.Not(gc.Equals), cfg.CACert)
	c.Check(icfg.StoreInfo.Password, gc.Not(gc.Equals), cfg.AdminSecret)
	c.Check(icfg.Config.AdminSecret+icfg.Config.CAPrivateKey, gc.Equals, "")

	const prefix = "cannot complete machine configuration: "
	c.Check(instancecfg.FinishInstanceConfig(icfg, cfg), gc.ErrorMatches, prefix+"machine configuration already has api/state info")
	for want, spoil := range map[string]func(*model){
		"model configuration has no authorized-keys": func(m *model) { m.Settings = config.Model{} },
		"model configuration has no ca-cert":         func(m *model) { m.CACert = "" },
		"model configuration has no admin-secret":    func(m *model) { m.AdminSecret = "" },
		"model configuration has no ca-private-key":  func(m *model) { m.CAPrivateKey = "" },
		"model configuration has no agent-version":   func(m *model) { m.AgentVersion = version.Number{} },
		"cannot generate controller certificate: .*": func(m *model) { m.CAPrivateKey = "rubbish" },
	} {
		broken := cfg
		spoil(&broken)
		c.Check(instancecfg.FinishInstanceConfig(unfinished(c), broken), gc.ErrorMatches, prefix+want)
	}
}

func (suite) TestInstanceTags(c *gc.C) {
	want := map[string]string{"team": "web", "empty": "", "juju-model-uuid": modelUUID, "juju-controller-uuid": controllerUUID}
	c.Check(instancecfg.InstanceTags(modelConfig(c), []agent.Job{agent.JobHostUnits}), jc.DeepEquals, want)
	want["juju-is-controller"] = "true"
	c.Check(instancecfg.InstanceTags(modelConfig(c), []agent.Job{agent.JobManageModel}), jc.DeepEquals, want)
}

func (suite) TestAddresses(c *gc.C) {
	icfg := machine(c)
	c.Check(icfg.ApiHostAddrs(), jc.DeepEquals, []string{"10.0.0.1:17070", "[fd00::1]:17070"})
	icfg.PreferIPv6 = true
	c.Check(icfg.ApiHostAddrs(), jc.DeepEquals, []string{"[fd00::1]:17070", "10.0.0.1:17070"})
	icfg = firstController(c)
	c.Check(icfg.ApiHostAddrs(), jc.DeepEquals, []string{"[::1]:17070", "10.0.0.1:17070", "juju.example:17070"})
	icfg.PreferIPv6 = false
	c.Check(icfg.ApiHostAddrs()[0], gc.Equals, "localhost:17070")
}

func (suite) TestAgentConfig(c *gc.C) {
	configOf := func(icfg *instance) agent.Config {
		conf, err := icfg.AgentConfig(names.NewMachineTag(icfg.MachineId), version.Current())
		c.Assert(err, jc.ErrorIsNil)
		return conf
	}
	icfg := machine(c)
	icfg.AgentEnvironment = map[string]string{"A": "b"}
	c.Check(configOf(icfg), jc.DeepEquals, agent.Config{
		Tag: icfg.APIInfo.Tag, Paths: agent.PathsUnder("/"), Nonce: "nonce", Jobs: icfg.Jobs, UpgradedToVersion: version.Current(),
		CACert: "api CA", Controller: icfg.ControllerTag, Model: icfg.APIInfo.ModelTag, APIAddresses: icfg.APIInfo.Addrs,
		OldPassword: "api password", Values: map[string]string{"A": "b"},
	})

	later := configOf(laterController(c))
	c.Check([]string{later.OldPassword, later.Values[agent.StoreAddresses]}, jc.DeepEquals, []string{"store password", "10.0.0.1:37017"})
	c.Check(later.Serving, gc.IsNil)
	icfg = firstController(c)
	c.Check(configOf(icfg).Serving, jc.DeepEquals, icfg.StateServingInfo)

	_, err := unfinished(c).AgentConfig(names.NewMachineTag("0"), version.Current())
	c.Check(err, gc.ErrorMatches, "cannot make agent.conf: missing API info")
}

func (suite) TestInitServiceRefusesWhatSystemdWould(c *gc.C) {
	for _, dir := range []string{"relative", "/a\nExecStart=/bin/true", `/a"b`, "/$HOME"} {
		icfg := machine(c)
		icfg.DataDir = dir
		_, err := icfg.InitService()
		c.Check(err, gc.ErrorMatches, "systemd cannot run a program in .*")
	}
	icfg := machine(c)
	icfg.MachineAgentServiceName = "../a b"
	_, err := icfg.InitService()
	c.Check(err, gc.ErrorMatches, `systemd cannot name a service "../a b"`)
}
