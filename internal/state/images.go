package state

import (
	"context"
	"fmt"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/cloud"
)

// maxImages bounds what is kept of a server's images.
const maxImages = 500

// Images is what is known of a model's image server.
type Images struct {
	Source string `json:"source"`
	// Newest has the newest build of each base and type, as it was when Refreshed.
	Newest    []cloud.Image `json:"newest,omitempty"`
	Refreshed time.Time     `json:"refreshed,omitzero"`
	// Problem says why the latest refresh failed.
	Problem string `json:"problem,omitempty"`
}

func (k modelKeys) images() string { return k.root() + "images" }

// Images returns the last listing that was recorded, or zero.
func (v ModelView) Images() Images { return lookup[Images](v.r, v.keys.images()) }

// RecordImages saves a listing. One with a problem keeps the images that the same server had before.
func (m *ModelState) RecordImages(ctx context.Context, listing agentapi.ImageListing) error {
	err := m.update(ctx, func(t modelTxn) error {
		images := t.Images()
		if images.Source != listing.Source {
			images = Images{Source: listing.Source}
		}
		if images.Problem = fmt.Sprintf("%.1000s", listing.Problem); images.Problem == "" {
			images.Newest, images.Refreshed = listing.Images[:min(len(listing.Images), maxImages)], t.now
		}
		if images.Source == "" {
			t.tx.Delete(t.keys.images())
		} else {
			t.tx.Put(t.keys.images(), images)
		}
		return nil
	})
	return errors.Annotate(err, "cannot record the published images")
}
