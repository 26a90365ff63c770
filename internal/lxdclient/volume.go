package lxdclient

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/juju/errors"
)

// Volume is a custom filesystem volume.
type Volume struct {
	Name   string            `json:"name"`
	Config map[string]string `json:"config"`
}

// Volume reads a custom volume.
func (c *Client) Volume(ctx context.Context, pool, name string) (Volume, error) {
	return get[Volume](ctx, c, fmt.Sprintf("volume %q in LXD's pool %q", name, pool), path("storage-pools", pool, "volumes", "custom", name))
}

// CreateVolume makes an empty custom volume.
func (c *Client) CreateVolume(ctx context.Context, pool string, volume Volume) error {
	err := c.Query(ctx, http.MethodPost, path("storage-pools", pool, "volumes", "custom"), volume, nil)
	return errors.Annotatef(err, "cannot create a volume in LXD's pool %q", pool)
}

// DeleteVolume deletes a custom volume that no instance has.
func (c *Client) DeleteVolume(ctx context.Context, pool, name string) error {
	err := c.Query(ctx, http.MethodDelete, path("storage-pools", pool, "volumes", "custom", name), nil, nil)
	return errors.Annotatef(err, "cannot delete LXD volume %q", name)
}

// RemoveDevice takes a device from an instance. If either is already gone, that is no error.
func (c *Client) RemoveDevice(ctx context.Context, name, device string) error {
	err := c.EditInstance(ctx, name, func(_ map[string]string, devices Devices) (bool, error) {
		_, present := devices[device]
		delete(devices, device)
		return present, nil
	})
	if errors.Is(err, errors.NotFound) {
		return nil
	}
	return errors.Annotatef(err, "cannot configure LXD instance %q", name)
}

// TagVolumes adds to the config of each custom volume, in any pool, that has the given value for a key.
func (c *Client) TagVolumes(ctx context.Context, key, value string, tags map[string]string) error {
	pools, err := get[[]struct{ Name string }](ctx, c, "LXD's storage pools", path("storage-pools")+"?recursion=1")
	if err != nil {
		return err
	}
	for _, pool := range pools {
		volumes, err := get[[]Volume](ctx, c, "LXD's volumes", path("storage-pools", pool.Name, "volumes", "custom")+"?recursion=1")
		if err != nil {
			return err
		}
		for _, volume := range volumes {
			// A snapshot has its volume's config, and cannot be changed.
			if volume.Config[key] != value || strings.Contains(volume.Name, "/") {
				continue
			}
			target := path("storage-pools", pool.Name, "volumes", "custom", volume.Name)
			if err := c.Query(ctx, http.MethodPatch, target, map[string]map[string]string{"config": tags}, nil); err != nil {
				return errors.Annotatef(err, "cannot tag LXD volume %q", volume.Name)
			}
		}
	}
	return nil
}
