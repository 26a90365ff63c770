package controller

import (
	"context"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/grigri-dev/grigri/internal/state"
)

// sweepInterval is also the least time that an upload has to write its record.
const sweepInterval = 10 * time.Minute

// sweepBlobs deletes this controller's unused blobs until ctx ends. A failure
// waits for the next round, since it is no reason to close the store.
func (b backend) sweepBlobs(ctx context.Context, clock clock.Clock, logger loggo.Logger) error {
	timer := clock.NewTimer(sweepInterval)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-timer.Chan():
		}
		if err := b.sweepOnce(ctx, logger); err != nil && ctx.Err() == nil {
			logger.Warningf("cannot delete unused blobs: %v", err)
		}
		timer.Reset(sweepInterval)
	}
}

func (b backend) sweepOnce(ctx context.Context, logger loggo.Logger) error {
	inUse, err := state.Read(ctx, b.state, func(v state.View) (map[string]bool, error) { return v.BlobsInUse(), nil })
	if err != nil {
		return errors.Trace(err)
	}
	deleted, err := b.blobs.Sweep(inUse)
	if deleted > 0 {
		logger.Infof("unused blobs deleted: %d", deleted)
	}
	return errors.Trace(err)
}
