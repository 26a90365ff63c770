package provisioner

import (
	"context"
	"os"

	"github.com/google/uuid"
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/password"
	"github.com/grigri-dev/grigri/internal/provider"
)

// alone runs start under the cloud's lock on the machine, if it has locks. What
// start finds in the cloud then stays so, and the credentials that it stores stay the latest.
func (p *provisioner) alone(start func(context.Context, string) error) func(context.Context, string) error {
	locker, ok := p.Environ.(provider.Locker)
	if !ok {
		return start
	}
	return func(ctx context.Context, id string) error {
		unlock, err := locker.LockMachine(ctx, id, func() {
			p.showStep(ctx, id, "waiting for another controller, which began to start the instance, to finish or be stopped")
		})
		if err != nil {
			return errors.Trace(err)
		}
		defer unlock()
		return start(ctx, id)
	}
}

// startInstance gives a machine its instance.
//
// The agent's credentials are stored before the instance starts, and replaced
// only when there is none. So an instance that was started but not recorded
// before a crash can log in, and is adopted rather than started twice.
func (p *provisioner) startInstance(ctx context.Context, id string) error {
	instance, found, err := p.findInstance(ctx, id)
	if err != nil {
		return errors.Trace(err)
	}
	if !found {
		params, err := p.prepare(ctx, id)
		if err != nil {
			return errors.Trace(err)
		}
		if instance, err = p.Environ.StartInstance(ctx, params); err != nil {
			return errors.Trace(err)
		}
	}
	p.Logger.Infof("machine %s is instance %q", id, instance.ID)
	instance.MachineID = id
	return errors.Trace(p.Controller.SetInstance(ctx, instance))
}

func (p *provisioner) prepare(ctx context.Context, id string) (provider.StartParams, error) {
	own := p.Agent.CurrentConfig()
	credentials := agentapi.PrepareArgs{
		Machine:  id,
		Password: password.Random(),
		Nonce:    own.Tag.String() + ":" + uuid.NewString(),
	}
	info, err := p.Controller.Prepare(ctx, credentials)
	if err != nil {
		return provider.StartParams{}, errors.Trace(err)
	}
	icfg, err := info.InstanceConfig(credentials.Password, credentials.Nonce)
	return provider.StartParams{
		MachineID:      id,
		Base:           info.Base,
		Constraints:    info.Constraints,
		Placement:      info.Placement,
		Profile:        info.Profile,
		InstanceConfig: icfg,
		Progress:       func(step string) { p.showStep(ctx, id, step) },
		Confirm:        p.Controller.Confirm,
		ToolsDir:       toolsDir(own.Paths.DataDir, info.AgentVersion),
	}, errors.Trace(err)
}

// toolsDir holds the wanted version if this machine has ever run that, and else the running one.
func toolsDir(dataDir string, wanted version.Number) string {
	binary := version.CurrentBinary()
	binary.Number = wanted
	if _, err := os.Stat(agent.SharedToolsDir(dataDir, binary)); err != nil {
		binary = version.CurrentBinary()
	}
	return agent.SharedToolsDir(dataDir, binary)
}

// replaceInstance starts a machine again, without the instance that failed to boot.
func (p *provisioner) replaceInstance(ctx context.Context, id string) error {
	// If another controller has taken over, the instance may be the replacement.
	if err := p.Controller.Confirm(ctx); err != nil {
		return errors.Trace(err)
	}
	if err := p.Environ.StopInstance(ctx, p.instanceID(id)); err != nil {
		return errors.Trace(err)
	}
	return p.startInstance(ctx, id)
}

func (p *provisioner) instanceID(id string) string {
	return provider.InstanceID(p.Agent.CurrentConfig().Model.Id(), id)
}

// stopInstance destroys a machine's instance, and hands the machine to the
// machine-undertaker.
func (p *provisioner) stopInstance(ctx context.Context, id, instanceID string) error {
	if instanceID == "" {
		// Dead comes first. Were an instance recorded late for a machine that is
		// only Dying, it would wait for ever for an agent that this destroys.
		if err := p.Controller.EnsureDead(ctx, id); err != nil {
			return errors.Trace(err)
		}
		instanceID = p.instanceID(id)
	}
	if err := p.Environ.StopInstance(ctx, instanceID); err != nil {
		return errors.Trace(err)
	}
	p.Logger.Infof("machine %s no longer has an instance", id)
	return errors.Trace(p.Controller.MarkForRemoval(ctx, id))
}

// keepInstance hands a machine to the machine-undertaker, and leaves its instance as it is.
func (p *provisioner) keepInstance(ctx context.Context, id string) error {
	if p.Disown != nil {
		if err := p.Disown(p.instanceID(id)); err != nil {
			return errors.Trace(err)
		}
	}
	return errors.Trace(p.Controller.MarkForRemoval(ctx, id))
}

func (p *provisioner) findInstance(ctx context.Context, id string) (_ cloud.Instance, found bool, _ error) {
	instances, err := p.Environ.Instances(ctx)
	if err != nil {
		return cloud.Instance{}, false, errors.Trace(err)
	}
	for _, instance := range instances {
		if instance.MachineID == id {
			return instance, true, nil
		}
	}
	return cloud.Instance{}, false, nil
}
