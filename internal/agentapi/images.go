package agentapi

import (
	"context"

	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/simplestreams"
)

// ImageUpdater is the client of the facade that records what a model's image server has.
type ImageUpdater struct{ facade }

// NewImageUpdater returns a client of the ImageUpdater facade.
func NewImageUpdater(caller Caller) ImageUpdater { return ImageUpdater{facade{caller, "ImageUpdater"}} }

// Watch follows the model's image server, which may be zero.
func (u ImageUpdater) Watch() Watch[simplestreams.Server] {
	return watch[simplestreams.Server](u.facade, "Watch")
}

// ImageListing is the outcome of asking a server for its images.
type ImageListing struct {
	Source  string        `json:"source"`
	Images  []cloud.Image `json:"images,omitempty"`
	Problem string        `json:"problem,omitempty"`
}

// Record saves a listing. One with a problem keeps the images that the same server had before.
func (u ImageUpdater) Record(ctx context.Context, listing ImageListing) error {
	return u.do(ctx, "Record", listing)
}
