package lxd

import (
	"context"

	"github.com/juju/clock"

	"github.com/grigri-dev/grigri/internal/lxdclient"
	"github.com/grigri-dev/grigri/internal/provider"
)

var _ provider.Adopter = Provider{}

// Adoptable implements provider.Adopter.
func (p Provider) Adoptable(ctx context.Context, from provider.Spec) (ids []string, _ error) {
	e := newEnviron(lxdclient.New(p.Socket), from, clock.WallClock)
	instances, err := e.client.Instances(ctx)
	for _, instance := range instances {
		if e.owns(instance) {
			ids = append(ids, instance.Name)
		}
	}
	return ids, err
}

// Adopt implements provider.Adopter. It changes the tag that names the controller.
func (p Provider) Adopt(ctx context.Context, from, to provider.Spec) error {
	client := lxdclient.New(p.Socket)
	ids, err := p.Adoptable(ctx, from)
	if err != nil {
		return err
	}
	tag := map[string]string{controllerKey: to.ControllerUUID}
	for _, id := range ids {
		if err := client.UpdateInstance(ctx, id, tag, nil); err != nil {
			return err
		}
	}
	return client.TagVolumes(ctx, modelKey, to.ModelUUID, tag)
}

// NewHostEnviron is NewEnviron for the containers of a machine. Their agent moves
// between controllers with them, so it adopts whatever it finds of its model's.
func NewHostEnviron(client *lxdclient.Client, spec provider.Spec) Environ {
	e := newEnviron(client, spec, clock.WallClock)
	e.adopts = true
	return e
}
