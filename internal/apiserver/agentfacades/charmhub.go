package agentfacades

import (
	"context"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
)

func registerRevisionUpdater(r *facade.Registry) {
	f := r.Facade("CharmRevisionUpdater", facade.OnModel, agentapi.Version)
	watchForController(f, "Watch", func(v state.ModelView) (agentapi.Following, error) {
		following := agentapi.Following{URL: v.Config().CharmhubURL(), Proxy: v.Config().CharmhubProxySettings()}
		for _, a := range v.Applications() {
			if channel := a.CharmhubChannel(); channel != "" {
				following.Applications = append(following.Applications, agentapi.Follower{Name: a.Name, CharmURL: a.CharmURL, Channel: channel, Base: a.Base})
			}
		}
		return following, nil
	})
	facade.Action(f, "Record", facade.ControllerAgent, func(ctx context.Context, c *facade.Context, args agentapi.NewestRevision) error {
		return asResponsible(c).RecordUpdate(ctx, args.Follower.Name,
			state.Update{From: args.Follower.CharmURL, Channel: args.Follower.Channel, URL: args.CharmURL})
	})
}
