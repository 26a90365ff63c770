package common

import (
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/worker"
)

// SharedCaller is APICaller for a worker that keeps one of the agentapi.SharedWatches.
// It is the plain connection, unless the api-caller is SharingWatches.
const SharedCaller engine.Key[agentapi.Caller] = APICallerName

// SharingWatches has a unit's api-caller give those that ask for its SharedCaller one agentapi.Shared.
func SharingWatches(manifold dependency.Manifold) dependency.Manifold {
	start, output := manifold.Start, manifold.Output
	manifold.Start = func(inputs dependency.Context) (worker.Worker, error) {
		w, err := start(inputs)
		if err != nil {
			return nil, err
		}
		var conn *api.Conn
		if err := output(w, &conn); err != nil {
			_ = worker.Stop(w)
			return nil, errors.Trace(err)
		}
		return sharingWorker{w, w.(worker.Reporter), agentapi.Share(conn)}, nil
	}
	manifold.Output = func(in worker.Worker, out any) error {
		w := in.(sharingWorker)
		if caller, ok := out.(*agentapi.Caller); ok {
			*caller = w.shared
			return nil
		}
		return output(w.Worker, out)
	}
	return manifold
}

type sharingWorker struct {
	worker.Worker
	worker.Reporter
	shared *agentapi.Shared
}
