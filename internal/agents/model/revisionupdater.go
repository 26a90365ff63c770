package model

import (
	"cmp"
	"context"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/charmhub"
)

const revisionInterval = 24 * time.Hour

// revisionUpdater records the newest revision in the channel of each application
// from Charmhub: when one is deployed or refreshed, and daily. It refreshes
// nothing, and with no such application it calls nobody.
func revisionUpdater(logger loggo.Logger) dependency.Manifold {
	return engine.Manifold2(common.APICaller, clockKey, func(ctx context.Context, conn *api.Conn, clock clock.Clock) error {
		controller := agentapi.NewRevisionUpdater(conn)
		return restartEvery(ctx, clock, revisionInterval, func(round context.Context) error {
			checked := map[agentapi.Follower]bool{}
			return controller.Watch().Each(round, func(following agentapi.Following) error {
				return recordRevisions(round, controller, following, checked, clock, logger)
			})
		})
	})
}

func recordRevisions(ctx context.Context, controller agentapi.RevisionUpdater, following agentapi.Following,
	checked map[agentapi.Follower]bool, clock clock.Clock, logger loggo.Logger,
) error {
	hub := charmhub.New(charmhub.Config{URL: following.URL, Proxy: following.Proxy}, clock)
	for _, follower := range following.Applications {
		if checked[follower] {
			continue
		}
		url, err := newestRevision(ctx, hub, follower)
		if ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			logger.Warningf("cannot check %s for a newer charm, and will try again within a day: %v", follower.Name, err)
			continue
		}
		if err := controller.Record(ctx, agentapi.NewestRevision{Follower: follower, CharmURL: url}); err != nil {
			return errors.Annotatef(err, "cannot record the newest charm for %s", follower.Name)
		}
		checked[follower] = true
	}
	return nil
}

func newestRevision(ctx context.Context, hub *charmhub.Client, follower agentapi.Follower) (string, error) {
	url, urlErr := charm.ParseURL(follower.CharmURL)
	base, baseErr := charm.ParseBase(follower.Base)
	if err := cmp.Or(urlErr, baseErr); err != nil {
		return "", err
	}
	release, err := hub.Resolve(ctx, charmhub.Query{Name: url.Name, Channel: follower.Channel, Architecture: url.Architecture, Base: base})
	url.Revision = release.Revision
	return url.String(), err
}
