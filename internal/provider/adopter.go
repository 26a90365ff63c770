package provider

import (
	"context"
)

// Adopter is a Provider whose instances belong to a controller, and can pass to another.
// Both methods are called by the controller that gains the model.
type Adopter interface {
	// Adoptable returns the ids of the instances of another controller's model that the caller can reach.
	Adoptable(ctx context.Context, from Spec) ([]string, error)
	// Adopt takes over all that the model has in the cloud, and stops nothing.
	// From then on the other controller cannot touch it, even by being destroyed.
	Adopt(ctx context.Context, from, to Spec) error
}
