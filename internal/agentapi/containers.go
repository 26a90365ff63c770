package agentapi

import (
	"context"
	"strings"

	"github.com/grigri-dev/grigri/core/config"
)

// ContainerProvisioner is the client of the facade through which a machine agent
// provisions its own containers of one type. It needs no lease, and does not harvest.
type ContainerProvisioner struct{ Provisioner }

// ContainerFacade names the facade for a type of container: LXDProvisioner or KVMProvisioner.
func ContainerFacade(kind string) string { return strings.ToUpper(kind) + "Provisioner" }

// NewContainerProvisioner returns a client for containers of the given type.
func NewContainerProvisioner(caller Caller, kind string) ContainerProvisioner {
	return ContainerProvisioner{Provisioner{facade{caller, ContainerFacade(kind)}}}
}

// SupportArgs says whether a machine can run a type of container.
type SupportArgs struct {
	// Obstacle is empty if it can. It follows the machine's name, as in "cannot run ...".
	Obstacle string `json:"obstacle,omitempty"`
}

// SetSupport records whether the machine can run such containers.
func (p ContainerProvisioner) SetSupport(ctx context.Context, obstacle string) error {
	return p.do(ctx, "SetSupport", SupportArgs{Obstacle: obstacle})
}

// ModelConfig returns the settings that choose a container's image and set up its host.
func (p ContainerProvisioner) ModelConfig(ctx context.Context) (config.Model, error) {
	return ask[config.Model](ctx, p.facade, "ModelConfig", nil)
}
