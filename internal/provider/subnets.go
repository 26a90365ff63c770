package provider

import (
	"context"

	"github.com/grigri-dev/grigri/internal/network"
)

// Networker is an Environ that knows the subnets of its machines.
type Networker interface {
	// Subnets lists all of them, each with a ProviderID.
	Subnets(context.Context) ([]network.Subnet, error)
}
