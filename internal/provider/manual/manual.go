// Package manual is the cloud of hosts that the operator already has.
//
// It starts and stops no instance. The client reaches a host over SSH to make
// it a controller or to enrol it, and the controller never does: the agent of a
// removed machine uninstalls itself. A host is changed only once it has passed
// every check, and is cleaned only by whoever changed it.
package manual

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/internal/agentbin"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/provider"
	"github.com/grigri-dev/grigri/internal/sshclient"
)

// Type is the provider's name. An operator names its cloud as manual/USER@HOST.
const Type = cloud.Manual

// Provider implements provider.Provider. Its cloud's Endpoint is the controller's host.
type Provider struct{}

// Prepare implements provider.Provider.
func (Provider) Prepare(_ context.Context, args provider.PrepareParams) (provider.Prepared, error) {
	text, ok := strings.CutPrefix(args.CloudName, Type+"/")
	if args.Endpoint != "" {
		text = args.Endpoint
	} else if !ok {
		return provider.Prepared{}, errors.NewNotValid(nil, "the manual cloud needs the controller's host\nName it as manual/USER@HOST, or give an added cloud the endpoint USER@HOST.")
	}
	target, err := sshclient.ParseTarget(text)
	if err != nil {
		return provider.Prepared{}, err
	}
	return provider.Prepared{Cloud: cloud.Cloud{Name: Type, Type: Type, Region: "default", Endpoint: target.String()}}, nil
}

// Bootstrap implements provider.Provider.
func (Provider) Bootstrap(ctx context.Context, spec provider.Spec, args provider.BootstrapParams) error {
	if args.Placement != "" {
		return errors.WithType(unsuitable("cannot use the placement %q: the cloud's name gives the host\nLeave out --to.", args.Placement), provider.ErrNothingMade)
	}
	args.Progress("Checking " + spec.Cloud.Endpoint)
	host, err := controllerHost(ctx, spec.Cloud, spec.ControllerUUID)
	if err != nil {
		return errors.WithType(err, provider.ErrNothingMade)
	}
	defer host.Close()
	instance, err := inspectForController(ctx, host, args.StartParams)
	if err != nil {
		return errors.WithType(errors.Annotatef(err, "cannot use %s", host.target.Host), provider.ErrNothingMade)
	}
	host.Progress = args.Progress
	if err := args.Install(ctx, instance, host); err != nil {
		return err
	}
	if err = args.Ready(ctx); err == nil || errors.Is(ctx.Err(), context.Canceled) {
		return err
	}
	return fmt.Errorf("%w\nThis client must reach the API's port. If the host is behind NAT, pass --public-address.%s", err, host.LastLogLines(ctx))
}

func inspectForController(ctx context.Context, host *Host, args provider.StartParams) (cloud.Instance, error) {
	instance, err := host.Inspect(ctx, args.Base, args.Constraints)
	if err != nil {
		return cloud.Instance{}, err
	}
	agents, arch := agentbin.Find(args.ToolsDir), *instance.Specs().Arch
	if agents[arch] == "" {
		return cloud.Instance{}, unsuitable("it is %s, and this client has agents only for %s\nInstall Grigri from a package, which has them for amd64 and arm64.",
			arch, strings.Join(slices.Sorted(maps.Keys(agents)), " and "))
	}
	instance.MachineID = args.MachineID
	return instance, nil
}

// DestroyController implements provider.Provider. It reaches only the
// controller's own host, since nothing records how to log in to the others.
func (Provider) DestroyController(ctx context.Context, c cloud.Cloud, controllerUUID string) error {
	host, err := controllerHost(ctx, c, controllerUUID)
	if err != nil {
		return errors.Annotatef(err, "cannot clean %s", c.Endpoint)
	}
	defer host.Close()
	return host.Uninstall(ctx)
}

func controllerHost(ctx context.Context, c cloud.Cloud, controllerUUID string) (*Host, error) {
	target, err := sshclient.ParseTarget(c.Endpoint)
	if err != nil {
		return nil, err
	}
	return Connect(ctx, target, "", controllerUUID)
}

// Open implements provider.Provider.
func (Provider) Open(provider.Spec) (provider.Environ, error) { return environ{}, nil }

// environ owns no instance, so it has none to list, stop or release.
type environ struct{}

func (environ) StartInstance(context.Context, provider.StartParams) (cloud.Instance, error) {
	return cloud.Instance{}, errors.NewNotSupported(nil, `the manual cloud starts no machines; enrol a host with "grigri add-machine ssh:USER@HOST"`)
}

func (environ) SetConfig(config.Model) error                        { return nil }
func (environ) Instances(context.Context) ([]cloud.Instance, error) { return nil, nil }
func (environ) StopInstance(context.Context, string) error          { return nil }
func (environ) Destroy(context.Context) error                       { return nil }
