// Package bootstrapparams is what a new controller's machine is given, beside
// its agent.conf, for "jujud bootstrap-state" to make the store from.
package bootstrapparams

import (
	"encoding/json"
	"fmt"
	"maps"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/cloudconfig/instancecfg"
	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/core/constraints"
	"github.com/grigri-dev/grigri/internal/cloud"
)

// File, in the machine's data directory, carries Params as JSON. It is deleted
// once the store is made.
const File = "bootstrap-params"

// Params is what a new controller needs beyond its agent.conf, which has the
// controller's and the controller model's tags, the ports and the keys.
type Params struct {
	ControllerName string      `json:"controller-name"`
	Cloud          cloud.Cloud `json:"cloud"`
	AdminPassword  string      `json:"admin-password"`
	// Instance is machine 0 of the controller model.
	Instance       cloud.Instance       `json:"instance"`
	GivenAddresses cloud.GivenAddresses `json:"given-addresses,omitzero"`
	// APIAddresses is where agents and clients reach the controller, as host:port.
	APIAddresses []string `json:"api-addresses"`
	// ModelConfig is given to both first models.
	ModelConfig config.Model `json:"model-config"`
	// ModelDefaults is inherited by every model.
	ModelDefaults config.Model `json:"model-defaults"`
	// BootstrapConstraints is for the controller machine; ModelConstraints for both first models.
	BootstrapConstraints constraints.Value `json:"bootstrap-constraints,omitzero"`
	ModelConstraints     constraints.Value `json:"model-constraints,omitzero"`
	// HostedModelName and HostedModelUUID identify the first workload model.
	HostedModelName string `json:"hosted-model-name"`
	HostedModelUUID string `json:"hosted-model-uuid"`
	// HostedModelConfig is laid over ModelConfig for that model.
	HostedModelConfig config.Model `json:"hosted-model-config"`
}

// Render returns the content of File for a finished first controller.
func Render(icfg *instancecfg.InstanceConfig) ([]byte, error) {
	params := Params{
		ControllerName: icfg.ControllerName,
		Cloud:          cloud.Cloud(icfg.Cloud),
		AdminPassword:  icfg.APIInfo.Password,
		Instance: cloud.Instance{
			ID: icfg.InstanceId, MachineID: icfg.MachineId, Base: icfg.InstanceBase, Hardware: icfg.HardwareCharacteristics,
		},
		GivenAddresses:       cloud.GivenAddresses{Public: icfg.PublicAddress, Private: icfg.PrivateAddress},
		APIAddresses:         icfg.APIInfo.Addrs,
		ModelConfig:          icfg.Config.Settings,
		ModelDefaults:        icfg.ModelDefaults,
		BootstrapConstraints: icfg.Constraints,
		ModelConstraints:     icfg.ModelConstraints,
	}
	for _, address := range icfg.Addresses {
		params.Instance.Addresses = append(params.Instance.Addresses, cloud.Address{Value: address.Value, Scope: address.Scope})
	}
	hosted := maps.Clone(icfg.HostedModelConfig)
	for key, value := range map[string]*string{"name": &params.HostedModelName, "uuid": &params.HostedModelUUID} {
		if *value, _ = hosted[key].(string); *value == "" {
			return nil, errors.NewNotValid(nil, fmt.Sprintf("the hosted model config has no %s", key))
		}
		delete(hosted, key)
	}
	var err error
	if params.HostedModelConfig, err = config.New(hosted); err != nil {
		return nil, errors.Annotate(err, "cannot use the hosted model config")
	}
	data, err := json.Marshal(params)
	return data, errors.Trace(err)
}

// Parse reads the content of File.
func Parse(data []byte) (params Params, err error) {
	if err := json.Unmarshal(data, &params); err != nil {
		return Params{}, errors.Annotate(err, "cannot read the bootstrap parameters")
	}
	// Settings are not checked as they are decoded.
	for _, settings := range []*config.Model{&params.ModelDefaults, &params.ModelConfig, &params.HostedModelConfig} {
		if *settings, err = config.New(settings.Explicit()); err != nil {
			return Params{}, errors.Annotate(err, "cannot use the model config")
		}
	}
	return params, nil
}
