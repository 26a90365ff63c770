package containers

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/juju/clock"
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/internal/lxdclient"
	"github.com/grigri-dev/grigri/internal/machinelock"
)

//go:embed install.sh
var installScript string

// host is the machine that the agent runs on.
type host struct {
	paths agent.Paths
	clock clock.Clock
	// root stands for "/", and env is the environment in which LXD is looked for and installed.
	root string
	env  []string
}

func newHost(paths agent.Paths, clock clock.Clock) host {
	return host{paths: paths, clock: clock, root: "/", env: os.Environ()}
}

func (h host) path(name string) string { return filepath.Join(h.root, name) }

func (h host) findLXD() (*lxdclient.Client, error) {
	socket, err := lxdclient.FindSocket(func(name string) string {
		for _, entry := range h.env {
			if value, ok := strings.CutPrefix(entry, name+"="); ok {
				return value
			}
		}
		return ""
	})
	if err != nil {
		return nil, errors.Trace(err)
	}
	return lxdclient.New(socket), nil
}

// readyLXD returns a client of a daemon that can start instances. It installs
// and initialises one under the machine lock, since hooks install packages too.
func (h host) readyLXD(ctx context.Context, settings config.Model, progress func(string)) (*lxdclient.Client, error) {
	if client, err := h.findLXD(); err == nil {
		if ready, err := initialised(ctx, client); err != nil || ready {
			return client, errors.Trace(err)
		}
	}
	held, err := machinelock.New(h.paths.DataDir, h.clock).For("the container provisioner", "to set up LXD").Acquire(ctx, func(holder machinelock.Holder) error {
		progress("waiting to set up LXD: the host's machine lock is held by " + holder.String())
		return nil
	})
	if err != nil {
		return nil, errors.Trace(err)
	}
	defer held.Release()
	if err := held.Announce("the container provisioner", "setting up LXD"); err != nil {
		return nil, errors.Trace(err)
	}
	client, err := h.findLXD()
	if errors.Is(err, errors.NotFound) {
		progress("installing LXD on the host")
		if err := h.install(ctx, settings); err != nil {
			return nil, err
		}
		client, err = h.findLXD()
	}
	if err != nil {
		return nil, errors.Trace(err)
	}
	progress("initialising LXD on the host")
	if err := initialise(ctx, client, settings); err != nil {
		return nil, fmt.Errorf("cannot initialise LXD on the host: %w\nRun \"lxd init\" there", err)
	}
	return client, nil
}

// install returns when ctx ends, but lets the installer finish: a package
// manager that is killed leaves the host needing repair.
func (h host) install(ctx context.Context, settings config.Model) error {
	logPath := filepath.Join(h.paths.LogDir, "lxd-install.log")
	log, err := os.Create(logPath)
	if err != nil {
		return errors.Annotate(err, "cannot install LXD on the host")
	}
	defer log.Close()
	proxies := settings.ProxySettings()
	installer := exec.Command("/bin/sh", "-ec", installScript, "install-lxd",
		strings.TrimSuffix(h.root, "/"), strconv.FormatBool(settings.EnableOSRefreshUpdate()), proxies.Http, proxies.Https)
	installer.Env, installer.Stdout, installer.Stderr = h.env, log, log
	if err := installer.Start(); err != nil {
		return errors.Annotate(err, "cannot install LXD on the host")
	}
	done := make(chan error, 1)
	go func() { done <- installer.Wait() }()
	select {
	case <-ctx.Done():
		return errors.Annotate(context.Cause(ctx), "LXD is still being installed")
	case err = <-done:
	}
	if err == nil {
		return nil
	}
	output, _ := os.ReadFile(logPath)
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	return errors.Errorf("cannot install LXD on the host: %.300s\n"+
		"Install it there yourself, or give the host a way to its package archive. The whole output is in %s", cmp.Or(lines[len(lines)-1], err.Error()), logPath)
}
