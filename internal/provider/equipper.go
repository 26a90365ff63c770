package provider

import "context"

// Equipper is an Environ whose instances need something of it to be controllers.
type Equipper interface {
	// SetController makes a running instance fit to be a controller, or takes that away.
	SetController(ctx context.Context, id string, controller bool) error
}
