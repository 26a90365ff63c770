package agentfacades

import (
	"context"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/names"
)

func registerScaler(f *facade.Facade) {
	watchForController(f, "Watch", func(v state.ModelView) (agentapi.Minimums, error) {
		minimums := agentapi.Minimums{Applications: map[string]agentapi.Minimum{}, LostAfter: v.Config().LostUnitTimeout()}
		for _, application := range v.Scaled() {
			minimums.Applications[application.Name] = agentapi.Minimum{Wanted: application.MinUnits, Alive: len(v.AliveUnits(application.Name))}
		}
		return minimums, nil
	})
	facade.Query(f, "Absent", facade.ControllerAgent, absentUnits)
	facade.Method(f, "Scale", facade.ControllerAgent, func(ctx context.Context, c *facade.Context, args agentapi.ScaleArgs) ([]string, error) {
		return asResponsible(c).Scale(ctx, args.Application, args.Lost)
	})
}

func absentUnits(ctx context.Context, c *facade.Context) (map[string][]string, error) {
	return state.ReadModel(ctx, c.Model, func(v state.ModelView) (map[string][]string, error) {
		absent := map[string][]string{}
		for _, application := range v.Scaled() {
			for _, unit := range v.AliveUnits(application.Name) {
				if v.UnitStatus(unit.Name).Agent.Status != status.Allocating && !c.Presence.Connected(c.ModelUUID, names.NewUnitTag(unit.Name)) {
					absent[application.Name] = append(absent[application.Name], unit.Name)
				}
			}
		}
		return absent, nil
	})
}
