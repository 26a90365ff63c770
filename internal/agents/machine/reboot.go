package machine

import (
	"context"
	"fmt"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/bootid"
	"github.com/grigri-dev/grigri/internal/machinelock"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/worker"
)

// rebootExecutor restarts the machine when a unit asks, once no hook is running.
// A request names the boot that it is to end, so whatever crashes meanwhile, it
// is neither lost nor met twice.
func rebootExecutor(config Config) dependency.Manifold {
	r := &rebooter{config: config}
	return engine.Manifold2(common.Agent, common.APICaller, r.run)
}

type rebooter struct {
	config Config
	// held is kept from the start of the reboot for as long as the engine lasts, so that no hook begins.
	held *machinelock.Held
}

func (r *rebooter) run(ctx context.Context, a agent.Agent, conn *api.Conn) error {
	dataDir := a.CurrentConfig().Paths.DataDir
	boot, err := bootid.Current(dataDir)
	if err != nil {
		return errors.Trace(err)
	}
	controller := agentapi.NewHostKeeper(conn)
	return controller.WatchReboot().Each(ctx, func(request agentapi.Reboot) error {
		switch request.Boot {
		case "":
			return nil
		case boot:
			return r.reboot(ctx, machinelock.New(dataDir, r.config.Clock), agentapi.NewMachiner(conn), request.Unit)
		}
		return controller.ClearReboot(ctx, request)
	})
}

func (r *rebooter) reboot(ctx context.Context, lock machinelock.Lock, machine agentapi.Machiner, unit string) (err error) {
	purpose := "rebooting for " + unit
	r.held, err = lock.For(rebootExecutorName, "to reboot for "+unit).Acquire(ctx, func(holder machinelock.Holder) error {
		message := fmt.Sprintf("waiting to reboot for %s: the machine lock is held by %s", unit, holder)
		return machine.SetStatus(ctx, status.Info{Status: status.Started, Message: message})
	})
	if err != nil {
		return errors.Trace(err)
	}
	if err = r.held.Announce(rebootExecutorName, purpose); err == nil {
		err = machine.SetStatus(ctx, status.Info{Status: status.Started, Message: purpose})
	}
	if err == nil {
		r.config.Logger("reboot").Infof("%s", purpose)
		err = r.config.Reboot()
	}
	if err == nil {
		return worker.ErrRebootMachine
	}
	r.held.Release()
	err = errors.Annotatef(err, "cannot reboot for %s", unit)
	// The error is returned in any case, and the engine logs it and tries again.
	_ = machine.SetStatus(ctx, status.Info{Status: status.Error, Message: err.Error()})
	return err
}
