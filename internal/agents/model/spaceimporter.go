package model

import (
	"context"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/provider"
	"github.com/grigri-dev/grigri/worker/gate"
)

const (
	spacesImportedGateName = "spaces-imported-gate"
	spacesImportedFlagName = "spaces-imported-flag"
	spaceImporterName      = "space-importer"

	spacesImportedGate engine.Key[gate.Unlocker] = spacesImportedGateName

	// importTimeout turns a provider that does not answer into an error that status shows.
	importTimeout = 30 * time.Second
)

// importSpaces is the space-importer: it copies the provider's subnets into the
// model, if the provider knows any, and then lets provisioning begin.
func importSpaces(ctx context.Context, conn *api.Conn, environ provider.Environ, imported gate.Unlocker) error {
	if networker, ok := environ.(provider.Networker); ok {
		listing, cancel := context.WithTimeout(ctx, importTimeout)
		defer cancel()
		subnets, err := networker.Subnets(listing)
		if err == nil {
			err = agentapi.NewSpaceImporter(conn).Import(ctx, subnets)
		}
		if err != nil {
			return showProblem(ctx, conn, errors.Annotate(err, "cannot start machines until the cloud's subnets are known"))
		}
		if err := agentapi.NewModel(conn).SetProblem(ctx, ""); err != nil {
			return errors.Trace(err)
		}
	}
	imported.Unlock()
	<-ctx.Done()
	return ctx.Err()
}
