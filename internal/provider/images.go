package provider

import (
	"context"

	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/simplestreams"
)

// Imager is an Environ whose machines can boot the images of a server.
type Imager interface {
	// PublishedImages lists those that suit the cloud, the newest builds first.
	PublishedImages(context.Context, simplestreams.Server) ([]cloud.Image, error)
}
