package clientfacades

import (
	"context"
	"slices"
	"strings"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/names"
)

func registerPayloads(r *facade.Registry) {
	facade.Method(r.Facade("Payloads", facade.OnModel, 1), "List", facade.ModelReader, listPayloads)
}

func listPayloads(ctx context.Context, c *facade.Context, args params.PayloadListArgs) (params.PayloadListResults, error) {
	patterns := map[string]bool{}
	for _, pattern := range args.Patterns {
		patterns[strings.ToLower(pattern)] = true
	}
	asked := func(field string) bool { return len(patterns) == 0 || patterns[strings.ToLower(field)] }
	return state.ReadModel(ctx, c.Model, func(v state.ModelView) (params.PayloadListResults, error) {
		found := []params.Payload{}
		for _, application := range v.Applications() {
			for _, unit := range v.Units(application.Name) {
				for _, p := range v.Payloads(unit.Name) {
					if slices.ContainsFunc(append([]string{unit.Name, unit.MachineID, p.Class, p.Type, p.ID, p.Status}, p.Labels...), asked) {
						found = append(found, params.Payload{
							Class: p.Class, Type: p.Type, ID: p.ID, Status: p.Status, Labels: append([]string{}, p.Labels...),
							Unit: names.NewUnitTag(unit.Name).String(), Machine: names.NewMachineTag(unit.MachineID).String(),
						})
					}
				}
			}
		}
		return params.PayloadListResults{Results: found}, nil
	})
}
