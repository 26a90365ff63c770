package instancecfg

import (
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/names"
)

// rule is a fault that a configuration may have.
type rule struct {
	broken bool
	fault  string
}

// VerifyConfig returns a NotValid error that names the first thing amiss.
func (cfg *InstanceConfig) VerifyConfig() error {
	for _, r := range cfg.rules() {
		if r.broken {
			return errors.NewNotValid(nil, "invalid machine configuration: "+r.fault)
		}
	}
	return nil
}

func (cfg *InstanceConfig) rules() []rule {
	controller := cfg.Bootstrap || slices.Contains(cfg.Jobs, agent.JobManageModel)
	store, api, serving := orZero(cfg.StoreInfo), orZero(cfg.APIInfo), orZero(cfg.StateServingInfo)
	rules := []rule{
		{!names.IsValidMachine(cfg.MachineId), "invalid machine id"},
		{cfg.DataDir == "", "missing var directory"},
		{cfg.LogDir == "", "missing log directory"},
		{cfg.MetricsSpoolDir == "", "missing metrics spool directory"},
		{len(cfg.Jobs) == 0, "missing machine jobs"},
		{cfg.CloudInitOutputLog == "", "missing cloud-init output log path"},
		{len(cfg.tools) == 0, "missing tools"},
		{controller && cfg.StoreInfo == nil, "missing state info"},
		{controller && store.CACert == "", "missing CA certificate"},
		{cfg.APIInfo == nil, "missing API info"},
		{api.ModelTag.Id() == "", "missing model tag"},
		{api.CACert == "", "missing API CA certificate"},
		{cfg.MachineAgentServiceName == "", "missing machine agent service name"},
		{cfg.ControllerTag.Id() == "", "missing controller tag"},
	}
	if cfg.Bootstrap {
		rules = append(rules, []rule{
			{cfg.Config == nil, "missing model configuration"},
			{store.Tag != nil || api.Tag != nil, "entity tag must be nil when starting a controller"},
			{cfg.StateServingInfo == nil, "missing state serving info"},
			{serving.Cert == "", "missing controller certificate"},
			{serving.PrivateKey == "", "missing controller private key"},
			{serving.CAPrivateKey == "", "missing ca cert private key"},
			{serving.StatePort == 0, "missing state port"},
			{serving.APIPort == 0, "missing API port"},
			{cfg.InstanceId == "", "missing instance-id"},
			{len(cfg.HostedModelConfig) == 0, "missing hosted model config"},
		}...)
	} else {
		rules = append(rules, []rule{
			{controller && len(store.Addrs) == 0, "missing state hosts"},
			{controller && store.Tag != cfg.tag(), "entity tag must match started machine"},
			{len(api.Addrs) == 0, "missing API hosts"},
			{api.Tag != cfg.tag(), "entity tag must match started machine"},
			{cfg.StateServingInfo != nil, "state serving info unexpectedly present"},
			{len(cfg.HostedModelConfig) > 0, "hosted model config unexpectedly present"},
		}...)
	}
	return append(rules, rule{cfg.MachineNonce == "", "missing machine nonce"})
}

func orZero[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}
