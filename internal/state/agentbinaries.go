package state

import (
	"context"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/tools"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/names"
)

// agentBinariesPrefix holds one record for each version and architecture. All models share them.
const agentBinariesPrefix = "agent-binaries/"

// AddAgentBinary records an archive that is already in the blob store.
func (st *State) AddAgentBinary(ctx context.Context, archive tools.Tools) error {
	err := st.update(ctx, func(t txn) error {
		t.tx.Put(agentBinaryKey(archive.Version), archive)
		return nil
	})
	return errors.Annotatef(err, "cannot record the agent %s", archive.Version)
}

// AgentBinaries returns the archives of one version, in order of architecture and with no URLs.
func (v View) AgentBinaries(number version.Number) []tools.Tools {
	return records[tools.Tools](v.r, agentBinariesPrefix+number.String()+"/")
}

// ProvisioningInfo returns all that it takes to install a machine's agent, but its credentials.
func (v ModelView) ProvisioningInfo(id string) (agentapi.ProvisioningInfo, error) {
	machine, err := v.Machine(id)
	if err != nil {
		return agentapi.ProvisioningInfo{}, err
	}
	controller, err := v.Controller()
	model := v.Model()
	return agentapi.ProvisioningInfo{
		Machine:        id,
		Base:           machine.Base,
		Constraints:    machine.Constraints,
		Placement:      machine.Placement,
		Profile:        v.Profile(machine).Profile,
		APIAddresses:   v.APIAddressesFor(model.UUID, names.NewMachineTag(id)),
		AgentVersion:   model.AgentVersion,
		AgentBinaries:  v.AgentBinaries(model.AgentVersion),
		CACert:         controller.CACert,
		ControllerUUID: controller.UUID,
		ModelUUID:      model.UUID,
		ProviderType:   v.Cloud().Type,
		Config:         v.Config(),
	}, err
}
