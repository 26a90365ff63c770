package clientfacades

import (
	"context"

	"github.com/grigri-dev/grigri/internal/apiserver/facade"
)

func registerRestore(r *facade.Registry) {
	facade.Trigger(r.Facade("Restore", facade.OnController, 1), "Confirm", facade.Superuser,
		func(ctx context.Context, c *facade.Context) error { return c.State.ConfirmRestore(ctx) })
	facade.Query(r.Facade("Strays", facade.OnModel, 1), "Dismiss", facade.ModelWriter,
		func(ctx context.Context, c *facade.Context) (int, error) { return c.Model.DismissStrays(ctx) })
}
