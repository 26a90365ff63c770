package agentapi

import (
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/cloudconfig/instancecfg"
	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/core/constraints"
	"github.com/grigri-dev/grigri/core/tools"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/names"
)

// ProvisioningInfo is what a machine's instance is to be made with.
type ProvisioningInfo struct {
	Machine        string            `json:"machine"`
	Base           string            `json:"base"`
	Constraints    constraints.Value `json:"constraints,omitzero"`
	Placement      string            `json:"placement,omitempty"`
	Profile        cloud.Profile     `json:"profile,omitzero"`
	APIAddresses   []string          `json:"api-addresses"`
	AgentVersion   version.Number    `json:"agent-version"`
	AgentBinaries  []tools.Tools     `json:"agent-binaries,omitempty"`
	CACert         string            `json:"ca-cert"`
	ControllerUUID string            `json:"controller-uuid"`
	ModelUUID      string            `json:"model-uuid"`
	ProviderType   string            `json:"provider-type"`
	Config         config.Model      `json:"config"`
}

// InstanceConfig describes the machine, whose agent will first log in with the
// given credentials. It has no Series: whoever chooses the image answers for that.
func (info ProvisioningInfo) InstanceConfig(password, nonce string) (*instancecfg.InstanceConfig, error) {
	tag := names.NewMachineTag(info.Machine)
	icfg, err := instancecfg.NewInstanceConfig(names.NewControllerTag(info.ControllerUUID), info.Machine, nonce, "", nil, &api.Info{
		Addrs: info.APIAddresses, CACert: info.CACert, ModelTag: names.NewModelTag(info.ModelUUID), Tag: tag, Password: password,
	})
	if err != nil {
		return nil, errors.Trace(err)
	}
	icfg.MachineContainerType = tag.ContainerType()
	model := instancecfg.ModelConfig{Settings: info.Config, Type: info.ProviderType, UUID: info.ModelUUID, ControllerUUID: info.ControllerUUID}
	icfg.Tags = instancecfg.InstanceTags(model, icfg.Jobs)
	// Keys can be added to a running machine, so a model needs none to begin with.
	if err := instancecfg.FinishInstanceConfig(icfg, model); err != nil && !errors.Is(err, instancecfg.ErrNoAuthorizedKeys) {
		return nil, errors.Trace(err)
	}
	for _, archive := range info.AgentBinaries {
		var mirrors tools.List
		for _, address := range icfg.ApiHostAddrs() {
			archive.URL = "https://" + address + "/model/" + info.ModelUUID + "/tools/" + archive.Version.String()
			mirrors = append(mirrors, new(archive))
		}
		if err := icfg.AddTools(mirrors); err != nil {
			return nil, errors.Trace(err)
		}
	}
	return icfg, nil
}
