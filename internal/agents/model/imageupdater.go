package model

import (
	"context"
	"slices"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/provider"
	"github.com/grigri-dev/grigri/internal/simplestreams"
)

const (
	imageInterval = 24 * time.Hour
	imageRetry    = 15 * time.Minute
	imageTimeout  = 5 * time.Minute
)

// updateImages is the image-metadata-updater: it records the newest images of the
// model's server, when that changes and daily. No machine waits for it, so a
// server that fails is a fact to record, and no failure of the worker's.
func updateImages(ctx context.Context, conn *api.Conn, environ provider.Environ, clock clock.Clock) error {
	imager, ok := environ.(provider.Imager)
	if !ok {
		return dependency.ErrUninstall
	}
	controller := agentapi.NewImageUpdater(conn)
	return common.Latest(ctx, controller.Watch().Each, func(ctx context.Context, server simplestreams.Server) error {
		if server.URL == "" {
			return errors.Trace(controller.Record(ctx, agentapi.ImageListing{}))
		}
		for {
			listing, wait := listImages(ctx, imager, server), imageInterval
			if listing.Problem != "" {
				wait = imageRetry
			}
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if err := controller.Record(ctx, listing); err != nil {
				return errors.Trace(err)
			}
			if err := common.Sleep(ctx, clock, wait); err != nil {
				return err
			}
		}
	})
}

func listImages(ctx context.Context, imager provider.Imager, server simplestreams.Server) agentapi.ImageListing {
	ctx, cancel := context.WithTimeout(ctx, imageTimeout)
	defer cancel()
	images, err := imager.PublishedImages(ctx, server)
	if err != nil {
		return agentapi.ImageListing{Source: server.URL, Problem: provider.Brief(err)}
	}
	seen := map[[2]string]bool{}
	return agentapi.ImageListing{Source: server.URL, Images: slices.DeleteFunc(images, func(image cloud.Image) bool {
		kind := [2]string{image.Base, image.Type}
		superseded := seen[kind]
		seen[kind] = true
		return superseded
	})}
}
