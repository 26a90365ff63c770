package local

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/provider"
	"github.com/grigri-dev/grigri/names"
)

// environ is one model's machines. It keeps nothing in memory.
type environ struct {
	modelUUID string
	// dir lies in controllerDir, unless the model was made on another controller.
	dir, controllerDir string
}

func openEnviron(spec provider.Spec) (environ, error) {
	dir, err := controllerDir(spec.Cloud)
	if err != nil {
		return environ{}, err
	}
	if !names.IsValidModel(spec.ModelUUID) {
		return environ{}, errors.NotValidf("model UUID %q", spec.ModelUUID)
	}
	home, owned := locate(dir, spec.ModelUUID)
	if !owned {
		return environ{}, errors.Errorf("the model's machines, in %s, belong to another controller", home)
	}
	return environ{modelUUID: spec.ModelUUID, dir: home, controllerDir: dir}, nil
}

// SetConfig implements provider.Environ. No setting shapes a local machine.
func (environ) SetConfig(config.Model) error { return nil }

// StartInstance implements provider.Environ.
func (e environ) StartInstance(ctx context.Context, args provider.StartParams) (cloud.Instance, error) {
	if err := checkStart(args); err != nil {
		return cloud.Instance{}, err
	}
	m := machineIn(e.dir, args.MachineID)
	if r, err := m.record(); err == nil && r.Nonce == args.InstanceConfig.MachineNonce {
		return r.Instance, m.boot(ctx)
	}
	if err := m.destroy(ctx); err != nil {
		return cloud.Instance{}, err
	}
	instance, err := e.start(ctx, m, args)
	if err != nil {
		if cleanupErr := m.destroy(context.WithoutCancel(ctx)); cleanupErr != nil {
			err = fmt.Errorf("%w; and then %w", err, cleanupErr)
		}
		return cloud.Instance{}, err
	}
	return instance, nil
}

func (e environ) start(ctx context.Context, m machine, args provider.StartParams) (cloud.Instance, error) {
	conf, err := args.InstanceConfig.AgentConfig(m.tag(), version.Current())
	if err != nil {
		return cloud.Instance{}, err
	}
	instance, err := e.create(m)
	if err != nil {
		return cloud.Instance{}, err
	}
	if err := m.install(args.ToolsDir, conf, instance); err != nil {
		return cloud.Instance{}, err
	}
	if err := m.boot(ctx); err != nil {
		return cloud.Instance{}, err
	}
	return instance, m.complete(conf, instance)
}

func checkStart(args provider.StartParams) error {
	arch := args.Constraints.Arch
	switch {
	case !names.IsValidMachine(args.MachineID):
		return errors.NotValidf("machine id %q", args.MachineID)
	case names.IsContainerMachine(args.MachineID):
		return errors.NewNotSupported(nil, "a local machine cannot hold containers")
	case args.Placement != "":
		return errors.NewNotSupported(nil, fmt.Sprintf("cannot place a machine at %q: the local cloud has only this host", args.Placement))
	case arch != nil && *arch != "" && *arch != runtime.GOARCH:
		return errors.NewNotSupported(nil, fmt.Sprintf("cannot meet the constraint arch=%s: this host is %s", *arch, runtime.GOARCH))
	}
	return nil
}

// create makes the machine's root and gives it an address.
func (e environ) create(m machine) (cloud.Instance, error) {
	// Not MkdirAll: a controller that has been destroyed must not come back.
	for _, dir := range []string{e.dir, filepath.Join(m.controllerDir(), addressesDir), m.root} {
		if err := os.Mkdir(dir, 0o755); err != nil && !os.IsExist(err) {
			return cloud.Instance{}, errors.Annotatef(err, "cannot create %s", m)
		}
	}
	address, err := m.claimAddress()
	if err != nil {
		return cloud.Instance{}, errors.Annotatef(err, "cannot give %s an address", m)
	}
	return cloud.Instance{
		ID:        provider.InstanceID(e.modelUUID, m.id),
		MachineID: m.id,
		Addresses: []cloud.Address{{Value: address, Scope: "local-cloud"}},
		Base:      hostBase(),
		Hardware:  hostHardware(),
	}, nil
}

// Instances implements provider.Environ.
func (e environ) Instances(context.Context) ([]cloud.Instance, error) {
	machines, err := listMachines(e.dir)
	if err != nil {
		return nil, err
	}
	var instances []cloud.Instance
	for _, m := range machines {
		if r, err := m.record(); err == nil {
			if _, running := m.supervisor(); !running {
				r.Instance.Halted = "stopped"
			}
			instances = append(instances, r.Instance)
		} else if !errors.Is(err, os.ErrNotExist) {
			return nil, err
		}
	}
	return instances, nil
}

// StopInstance implements provider.Environ.
func (e environ) StopInstance(ctx context.Context, id string) error {
	machineID, ok := strings.CutPrefix(id, provider.InstanceID(e.modelUUID, ""))
	if !ok || !names.IsValidMachine(machineID) || names.IsContainerMachine(machineID) {
		return nil
	}
	return machineIn(e.dir, machineID).destroy(ctx)
}

// Destroy implements provider.Environ. It spares a controller's machine, on
// which the caller runs: that goes with DestroyController.
func (e environ) Destroy(ctx context.Context) error {
	machines, err := listMachines(e.dir)
	if err != nil {
		return err
	}
	spared := false
	err = inParallel(machines, func(m machine) bool {
		controller := m.isController()
		spared = spared || controller
		return !controller
	}, func(m machine) error { return m.destroy(ctx) })
	if err != nil || spared {
		return err
	}
	return removeModel(e.controllerDir, e.modelUUID)
}
