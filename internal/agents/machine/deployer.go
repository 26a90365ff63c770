package machine

import (
	"context"
	"maps"
	"os"
	"sync"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/names"
	"github.com/grigri-dev/grigri/worker"
)

// deployer installs and runs an agent for each unit assigned to the machine,
// and recalls those whose units are dead or gone. Each unit has a worker of its
// own, so none waits for another.
func deployer(env common.Env) dependency.Manifold {
	// The units outlive the worker, so that what they log while the controller
	// is away is sent when it returns.
	units := &unitSet{units: map[string]*deployedUnit{}}
	return dependency.Manifold{
		Inputs: []string{common.AgentName, common.APICallerName},
		Start: func(inputs dependency.Context) (worker.Worker, error) {
			if _, err := common.Agent.Get(inputs); err != nil {
				return nil, errors.Trace(err)
			}
			conn, err := common.APICaller.Get(inputs)
			if err != nil {
				return nil, errors.Trace(err)
			}
			return common.RunEngines(env, env.Logger("deployer"), func(ctx context.Context, runner *worker.Runner) error {
				return deploy(ctx, env, conn, units, runner)
			})
		},
	}
}

func deploy(ctx context.Context, env common.Env, conn *api.Conn, units *unitSet, runner *worker.Runner) error {
	controller := agentapi.NewDeployer(conn)
	if err := adoptInstalled(ctx, env, controller, units); err != nil {
		return errors.Trace(err)
	}
	return controller.WatchUnits().Each(ctx, func(assigned map[string]life.Value) error {
		// A unit removed by force vanishes without ever being Dead.
		wanted := units.allDead()
		maps.Copy(wanted, assigned)
		for name, stage := range wanted {
			if !names.IsValidUnit(name) {
				return errors.NotValidf("unit name %q", name)
			}
			unit := units.get(env, name)
			if stage == life.Dead {
				unit.setDead()
			}
			err := runner.StartWorker(name, func() (worker.Worker, error) {
				return common.Nest(func(ctx context.Context, nest common.Nester) error {
					if err := unit.run(ctx, controller, nest); err != nil {
						unit.reportFailure(ctx, controller, err)
						return errors.Trace(err)
					}
					units.forget(name)
					return nil
				}), nil
			})
			if err != nil && !errors.Is(err, errors.AlreadyExists) {
				return errors.Trace(err)
			}
		}
		return nil
	})
}

// installedUnits names the units that have a directory on the machine.
func installedUnits(dataDir string) ([]string, error) {
	entries, err := os.ReadDir(agent.BaseDir(dataDir))
	if err != nil {
		return nil, errors.Annotate(err, "cannot list the machine's agents")
	}
	var units []string
	for _, entry := range entries {
		if tag, err := names.ParseUnitTag(entry.Name()); err == nil {
			units = append(units, tag.Id())
		}
	}
	return units, nil
}

// unitSet holds the units that are assigned or installed, until they are recalled.
type unitSet struct {
	mu    sync.Mutex
	units map[string]*deployedUnit
}

func (s *unitSet) get(env common.Env, name string) *deployedUnit {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.units[name] == nil {
		s.units[name] = newDeployedUnit(env, names.NewUnitTag(name))
	}
	return s.units[name]
}

func (s *unitSet) forget(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.units, name)
}

// allDead maps the name of each unit to Dead.
func (s *unitSet) allDead() map[string]life.Value {
	s.mu.Lock()
	defer s.mu.Unlock()
	stages := make(map[string]life.Value, len(s.units))
	for name := range s.units {
		stages[name] = life.Dead
	}
	return stages
}
