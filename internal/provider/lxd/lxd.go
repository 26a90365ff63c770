// Package lxd is the provider whose machines are instances of the LXD daemon on
// the operator's host. Each boots Grigri's user-data and runs jujud under systemd.
//
// It makes instances and nothing else: no profile, no trusted certificate, no
// setting of the daemon. A controller reaches LXD through a proxy device of its
// own container, which goes when that does. An instance counts as a model's only
// if both its tags and its name say so, so an operator's copy is never touched.
package lxd

import (
	"context"
	stderrors "errors"
	"os"
	"strings"
	"sync"

	"github.com/juju/clock"
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/lxdclient"
	"github.com/grigri-dev/grigri/internal/provider"
)

const (
	// Type is the cloud's type, and one of its names.
	Type = "lxd"
	// Localhost is its other name, and its only region.
	Localhost = "localhost"
	// ControllerSocket is where a controller's container has the host's LXD.
	// It is not under /run, which the container mounts after the device appears.
	ControllerSocket = "/var/lib/grigri-lxd.socket"
)

// Provider implements provider.Provider. A cloud's Endpoint is LXD's socket on the host.
type Provider struct {
	// Socket is where the callers of Open find LXD: ControllerSocket, for a controller.
	Socket string
}

// Prepare implements provider.Provider.
func (Provider) Prepare(ctx context.Context, args provider.PrepareParams) (provider.Prepared, error) {
	socket := args.Endpoint
	if socket == "" {
		var err error
		if socket, err = lxdclient.FindSocket(os.Getenv); err != nil {
			return provider.Prepared{}, err
		}
	}
	client := lxdclient.New(socket)
	server, err := client.Server(ctx)
	if err != nil {
		return provider.Prepared{}, err
	}
	if _, err := defaultDevices(ctx, client); err != nil {
		return provider.Prepared{}, err
	}
	name, _, _ := strings.Cut(args.CloudName, "/")
	return provider.Prepared{Cloud: cloud.Cloud{
		Name: name, Type: Type, Region: Localhost, Endpoint: socket,
		Attributes: map[string]string{cloud.ArchAttribute: lxdclient.Arch(server.Architectures[0])},
	}}, nil
}

// Open implements provider.Provider.
func (p Provider) Open(spec provider.Spec) (provider.Environ, error) {
	return NewEnviron(lxdclient.New(p.Socket), spec), nil
}

// Environ is a provider.Environ that takes profiles.
type Environ interface {
	provider.Environ
	provider.Profiler
}

// NewEnviron returns a model's share of any LXD daemon.
func NewEnviron(client *lxdclient.Client, spec provider.Spec) Environ {
	return newEnviron(client, spec, clock.WallClock)
}

// DestroyController implements provider.Provider.
func (Provider) DestroyController(ctx context.Context, c cloud.Cloud, controllerUUID string) error {
	client := lxdclient.New(c.Endpoint)
	// The controller goes first, so that it starts no more.
	for _, controllers := range []bool{true, false} {
		if err := deleteAll(ctx, client, func(i lxdclient.Instance) bool {
			return ofController(i, controllerUUID) && isController(i) == controllers
		}); err != nil {
			return err
		}
	}
	return nil
}

// deletions is how many instances are deleted at once.
const deletions = 8

// deleteAll deletes the instances that doomed picks. One that resists holds up no other.
func deleteAll(ctx context.Context, client *lxdclient.Client, doomed func(lxdclient.Instance) bool) error {
	instances, err := client.Instances(ctx)
	if err != nil {
		return err
	}
	var running sync.WaitGroup
	slots, failures := make(chan struct{}, deletions), make([]error, len(instances))
	for n, instance := range instances {
		if doomed(instance) {
			slots <- struct{}{}
			running.Go(func() {
				failures[n] = client.DeleteInstance(ctx, instance.Name)
				<-slots
			})
		}
	}
	running.Wait()
	return errors.Trace(stderrors.Join(failures...))
}
