package lxd

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/lxdclient"
	"github.com/grigri-dev/grigri/internal/provider"
)

// cleanupTimeout bounds the deletion of an instance that failed to start.
const cleanupTimeout = 2 * time.Minute

// environ is one model's instances. All that it knows of them is in their config.
type environ struct {
	client         *lxdclient.Client
	clock          clock.Clock
	hostSocket     string
	controllerUUID string
	modelUUID      string
	config         atomic.Pointer[config.Model]
	// adopts is set by NewHostEnviron.
	adopts bool
}

func newEnviron(client *lxdclient.Client, spec provider.Spec, clock clock.Clock) *environ {
	e := &environ{client: client, clock: clock, hostSocket: spec.Cloud.Endpoint, controllerUUID: spec.ControllerUUID, modelUUID: spec.ModelUUID}
	e.config.Store(&spec.Config)
	return e
}

// SetConfig implements provider.Environ.
func (e *environ) SetConfig(config config.Model) error {
	e.config.Store(&config)
	return nil
}

func (e *environ) owns(i lxdclient.Instance) bool {
	return (ofController(i, e.controllerUUID) || e.adopts && ofController(i, i.Config[controllerKey])) && i.Config[modelKey] == e.modelUUID
}

// StartInstance implements provider.Environ.
func (e *environ) StartInstance(ctx context.Context, args provider.StartParams) (cloud.Instance, error) {
	if args.Progress == nil {
		args.Progress = func(string) {}
	}
	spec, err := e.plan(ctx, args)
	if err != nil {
		return cloud.Instance{}, err
	}
	old, err := e.client.Instance(ctx, spec.Name)
	switch {
	case errors.Is(err, errors.NotFound):
	case err != nil:
		return cloud.Instance{}, err
	case !e.owns(old):
		return cloud.Instance{}, errors.Errorf("LXD has an instance called %s that is not this model's\nRename it with \"lxc move\".", spec.Name)
	case isComplete(old) && old.Status == lxdclient.Running && old.Config[nonceKey] == spec.Config[nonceKey]:
		addresses, err := e.awaitAddresses(ctx, old)
		return describe(old, addresses), err
	default:
		if args.Confirm != nil {
			if err := args.Confirm(ctx); err != nil {
				return cloud.Instance{}, err
			}
		}
		if err := e.client.DeleteInstance(ctx, spec.Name); err != nil {
			return cloud.Instance{}, err
		}
	}

	instance, err := e.launch(ctx, spec, args)
	if err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
		defer cancel()
		if cleanupErr := e.abandon(ctx, spec); cleanupErr != nil {
			err = fmt.Errorf("%w; and then %w", err, cleanupErr)
		}
	}
	return instance, err
}

// abandon deletes what a failed start made. Another controller may have replaced that with its own.
func (e *environ) abandon(ctx context.Context, spec lxdclient.NewInstance) error {
	instance, err := e.client.Instance(ctx, spec.Name)
	if errors.Is(err, errors.NotFound) {
		return nil
	} else if err != nil || !e.owns(instance) || instance.Config[nonceKey] != spec.Config[nonceKey] {
		return err
	}
	return e.client.DeleteInstance(ctx, spec.Name)
}

func (e *environ) launch(ctx context.Context, spec lxdclient.NewInstance, args provider.StartParams) (cloud.Instance, error) {
	args.Progress(fmt.Sprintf("creating %s from %s", spec.Name, imageName(spec.Source)))
	spec.Progress = func(done string) { args.Progress("downloading the image: " + done) }
	if err := e.client.CreateInstance(ctx, spec); err != nil {
		return cloud.Instance{}, explainCreation(ctx, err, spec.Source)
	}
	args.Progress("starting " + spec.Name + " and waiting for its address")
	if err := e.client.StartInstance(ctx, spec.Name); err != nil {
		return cloud.Instance{}, err
	}
	instance, err := e.client.Instance(ctx, spec.Name)
	if err != nil {
		return cloud.Instance{}, err
	}
	addresses, err := e.awaitAddresses(ctx, instance)
	if err != nil {
		return cloud.Instance{}, err
	}
	base := e.baseOf(ctx, spec.Name, e.wantedBase(args))
	instance.Config[baseKey] = base
	pinned, err := e.pinnedNIC(ctx, instance, addresses[0])
	if err != nil {
		return cloud.Instance{}, err
	}
	if err := e.client.UpdateInstance(ctx, spec.Name, map[string]string{baseKey: base}, pinned); err != nil {
		return cloud.Instance{}, err
	}
	return describe(instance, addresses), nil
}

var (
	osPattern      = regexp.MustCompile(`(?m)^ID="?([a-z]+)"?$`)
	releasePattern = regexp.MustCompile(`(?m)^VERSION_ID="?([a-z0-9.]+)"?$`)
)

// baseOf returns what an instance runs, which an operator's image decides. An
// instance that will not say, such as a virtual machine that is still booting, runs what was wanted.
func (e *environ) baseOf(ctx context.Context, name, wanted string) string {
	data, _ := e.client.ReadFile(ctx, name, "/usr/lib/os-release")
	system, release := osPattern.FindSubmatch(data), releasePattern.FindSubmatch(data)
	if system == nil || release == nil {
		return wanted
	}
	return fmt.Sprintf("%s@%s", system[1], release[1])
}

// Instances implements provider.Environ.
func (e *environ) Instances(ctx context.Context) ([]cloud.Instance, error) {
	all, err := e.client.Instances(ctx)
	if err != nil {
		return nil, err
	}
	var instances []cloud.Instance
	for _, instance := range all {
		if !e.owns(instance) || !isComplete(instance) {
			continue
		}
		if instance.Config[controllerKey] != e.controllerUUID {
			// A failure is made good by the next listing.
			_ = e.client.UpdateInstance(ctx, instance.Name, map[string]string{controllerKey: e.controllerUUID}, nil)
		}
		// One that is stopping or restarting cannot say, and must not hide the others.
		addresses, _ := e.client.Addresses(ctx, instance)
		described := describe(instance, addresses)
		if instance.Status != lxdclient.Running {
			described.Halted = strings.ToLower(instance.Status)
		}
		instances = append(instances, described)
	}
	return instances, context.Cause(ctx)
}

// StopInstance implements provider.Environ.
func (e *environ) StopInstance(ctx context.Context, id string) error {
	instance, err := e.client.Instance(ctx, id)
	if errors.Is(err, errors.NotFound) {
		return nil
	} else if err != nil || !e.owns(instance) {
		return err
	}
	return e.client.DeleteInstance(ctx, id)
}

// Destroy implements provider.Environ. It spares a controller's machine, on
// which the caller runs: that goes with DestroyController.
func (e *environ) Destroy(ctx context.Context) error {
	return deleteAll(ctx, e.client, func(i lxdclient.Instance) bool { return e.owns(i) && !isController(i) })
}
