package common

import (
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/trial"
	"github.com/grigri-dev/grigri/internal/vitals"
	"github.com/grigri-dev/grigri/worker"
)

// EngineConfig returns the settings of an agent's engine. A first failure is
// retried almost at once, since most come from an input that is a moment late.
func EngineConfig(env Env) dependency.EngineConfig {
	return dependency.EngineConfig{
		IsFatal:          func(err error) bool { return gravity(err) > 0 },
		WorstError:       worstError,
		ErrorDelay:       100 * time.Millisecond,
		BounceDelay:      5 * time.Millisecond,
		BackoffFactor:    1.6,
		BackoffResetTime: 10 * time.Second,
		MaxDelay:         30 * time.Second,
		Clock:            env.Clock,
		Metrics:          env.Tally.Engine(),
		Logger:           env.Logger("dependency"),
	}
}

// gravity ranks the errors that end an agent. It is zero for all others.
func gravity(err error) int {
	switch {
	case errors.Is(err, worker.ErrTerminateAgent):
		return 3
	case errors.Is(err, worker.ErrRebootMachine), errors.Is(err, worker.ErrShutdownMachine):
		return 2
	case isStuck(err), errors.Is(err, trial.ErrRestart):
		return 1
	}
	return 0
}

func worstError(latest, previous error) error {
	if previous == nil || gravity(latest) > gravity(previous) {
		return latest
	}
	return previous
}

func isStuck(err error) bool { return errors.Is(err, worker.ErrStuck) }

// StartEngine starts an engine with a set of manifolds, which may report on it.
func StartEngine(config dependency.EngineConfig, set func(self dependency.Reporter) dependency.Manifolds) (*dependency.Engine, error) {
	engine, err := dependency.NewEngine(config)
	if err != nil {
		return nil, errors.Trace(err)
	}
	manifolds := dependency.Manifolds{}
	self := watchedEngine{engine, make(chan struct{}, 1)}
	tally, _ := config.Metrics.(vitals.Engine)
	for name, manifold := range set(self) {
		if slices.Contains(manifold.Inputs, APICallerName) {
			manifold.Filter = quietWhenDisconnected(manifold.Filter)
		}
		manifold.Filter = onFailure(manifold.Filter, func() {
			self.ring()
			tally.RecordFailure(name)
		})
		manifolds[name] = manifold
	}
	if err := dependency.Install(engine, manifolds); err != nil {
		_ = worker.Stop(engine)
		return nil, errors.Trace(err)
	}
	return engine, nil
}

// quietWhenDisconnected leaves it to api-caller to report a lost connection,
// which would otherwise be logged once for each worker that used it.
func quietWhenDisconnected(filter dependency.FilterFunc) dependency.FilterFunc {
	return func(err error) error {
		if filter != nil {
			err = filter(err)
		}
		if errors.Is(err, api.ErrBroken) && gravity(err) == 0 {
			return dependency.ErrBounce
		}
		return err
	}
}
