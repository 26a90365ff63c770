package machine

import (
	"context"
	"path/filepath"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/hostfirewall"
	"github.com/grigri-dev/grigri/internal/network"
	"github.com/grigri-dev/grigri/worker"
)

const (
	hostFirewallName = "host-firewall"

	// firewallRecheck is how soon a flushed table comes back, and a new SSH port is let in.
	firewallRecheck = 15 * time.Second
)

// hostFirewall keeps the machine's firewall as the firewaller says. It waits for
// no other worker: until it has a connection it keeps the saved rules in force,
// so a machine that boots while its controller is down is still protected.
func hostFirewall(env common.Env) dependency.Manifold {
	return dependency.Manifold{
		Inputs: []string{common.AgentName, common.APICallerName},
		Start: func(inputs dependency.Context) (worker.Worker, error) {
			a, err := common.Agent.Get(inputs)
			if err != nil {
				return nil, errors.Trace(err)
			}
			config := a.CurrentConfig()
			if root, _ := common.HostRoot(config); root != "/" {
				// The machine is a guest on someone's host, whose firewall is not the agent's to change.
				return nil, dependency.ErrUninstall
			}
			conn, err := common.APICaller.Get(inputs)
			if err != nil && !errors.Is(err, dependency.ErrMissing) {
				return nil, errors.Trace(err)
			}
			host := hostfirewall.New(filepath.Join(config.Paths.DataDir, "firewall.json"), "/")
			return worker.Go(func(ctx context.Context) error {
				err := keepFirewall(ctx, env, conn, host)
				if agent.CanUninstall(a) {
					// The uninstall script needs the nft command for this, which the host may lack.
					if err := host.Apply(network.Firewall{}); err != nil {
						env.Logger("hostfirewall").Errorf("%v", err)
					}
				}
				return err
			}), nil
		},
	}
}

func keepFirewall(ctx context.Context, env common.Env, conn *api.Conn, host *hostfirewall.Host) error {
	if conn == nil {
		for {
			if err := host.Restore(); err != nil {
				return err
			}
			select {
			case <-env.Clock.After(firewallRecheck):
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	// The controller may be slow to answer. Its rules replace these, so a failure here is not final.
	_ = host.Restore()
	controller := agentapi.NewHostFirewall(conn)
	cleared := false
	return common.EachAndEvery(ctx, env.Clock, firewallRecheck, controller.Watch(), func(rules network.Firewall) error {
		if err := host.Apply(rules); err != nil {
			// The engine reports err and retries, whether or not this gets through.
			_ = controller.SetProblem(ctx, err.Error()+"; retrying")
			return err
		}
		if cleared {
			return nil
		}
		cleared = true
		return errors.Trace(controller.SetProblem(ctx, ""))
	})
}
