package cli

import (
	"context"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/bundle"
)

// rehearse returns the error that a request would meet, and changes nothing.
func rehearse(ctx context.Context, model modelConn, check bundle.Check) error {
	return model.Call(ctx, "Bundles", 1, "Check", check, nil)
}

// refuseEarly comes before a charm is added, so that a refused request costs no upload and no revision.
// A controller that cannot rehearse is left to judge the request itself.
func refuseEarly(ctx context.Context, model modelConn, check bundle.Check) error {
	if err := rehearse(ctx, model, check); !errors.Is(err, errors.NotImplemented) {
		return err
	}
	return nil
}
