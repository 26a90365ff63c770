package provider

import (
	"context"

	"github.com/grigri-dev/grigri/internal/cloud"
)

// StorageFinder is a Provider whose DestroyController takes with it the storage on the machines.
type StorageFinder interface {
	// FindStorage describes that storage, without the controller's help.
	FindStorage(ctx context.Context, c cloud.Cloud, controllerUUID string) ([]string, error)
}
