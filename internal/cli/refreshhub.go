package cli

import (
	"cmp"
	"context"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/charmhub"
)

// refreshFromCharmhub follows the application's charm, channel and platform, except as the request says.
func (inv *invocation) refreshFromCharmhub(ctx context.Context, model modelConn, r refreshRequest, current params.CharmURLOriginResult) error {
	application, q := r.args.ApplicationName, *r.query
	url, err := charm.ParseURL(current.URL)
	if err != nil {
		return err
	}
	q.Name, q.Architecture, q.Base = cmp.Or(hubName(r.switchTo), url.Name), url.Architecture, charm.Base(current.Origin.Base)
	followed := charmhub.Channel{Track: current.Origin.Track, Risk: current.Origin.Risk, Branch: current.Origin.Branch}
	if asked, err := charmhub.ParseChannel(q.Channel); err == nil && q.Name == url.Name {
		if asked.Track = cmp.Or(asked.Track, followed.Track); q.Channel == "" {
			asked = followed
		}
		q.Channel = asked.String()
	}
	source, err := inv.fetchCharm(ctx, model, q, r.resources)
	if err != nil {
		return errors.Annotatef(err, "cannot refresh %q", application)
	}
	changes, err := inv.applicationSettings(r.settings, application, source.hub.Charm.Config.Options)
	if err != nil {
		return errors.Annotatef(err, "cannot refresh %q", application)
	}
	r.args.CharmURL, r.args.Channel, r.args.ConfigSettings = source.hub.URL, source.hub.Channel, changes.values()
	if err := r.refuseEarly(ctx, model, source.hub.Charm); err != nil {
		return err
	}
	// The same revision may come with newer resources.
	if _, r.args.ResourceIDs, err = inv.addCharm(ctx, model, application, source); err != nil {
		return err
	}
	if source.hub.URL == current.URL {
		inv.infof("charm %q: already up-to-date", q.Name)
	} else {
		inv.infof("Added charm-hub charm %q, revision %d in channel %s, to the model", q.Name, source.hub.Charm.Revision, source.hub.Channel)
	}
	return inv.setCharm(ctx, model, r)
}
