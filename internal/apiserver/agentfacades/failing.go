package agentfacades

import (
	"context"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/names"
)

func setFailing(ctx context.Context, c *facade.Context, args agentapi.FailingWorkers) error {
	if _, err := callersEngine(c, args.EngineArgs); err != nil {
		return err
	}
	if args.Model {
		return asResponsible(c).SetFailingWorkers(ctx, names.NewModelTag(c.ModelUUID), args.Workers)
	}
	return c.Model.SetFailingWorkers(ctx, c.Caller.Tag, args.Workers)
}

func setDeployFailing(ctx context.Context, c *facade.Context, args agentapi.DeployFailure) error {
	if err := checkHosted(ctx, c, args.Unit); err != nil {
		return err
	}
	worker := agentapi.FailingWorker{Name: agentapi.DeployerWorker, Error: args.Error, Since: c.Clock.Now().UTC()}
	return c.Model.SetFailingWorkers(ctx, names.NewUnitTag(args.Unit), []agentapi.FailingWorker{worker})
}
