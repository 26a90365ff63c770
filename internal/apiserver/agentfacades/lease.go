package agentfacades

import (
	"context"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
)

func registerLeases(r *facade.Registry) {
	registerLease(r, "Leadership", facade.Unit, func(c *facade.Context) state.Lease {
		return c.Model.Leadership(c.Caller.Tag.Id())
	})
	registerLease(r, "Singular", facade.ControllerAgent, func(c *facade.Context) state.Lease {
		return c.Model.Responsibility(c.Caller.Tag.String())
	})
}

// registerLease serves agentapi.Lease for the lease that follows from the login.
func registerLease(r *facade.Registry, name string, who facade.Role, lease func(*facade.Context) state.Lease) {
	f := r.Facade(name, facade.OnModel, agentapi.Version)
	facade.Method(f, "Claim", who, func(ctx context.Context, c *facade.Context, args agentapi.ClaimArgs) (agentapi.ClaimResult, error) {
		granted, err := lease(c).Claim(ctx, args.Duration)
		return agentapi.ClaimResult{Granted: granted}, err
	})
	facade.Await(f, "WaitVacant", who, func(c *facade.Context, v state.View) bool { return lease(c).Vacant(v) })
	facade.Trigger(f, "Release", who, func(ctx context.Context, c *facade.Context) error { return lease(c).Release(ctx) })
}
