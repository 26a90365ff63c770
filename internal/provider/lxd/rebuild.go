package lxd

import (
	"context"
	"strings"

	"github.com/juju/clock"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/lxdclient"
	"github.com/grigri-dev/grigri/internal/provider"
	"github.com/grigri-dev/grigri/internal/redirect"
)

var _ provider.Rebuilder = Provider{}

// Survivors implements provider.Rebuilder.
func (Provider) Survivors(ctx context.Context, c cloud.Cloud, controllerUUID string) (found []provider.Survivor, _ error) {
	instances, err := lxdclient.New(c.Endpoint).Instances(ctx)
	for _, i := range instances {
		if ofController(i, controllerUUID) {
			found = append(found, provider.Survivor{ModelUUID: i.Config[modelKey], MachineID: i.Config[machineKey], Controller: isController(i)})
		}
	}
	return found, err
}

// Discard implements provider.Rebuilder.
func (Provider) Discard(ctx context.Context, c cloud.Cloud, controllerUUID string, s provider.Survivor) error {
	e := newEnviron(lxdclient.New(c.Endpoint), provider.Spec{Cloud: c, ControllerUUID: controllerUUID, ModelUUID: s.ModelUUID}, clock.WallClock)
	return e.StopInstance(ctx, provider.InstanceID(s.ModelUUID, s.MachineID))
}

// Redirect implements provider.Rebuilder.
func (Provider) Redirect(ctx context.Context, c cloud.Cloud, s provider.Survivor, addresses []string) error {
	e := newEnviron(lxdclient.New(c.Endpoint), provider.Spec{Cloud: c}, clock.WallClock)
	instance, err := e.client.Instance(ctx, provider.InstanceID(s.ModelUUID, s.MachineID))
	if err != nil {
		return err
	}
	if instance.Status == lxdclient.Running {
		return guest{environ: e, name: instance.Name}.Run(ctx, redirect.Script(addresses))
	}
	// A container that is stopped runs no script, but takes a file.
	return e.client.PushFile(ctx, instance.Name, redirect.Path(agent.PathsUnder("/").DataDir), 0o600, strings.NewReader(redirect.Content(addresses)))
}
