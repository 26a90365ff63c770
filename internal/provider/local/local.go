// Package local runs machines as processes on this host. It needs no root and
// no other software, and it confines nothing.
//
// A machine is a directory, a loopback address of its own, and a detached
// supervisor that restarts the machine's agent when it fails. The package owns
// the controller's directory, which is the cloud's Endpoint:
//
//	addresses/127.x.y.z    a link to the machine that has this address
//	MODEL-UUID/machine-N/  the machine's root
//
// Stopping a machine ends every process that it started, whether or not its
// supervisor still lives, and no other.
package local

import (
	"context"
	stderrors "errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/provider"
	"github.com/grigri-dev/grigri/names"
)

const (
	// Type is the provider's name, and its cloud's.
	Type = "local"

	// controllersDir, in JUJU_DATA, holds a directory for each controller.
	controllersDir = "local"

	// parallelMachines is how many machines start or stop at once.
	parallelMachines = 32
)

// Provider implements provider.Provider.
type Provider struct{}

// Prepare implements provider.Provider.
func (Provider) Prepare(_ context.Context, args provider.PrepareParams) (provider.Prepared, error) {
	if runtime.GOOS != "linux" {
		return provider.Prepared{}, errNeedsLinux
	}
	if strings.ContainsAny(args.ClientDir, ":\n") {
		return provider.Prepared{}, errors.NewNotValid(nil, fmt.Sprintf(
			"%q has a colon or a newline, so hooks could not have their tools on PATH\nSet JUJU_DATA to another directory.", args.ClientDir))
	}
	root := os.Geteuid() == 0
	notice := "Charms will run on this host as you, unconfined: deploy only those that you trust."
	if root {
		notice = "Charms will run on this host as root, unconfined, and only in models whose config has allow-unconfined=true."
	}
	return provider.Prepared{
		Cloud: cloud.Cloud{
			Name:       args.CloudName,
			Type:       Type,
			Region:     "localhost",
			Endpoint:   filepath.Join(args.ClientDir, controllersDir, args.ControllerName+dirSuffix(args.ControllerUUID)),
			Attributes: map[string]string{"root": strconv.FormatBool(root), cloud.BaseAttribute: hostBase(), cloud.ArchAttribute: runtime.GOARCH},
		},
		Notice: notice,
	}, nil
}

func dirSuffix(controllerUUID string) string { return fmt.Sprintf("-%.8s", controllerUUID) }

// Open implements provider.Provider.
func (Provider) Open(spec provider.Spec) (provider.Environ, error) {
	return openEnviron(spec)
}

// DestroyController implements provider.Provider.
func (Provider) DestroyController(ctx context.Context, c cloud.Cloud, controllerUUID string) error {
	dir, err := controllerDir(c)
	if err != nil {
		return err
	}
	// The path comes from a file that people edit, and is about to be deleted.
	if !strings.HasSuffix(dir, dirSuffix(controllerUUID)) {
		return errors.NewNotValid(nil, fmt.Sprintf("%q is not the directory of controller %s", dir, controllerUUID))
	}
	return destroyController(ctx, dir)
}

func destroyController(ctx context.Context, dir string) error {
	if err := stopAll(ctx, dir); err != nil {
		return err
	}
	if err := removeController(dir); err != nil {
		return err
	}
	// This fails, as it should, while there is another controller.
	_ = os.Remove(filepath.Dir(dir))
	return nil
}

// Stop ends every process of a controller and of its models' machines, and
// keeps their files.
func Stop(ctx context.Context, c cloud.Cloud) error {
	dir, err := ownControllerDir(c)
	if err != nil {
		return err
	}
	return stopAll(ctx, dir)
}

func stopAll(ctx context.Context, dir string) error {
	others := func(m machine) bool { return !m.isController() }
	// Agents stop best while they have a controller. It may start a machine
	// meanwhile, so the last pass, whose outcome counts, covers them all.
	_ = eachMachine(dir, others, func(m machine) error { return m.stop(ctx) })
	controllerErr := eachMachine(dir, machine.isController, func(m machine) error { return m.stop(ctx) })
	if err := eachMachine(dir, others, func(m machine) error { return m.stop(ctx) }); err != nil {
		return err
	}
	return controllerErr
}

// Start boots the machines that Stop, or a reboot of the host, left stopped. On
// a machine that is running it starts the agent, if that has exited.
func Start(ctx context.Context, c cloud.Cloud) error {
	dir, err := ownControllerDir(c)
	if err != nil {
		return err
	}
	boot := func(m machine) error { return m.boot(ctx) }
	if err := eachMachine(dir, machine.isController, boot); err != nil {
		return err
	}
	return eachMachine(dir, func(m machine) bool { return m.isComplete() && !m.isController() }, boot)
}

func controllerDir(c cloud.Cloud) (string, error) {
	if c.Type != Type {
		return "", errors.NewNotValid(nil, fmt.Sprintf("the controller is on the cloud %q, not on %q", c.Name, Type))
	}
	dir := filepath.Clean(c.Endpoint)
	if !filepath.IsAbs(dir) || filepath.Base(filepath.Dir(dir)) != controllersDir {
		return "", errors.NewNotValid(nil, fmt.Sprintf("%q is not the directory of a local controller", c.Endpoint))
	}
	return dir, nil
}

// ownControllerDir is controllerDir for a controller that exists and is this user's.
func ownControllerDir(c cloud.Cloud) (string, error) {
	dir, err := controllerDir(c)
	if err != nil {
		return "", err
	}
	info, err := os.Stat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return "", errors.NewNotFound(nil, fmt.Sprintf(
			"the controller's directory %q is gone\nIf it was moved, move it back. Otherwise run \"grigri kill-controller\".", dir))
	} else if err != nil {
		return "", errors.Trace(err)
	}
	// Under sudo, charms that were let in to run as a user would run as root.
	if owner := int(info.Sys().(*syscall.Stat_t).Uid); owner != os.Geteuid() {
		return "", errors.NewForbidden(nil, fmt.Sprintf("the controller belongs to the user with id %d\nRun this as that user.", owner))
	}
	return dir, nil
}

// eachMachine acts on the chosen machines of every model. One that fails or is
// slow holds up no other.
func eachMachine(dir string, chosen func(machine) bool, act func(machine) error) error {
	models, err := readDir(dir)
	if err != nil {
		return err
	}
	var machines []machine
	for _, model := range models {
		home, owned := locate(dir, model)
		if !names.IsValidModel(model) || !owned {
			continue
		}
		found, err := listMachines(home)
		if err != nil {
			return err
		}
		machines = append(machines, found...)
	}
	return inParallel(machines, chosen, act)
}

func inParallel(machines []machine, chosen func(machine) bool, act func(machine) error) error {
	var wg sync.WaitGroup
	slots := make(chan struct{}, parallelMachines)
	errs := make([]error, len(machines))
	for i, m := range machines {
		if chosen(m) {
			slots <- struct{}{}
			wg.Go(func() {
				errs[i] = act(m)
				<-slots
			})
		}
	}
	wg.Wait()
	return stderrors.Join(errs...)
}
