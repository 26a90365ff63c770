package lxd

import (
	"cmp"
	"context"
	"path"
	"strconv"
	"strings"
	"sync"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/lxdclient"
	"github.com/grigri-dev/grigri/internal/provider"
	"github.com/grigri-dev/grigri/internal/storageprovisioner"
)

var _ provider.VolumeSource = (*environ)(nil)

// volumes keeps each storage instance in a custom volume, which a disk device shows to its machine.
type volumes struct {
	client                    *lxdclient.Client
	controllerUUID, modelUUID string
	// editing keeps one change to an instance's devices from undoing another.
	editing sync.Mutex
}

// Volumes implements provider.VolumeSource.
func (e *environ) Volumes() storageprovisioner.Backend {
	return &volumes{client: e.client, controllerUUID: e.controllerUUID, modelUUID: e.modelUUID}
}

// name is that of both the volume and its device.
func (v *volumes) name(task agentapi.StorageTask) string {
	return provider.InstanceID(v.modelUUID, task.ID)
}

// pool is where the volume is, or is to be made: beside the root disks, unless the operator chose.
func (v *volumes) pool(ctx context.Context, task agentapi.StorageTask) (string, error) {
	made, _, _ := strings.Cut(task.VolumeID, ":")
	if pool := cmp.Or(made, task.Source); pool != "" {
		return pool, nil
	}
	profile, err := v.client.Profile(ctx, "default")
	return cmp.Or(profile.Devices[profile.Devices.RootDisk()]["pool"], "default"), err
}

func (v *volumes) Attach(ctx context.Context, task agentapi.StorageTask) (agentapi.Placed, error) {
	pool, err := v.pool(ctx, task)
	if err != nil {
		return agentapi.Placed{}, err
	}
	name := v.name(task)
	volume, err := v.client.Volume(ctx, pool, name)
	// One that was made before and has gone is not replaced with an empty one.
	if errors.Is(err, errors.NotFound) && task.VolumeID == "" {
		volume = lxdclient.Volume{Name: name, Config: map[string]string{
			"size": strconv.FormatUint(task.Size, 10) + "MiB", controllerKey: v.controllerUUID, modelKey: v.modelUUID,
		}}
		err = v.client.CreateVolume(ctx, pool, volume)
	}
	if err != nil {
		return agentapi.Placed{}, err
	}
	if volume.Config[modelKey] != v.modelUUID {
		return agentapi.Placed{}, errors.Errorf("LXD has a volume called %s that is not this model's; rename it", name)
	}
	location := cmp.Or(task.Location, path.Join(agent.PathsUnder("/").DataDir, "storage", task.ID))
	v.editing.Lock()
	defer v.editing.Unlock()
	return agentapi.Placed{Path: location, VolumeID: pool + ":" + name}, v.client.UpdateInstance(ctx, task.Instance, nil, lxdclient.Devices{
		name: {"type": "disk", "pool": pool, "source": name, "path": location, "readonly": strconv.FormatBool(task.ReadOnly)},
	})
}

func (v *volumes) Detach(ctx context.Context, task agentapi.StorageTask) error {
	if task.Instance == "" {
		return nil
	}
	v.editing.Lock()
	defer v.editing.Unlock()
	return v.client.RemoveDevice(ctx, task.Instance, v.name(task))
}

func (v *volumes) Destroy(ctx context.Context, task agentapi.StorageTask) error {
	pool, err := v.pool(ctx, task)
	if err != nil {
		return err
	}
	volume, err := v.client.Volume(ctx, pool, v.name(task))
	if errors.Is(err, errors.NotFound) {
		return nil
	} else if err != nil || volume.Config[modelKey] != v.modelUUID {
		return err
	}
	return v.client.DeleteVolume(ctx, pool, volume.Name)
}
