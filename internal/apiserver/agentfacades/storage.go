package agentfacades

import (
	"context"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
)

func registerStorage(r *facade.Registry) {
	f := r.Facade("MachineStorage", facade.OnModel, agentapi.Version)
	facade.Watch(f, "Watch", facade.Machine, func(c *facade.Context, v state.View) ([]agentapi.StorageTask, error) {
		model, err := v.In(c.ModelUUID)
		if err != nil {
			return nil, err
		}
		return model.MachineStorageTasks(c.Caller.Tag.Id()), nil
	})
	facade.Action(f, "Report", facade.Machine, func(ctx context.Context, c *facade.Context, report agentapi.StorageReport) error {
		return c.Model.ReportStorage(ctx, c.Caller.Tag.Id(), report)
	})

	f = r.Facade("ModelStorage", facade.OnModel, agentapi.Version)
	watchForController(f, "Watch", func(v state.ModelView) ([]agentapi.StorageTask, error) { return v.VolumeTasks(), nil })
	facade.Action(f, "Report", facade.ControllerAgent, func(ctx context.Context, c *facade.Context, report agentapi.StorageReport) error {
		return asResponsible(c).ReportStorage(ctx, "", report)
	})
}

func releaseStorage(ctx context.Context, c *facade.Context, attachment agentapi.Attachment) error {
	return c.Model.ReleaseStorage(ctx, c.Caller.Tag.Id(), attachment)
}
