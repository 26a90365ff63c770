package provisioner

import (
	"context"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/provider"
	"github.com/grigri-dev/grigri/internal/status"
)

// reprofile gives a machine's instance the LXD profiles of its charms, and no others.
func (p *provisioner) reprofile(ctx context.Context, id, instanceID string) error {
	profiler, ok := p.Environ.(provider.Profiler)
	if !ok {
		return errors.NotSupportedf("LXD profiles")
	}
	wanted, err := p.Controller.Profile(ctx, id)
	if err != nil {
		return errors.Trace(err)
	}
	if err := profiler.SetProfile(ctx, instanceID, wanted.Profile); err != nil {
		return errors.Annotate(err, "lxd-profile.yaml")
	}
	return errors.Trace(p.Controller.SetProfiled(ctx, id, wanted.Charms))
}

// clearFailure takes a job's error out of a running machine's status, also when
// the job ended because its task was withdrawn.
func (p *provisioner) clearFailure(ctx context.Context, id string) {
	if _, failed := p.failing.Load(id); failed {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		p.show(ctx, id, status.Info{Status: status.Running, Message: "Running"})
	}
}
