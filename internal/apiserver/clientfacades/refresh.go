package clientfacades

import (
	"cmp"
	"context"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/charmhub"
	"github.com/grigri-dev/grigri/internal/state"
)

// registerRefresh adds Juju's methods to its Application facade, and Grigri's to their own.
func registerRefresh(r *facade.Registry, application *facade.Facade) {
	facade.Method(application, "GetCharmURLOrigin", facade.ModelReader, charmURLOrigin)
	facade.Action(application, "SetCharm", facade.ModelWriter, func(ctx context.Context, c *facade.Context, args params.ApplicationSetCharm) error {
		return refresh(ctx, c, args, false)
	})

	f := r.Facade("Refresh", facade.OnModel, 1)
	facade.Action(f, "Roll", facade.ModelWriter, func(ctx context.Context, c *facade.Context, args params.ApplicationSetCharm) error {
		return refresh(ctx, c, args, true)
	})
	facade.Method(f, "Rollback", facade.ModelWriter, func(ctx context.Context, c *facade.Context, args params.Rollback) (params.CharmURL, error) {
		url, err := c.Model.Rollback(ctx, args.ApplicationName, args.Rolling)
		return params.CharmURL{URL: url}, err
	})
}

func charmURLOrigin(ctx context.Context, c *facade.Context, args params.ApplicationGet) (params.CharmURLOriginResult, error) {
	if err := refuseAny(branches(args.BranchName)); err != nil {
		return params.CharmURLOriginResult{}, err
	}
	app, err := readApplication(ctx, c, args.ApplicationName)
	origin := params.CharmOrigin{Source: charm.SchemaLocal, Base: wireBase(app.Base)}
	if url, _ := charm.ParseURL(app.CharmURL); url.Schema == charm.SchemaCharmhub {
		// With a revision here, python-libjuju would never refresh to the channel's newest.
		origin.Architecture = url.Architecture
		// The controller checked it when it recorded it.
		channel, _ := charmhub.ParseChannel(app.Channel)
		origin.Source, origin.Track, origin.Risk, origin.Branch = sourceCharmhub, channel.Track, channel.Risk, channel.Branch
	}
	return params.CharmURLOriginResult{URL: app.CharmURL, Origin: origin}, err
}

func refresh(ctx context.Context, c *facade.Context, args params.ApplicationSetCharm, rolling bool) error {
	ch, err := readCharm(ctx, c, args.CharmURL)
	if err != nil {
		return errors.Annotatef(err, "cannot refresh %q", args.ApplicationName)
	}
	return refreshTo(ctx, c, args, ch, rolling)
}

func refreshTo(ctx context.Context, c *facade.Context, args params.ApplicationSetCharm, ch state.Charm, rolling bool) error {
	if origin := args.CharmOrigin; args.Channel == "" && origin != nil && origin.Source == sourceCharmhub && origin.Track+origin.Risk != "" {
		args.Channel = channelOf(*origin)
	}
	_, badChannel := charmhub.ParseChannel(args.Channel)
	change, badConfig := parseConfig(ch.Config, args.ApplicationName, args.ConfigSettingsYAML, args.ConfigSettings)
	if err := cmp.Or(refuseAny(branches(args.Generation)), badChannel, badConfig); err != nil {
		return errors.Annotatef(err, "cannot refresh %q", args.ApplicationName)
	}
	return c.Model.Refresh(ctx, args.ApplicationName, state.RefreshArgs{
		CharmURL:  ch.URL,
		Channel:   args.Channel,
		Config:    change,
		Resources: args.ResourceIDs,
		Force:     args.Force || args.ForceBase,
		Bindings:  args.EndpointBindings,
		Storage:   eachValue(args.StorageConstraints, storageDirective),
		Rolling:   rolling,
	})
}

func rollingRefresh(r *state.Rollout) *params.RollingRefresh {
	if r == nil {
		return nil
	}
	return &params.RollingRefresh{Done: r.Done, Total: r.Total, Unit: r.Unit, Message: r.Message, Halted: r.Halted}
}
