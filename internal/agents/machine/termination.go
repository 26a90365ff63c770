package machine

import (
	"context"
	"os"

	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/worker"
)

// terminationHandler ends the agent for good on SIGABRT. It does not write the
// uninstall marker: a signal alone must never wipe a machine.
func terminationHandler(abort <-chan os.Signal) dependency.Manifold {
	return dependency.Manifold{
		Start: func(dependency.Context) (worker.Worker, error) {
			return worker.Go(func(ctx context.Context) error {
				select {
				case <-ctx.Done():
					return nil
				case <-abort:
					return worker.ErrTerminateAgent
				}
			}), nil
		},
	}
}
