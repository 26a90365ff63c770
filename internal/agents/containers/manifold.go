// Package containers runs a machine's containers, as instances of the LXD on it.
//
// Until the first container is asked for, it installs nothing and does not
// speak to LXD, since that would wake the daemon. It names each instance in the
// agent's data directory before making it, so that uninstalling the agent can
// delete those that are left. LXD itself then stays.
package containers

import (
	"context"
	"maps"
	"os"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/agents/provisioner"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/names"
	"github.com/grigri-dev/grigri/worker"
	"github.com/grigri-dev/grigri/worker/catacomb"
)

// Manifold provisions and polls the machine's containers of one type. It removes
// itself from a container, and from a machine that does not have its host to itself.
func Manifold(env common.Env, kind string) dependency.Manifold {
	return dependency.Manifold{
		Inputs: []string{common.AgentName, common.APICallerName},
		Start: func(inputs dependency.Context) (worker.Worker, error) {
			a, err := common.Agent.Get(inputs)
			if err != nil {
				return nil, errors.Trace(err)
			}
			conf := a.CurrentConfig()
			if root, _ := common.HostRoot(conf); !mayHost(root, conf.Tag) {
				return nil, dependency.ErrUninstall
			}
			conn, err := common.APICaller.Get(inputs)
			if err != nil {
				return nil, errors.Trace(err)
			}
			ctx, cancel := engine.StartContext(inputs)
			defer cancel()
			return start(ctx, env, agentapi.NewContainerProvisioner(conn, kind), kind, newHost(conf.Paths, env.Clock))
		},
	}
}

func mayHost(root string, machine names.Tag) bool {
	return root == "/" && !names.IsContainerMachine(machine.Id())
}

// IsBridge reports whether a network interface is one that LXD, libvirt or Docker makes for its guests.
func IsBridge(name string) bool {
	return strings.HasPrefix(name, "lxdbr") || strings.HasPrefix(name, "virbr") || name == "lxcbr0" || name == "docker0"
}

// obstacle says why the host cannot run a type of container, or is empty.
func (h host) obstacle(kind string) string {
	if _, err := os.Stat(h.path("/dev/kvm")); kind == cloud.KVM && err != nil {
		return "cannot run virtual machines: it has no /dev/kvm\nUse an lxd container, or turn on hardware virtualisation and reboot it."
	}
	return ""
}

func start(ctx context.Context, env common.Env, controller agentapi.ContainerProvisioner, kind string, h host) (worker.Worker, error) {
	if err := controller.SetSupport(ctx, h.obstacle(kind)); err != nil {
		return nil, errors.Trace(err)
	}
	conf := env.Agent.CurrentConfig()
	e := environ{host: h, kind: kind, controllerUUID: conf.Controller.Id(), modelUUID: conf.Model.Id(), settings: controller.ModelConfig}
	config := provisioner.Config{
		Agent: env.Agent, Controller: controller.Provisioner, Environ: e, Disown: e.disown,
		Clock: env.Clock, Logger: env.Logger(kind + "provisioner"),
	}
	w := &workers{provisioner: provisioner.New(config), poller: provisioner.NewPoller(config)}
	err := catacomb.Invoke(catacomb.Plan{
		Site: &w.catacomb,
		Init: []worker.Worker{w.provisioner, w.poller},
		Work: func() error {
			<-w.catacomb.Dying()
			return w.catacomb.ErrDying()
		},
	})
	return w, errors.Trace(err)
}

// workers runs a provisioner and a poller as one.
type workers struct {
	catacomb            catacomb.Catacomb
	provisioner, poller worker.Worker
}

func (w *workers) Kill()       { w.catacomb.Kill(nil) }
func (w *workers) Wait() error { return w.catacomb.Wait() }

// Report joins the reports of both.
func (w *workers) Report() map[string]any {
	report := make(map[string]any)
	for _, part := range []worker.Worker{w.provisioner, w.poller} {
		if reporter, ok := part.(dependency.Reporter); ok {
			maps.Copy(report, reporter.Report())
		}
	}
	return report
}
