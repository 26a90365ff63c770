package provisioner

import (
	"context"
	stderrors "errors"
	"maps"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/provider"
	"github.com/grigri-dev/grigri/worker"
)

const harvestInterval = 5 * time.Minute

// harvest destroys the model's instances that have no machine, for as long as
// provisioner-harvest-mode asks for that. In a restored model it also has them reported.
func (p *provisioner) harvest(ctx context.Context) error {
	stop := func() {}
	defer func() { stop() }()
	return p.Controller.WatchHarvest().Each(ctx, func(wanted bool) error {
		stop()
		if wanted {
			sweeper := worker.Go(p.sweepRegularly)
			stop = func() { _ = worker.Stop(sweeper) }
		}
		return nil
	})
}

func (p *provisioner) sweepRegularly(ctx context.Context) error {
	for {
		if err := p.attempt(ctx, "", p.sweep); err != nil && ctx.Err() == nil {
			p.Logger.Warningf("cannot harvest stray instances: %s (retrying in %v)", provider.Brief(err), harvestInterval)
		}
		timer := p.Clock.NewTimer(harvestInterval)
		select {
		case <-timer.Chan():
		case <-ctx.Done():
			timer.Stop()
			return nil
		}
	}
}

// sweep lists the instances first. A machine's record is older than its
// instance, so one that is being started is never taken for a stray.
func (p *provisioner) sweep(ctx context.Context, _ string) error {
	instances, err := p.Environ.Instances(ctx)
	if err != nil {
		return errors.Trace(err)
	}
	byMachine := make(map[string]string)
	for _, instance := range instances {
		byMachine[instance.MachineID] = instance.ID
	}
	strays, err := p.Controller.Strays(ctx, slices.Sorted(maps.Keys(byMachine)))
	for _, id := range strays {
		p.Logger.Infof("harvesting instance %q: the model has no machine %s", byMachine[id], id)
		err = stderrors.Join(err, p.Environ.StopInstance(ctx, byMachine[id]))
	}
	return err
}
