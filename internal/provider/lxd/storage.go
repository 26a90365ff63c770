package lxd

import (
	"context"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/hoststorage"
	"github.com/grigri-dev/grigri/internal/lxdclient"
	"github.com/grigri-dev/grigri/internal/provider"
)

var _ provider.StorageFinder = Provider{}

// FindStorage implements provider.StorageFinder.
func (Provider) FindStorage(ctx context.Context, c cloud.Cloud, controllerUUID string) ([]string, error) {
	client := lxdclient.New(c.Endpoint)
	instances, err := client.Instances(ctx)
	if err != nil {
		return nil, err
	}
	var found []string
	for _, instance := range instances {
		if !ofController(instance, controllerUUID) {
			continue
		}
		held, err := storageIn(ctx, client, instance.Name)
		if err != nil {
			return nil, err
		}
		for _, what := range held {
			found = append(found, what+" on "+instance.Name)
		}
	}
	return found, nil
}

// storageIn counts each of an instance's own containers too, since only the LXD
// inside can see into them.
func storageIn(ctx context.Context, client *lxdclient.Client, instance string) ([]string, error) {
	list := func(dir string) ([]string, error) {
		entries, err := client.ReadDir(ctx, instance, dir)
		if errors.Is(err, errors.NotFound) {
			return nil, nil
		}
		return entries, err
	}
	held, err := hoststorage.Find(agent.PathsUnder("/").DataDir, list)
	if err != nil {
		return nil, err
	}
	for _, dir := range []string{"/var/snap/lxd/common/lxd/containers", "/var/lib/lxd/containers"} {
		containers, err := list(dir)
		if err != nil {
			return nil, err
		}
		for _, name := range containers {
			held = append(held, "any in container "+name)
		}
	}
	return held, nil
}
