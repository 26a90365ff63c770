package lxd

import (
	"context"
	"maps"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/lxdclient"
)

// socketDevice names the device through which a controller reaches the host's LXD.
const socketDevice = "grigri-lxd"

const whyContainer = "a controller must be a container, since LXD cannot pass its socket to a virtual machine"

func (e *environ) socketProxy() map[string]string {
	return map[string]string{
		"type": "proxy", "bind": "instance", "mode": "0600", "uid": "0", "gid": "0",
		"listen": "unix:" + ControllerSocket, "connect": "unix:" + e.hostSocket,
	}
}

// SetController implements provider.Equipper.
func (e *environ) SetController(ctx context.Context, id string, controller bool) error {
	instance, err := e.client.Instance(ctx, id)
	switch {
	case !controller && errors.Is(err, errors.NotFound):
		return nil
	case err != nil:
		return err
	case !e.owns(instance):
		return errors.Errorf("the LXD instance %s is not this model's", id)
	case controller && instance.Type != lxdclient.Container:
		return unsupportedf(whyContainer)
	}
	var pinned lxdclient.Devices
	if controller {
		addresses, err := e.awaitAddresses(ctx, instance)
		if err != nil {
			return err
		}
		instance.Config[isControllerKey] = "true"
		if pinned, err = e.pinnedNIC(ctx, instance, addresses[0]); err != nil {
			return err
		}
	}
	err = e.client.EditInstance(ctx, id, func(config map[string]string, devices lxdclient.Devices) (changed bool, _ error) {
		changed = controller != (devices[socketDevice] != nil)
		if controller {
			config[isControllerKey], devices[socketDevice] = "true", e.socketProxy()
			maps.Copy(devices, pinned)
		} else {
			delete(config, isControllerKey)
			delete(devices, socketDevice)
		}
		return changed, nil
	})
	return errors.Annotatef(err, "cannot change the access of %s to LXD", id)
}
