package clientfacades

import (
	"context"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/allwatcher"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/rpc"
	"github.com/grigri-dev/grigri/internal/state"
)

func registerWatchers(r *facade.Registry) {
	register := func(f *facade.Facade, who facade.Role) {
		facade.Query(f, "Next", who, func(ctx context.Context, c *facade.Context) (allwatcher.Batch, error) {
			return c.Watchers.Next(ctx, rpc.ObjectID(ctx))
		})
		facade.Trigger(f, "Stop", who, func(ctx context.Context, c *facade.Context) error {
			return c.Watchers.Stop(rpc.ObjectID(ctx))
		})
	}
	register(r.Facade("AllWatcher", facade.OnModel, 3), facade.ModelReader)
	register(r.Facade("AllModelWatcher", facade.OnController, 4), facade.User)
}

func watchAll(ctx context.Context, c *facade.Context) (params.AllWatcherID, error) {
	return startWatcher(ctx, c, func(v state.View) ([]string, error) {
		if _, err := v.In(c.ModelUUID); err != nil {
			return nil, err
		}
		if !mayRead(v, c, c.ModelUUID) {
			return nil, facade.ErrPermission
		}
		return []string{c.ModelUUID}, nil
	})
}

func watchAllModels(ctx context.Context, c *facade.Context) (params.AllWatcherID, error) {
	return startWatcher(ctx, c, func(v state.View) (readable []string, _ error) {
		for _, model := range v.Models() {
			if mayRead(v, c, model.UUID) {
				readable = append(readable, model.UUID)
			}
		}
		return readable, nil
	})
}

func mayRead(v state.View, c *facade.Context, modelUUID string) bool {
	return v.ModelAccess(c.Caller.Tag.Id(), modelUUID).Allows(state.ReadAccess)
}

// startWatcher refuses a watcher that would stop at once, which a client would start again for ever.
func startWatcher(ctx context.Context, c *facade.Context, scope allwatcher.Scope) (params.AllWatcherID, error) {
	if _, err := state.Read(ctx, c.State, scope); err != nil {
		return params.AllWatcherID{}, err
	}
	id, err := c.Watchers.Start(scope)
	return params.AllWatcherID{ID: id}, err
}
