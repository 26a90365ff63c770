package controller

import (
	"context"
	stderrors "errors"
	"maps"

	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/state"
)

// blobReplicator copies the blobs that this controller lacks. An upload waits only for a majority.
func blobReplicator() dependency.Manifold {
	wanted := func(v state.View) (map[string]bool, error) {
		if len(v.ControllerMachines()) < 2 {
			return nil, nil
		}
		return v.BlobsInUse(), nil
	}
	return engine.Manifold1(stateKey, func(ctx context.Context, kept backend) error {
		replicas := kept.peers.Blobs(ctx, kept.blobs)
		return follow(ctx, kept.state, wanted, maps.Equal, func(inUse map[string]bool) error {
			var failures []error
			for _, sha := range kept.blobs.Missing(inUse) {
				failures = append(failures, replicas.Fetch(sha))
			}
			return stderrors.Join(failures...)
		})
	})
}
