package gate

import (
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/worker"
)

// ErrUnlocked ends a flag worker whose gate has opened.
const ErrUnlocked = errors.ConstError("gate unlocked")

// FlagManifoldConfig configures FlagManifold.
type FlagManifoldConfig struct {
	// GateName names the gate's manifold.
	GateName string
	// NewWorker defaults to NewFlagWorker.
	NewWorker func(Waiter) (worker.Worker, error)
}

// FlagManifold offers an engine.Flag that is set once the gate is open.
func FlagManifold(config FlagManifoldConfig) dependency.Manifold {
	if config.NewWorker == nil {
		config.NewWorker = NewFlagWorker
	}
	return dependency.Manifold{
		Inputs: []string{config.GateName},
		Start: func(ctx dependency.Context) (worker.Worker, error) {
			gate, err := engine.Key[Waiter](config.GateName).Get(ctx)
			if err != nil {
				return nil, err
			}
			return config.NewWorker(gate)
		},
		Output: engine.FlagOutput,
		Filter: engine.BounceOn(ErrUnlocked),
	}
}

// NewFlagWorker returns an engine.Flag that says whether the gate is open. If
// it is not, the worker ends with ErrUnlocked when it opens.
func NewFlagWorker(gate Waiter) (worker.Worker, error) {
	if gate == nil {
		return nil, errors.NotValidf("nil gate")
	}
	if gate.IsUnlocked() {
		return engine.NewStaticFlagWorker(true), nil
	}
	return engine.NewFlagWorker(false, worker.NewSimpleWorker(func(stop <-chan struct{}) error {
		select {
		case <-gate.Unlocked():
			return ErrUnlocked
		case <-stop:
			return nil
		}
	})), nil
}
