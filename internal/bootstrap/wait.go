package bootstrap

import (
	"context"
	"fmt"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api"
)

const (
	// The pause between attempts grows by a tenth each time.
	firstPause     = 5 * time.Millisecond
	longestPause   = 100 * time.Millisecond
	reportInterval = 10 * time.Second
)

// WaitForAPI returns once a controller that is starting accepts the login, or
// refuses it. If ctx ends first, the error has the last attempt's.
func WaitForAPI(ctx context.Context, info api.Info) error {
	return waitForAPI(ctx, info, func(string) {})
}

func waitForAPI(ctx context.Context, info api.Info, progress func(string)) error {
	report := time.NewTicker(reportInterval)
	defer report.Stop()
	last := errors.New("it did not answer")
	for pause := firstPause; ; pause = min(pause+pause/10, longestPause) {
		conn, err := api.Open(ctx, info, api.DialOpts{})
		switch {
		case err == nil:
			_ = conn.Close()
			return nil
		case errors.Is(err, errors.Unauthorized):
			return errors.Trace(err)
		case ctx.Err() == nil:
			last = err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w, and the controller was not ready: %w", context.Cause(ctx), last)
		case <-report.C:
			progress("Still waiting for the API: " + last.Error())
		case <-time.After(pause):
		}
	}
}
