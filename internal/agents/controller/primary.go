package controller

import (
	"fmt"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/worker/singular"
)

// primacy is how long the controller-wide workers of a dead controller wait for another.
const primacy = 10 * time.Second

// primaryFlag is set on one controller at a time.
func primaryFlag(env common.Env) dependency.Manifold {
	return outlastingQuorum(singular.Manifold(singular.ManifoldConfig{
		Inputs: []string{stateName},
		NewFacade: func(inputs dependency.Context) (singular.Facade, error) {
			kept, err := stateKey.Get(inputs)
			if err != nil {
				return nil, err
			}
			return kept.state.Primacy(kept.peers.Self()), nil
		},
		Duration: primacy,
		Clock:    env.Clock,
	}))
}

// ifPrimary runs a controller-wide worker on one controller at a time.
func ifPrimary(manifold dependency.Manifold) dependency.Manifold {
	return engine.Housing{Flags: []string{isPrimaryFlagName}}.Decorate(manifold)
}

// outlastingQuorum is for a worker that fails for as long as there is no quorum, and must be back soon after.
func outlastingQuorum(manifold dependency.Manifold) dependency.Manifold {
	manifold.MaxDelay = maxServeDelay
	return manifold
}

// quietWithoutStore leaves it to the store to report its own trouble, which would otherwise be
// logged for each worker that uses it. The engine logs "try again" as mere information.
func quietWithoutStore(filter dependency.FilterFunc) dependency.FilterFunc {
	return func(err error) error {
		if filter != nil {
			err = filter(err)
		}
		if errors.Is(err, store.ErrNoQuorum) || errors.Is(err, store.ErrClosed) {
			return fmt.Errorf("%w; will try again", err)
		}
		return err
	}
}
