package provider

import (
	"context"

	"github.com/grigri-dev/grigri/internal/cloud"
)

// Survivor is an instance that has outlived its controller.
type Survivor struct {
	ModelUUID, MachineID string
	// Controller says that it was a controller itself.
	Controller bool
}

// Rebuilder is a Provider through which the client can reach the instances of a
// controller that is lost. One that is not leaves them all to the operator.
type Rebuilder interface {
	// Survivors lists the instances of all the controller's models, running or not.
	Survivors(ctx context.Context, c cloud.Cloud, controllerUUID string) ([]Survivor, error)
	// Discard destroys one, or whatever is left of it.
	Discard(ctx context.Context, c cloud.Cloud, controllerUUID string, s Survivor) error
	// Redirect tells the agent of one where its controller is.
	Redirect(ctx context.Context, c cloud.Cloud, s Survivor, addresses []string) error
}
