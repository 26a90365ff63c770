package clientfacades

import (
	"context"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/network"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/names"
)

func unitsInfo(ctx context.Context, c *facade.Context, args params.Entities) (params.UnitInfoResults, error) {
	return state.ReadModel(ctx, c.Model, func(v state.ModelView) (params.UnitInfoResults, error) {
		return params.UnitInfoResults{Results: each(args.Entities, func(entity params.Entity) params.UnitInfoResult {
			result, err := unitInfo(v, entity.Tag)
			return params.UnitInfoResult{Result: result, Error: facade.WireError(err)}
		})}, nil
	})
}

func unitInfo(v state.ModelView, text string) (*params.UnitResult, error) {
	tag, err := parseTag(names.ParseUnitTag, text)
	if err != nil {
		return nil, err
	}
	unit, err := v.UnitDetails(tag.Id())
	if err != nil {
		return nil, err
	}
	return &params.UnitResult{
		Tag:             tag.String(),
		WorkloadVersion: unit.WorkloadVersion,
		Machine:         unit.MachineID,
		OpenedPorts:     each(unit.Ports.Ranges(), network.PortRange.String),
		PublicAddress:   unit.PublicAddress,
		Charm:           unit.CharmURL,
		Leader:          unit.Leader,
		Life:            unit.Life,
		RelationData:    each(unit.Relations, relationData),
	}, nil
}

func relationData(relation state.RelationContents) params.EndpointRelationData {
	neverNull := func(databag map[string]string) map[string]string {
		return eachValue(databag, func(value string) string { return value })
	}
	return params.EndpointRelationData{
		RelationID:      relation.ID,
		Endpoint:        relation.Own.Name,
		RelatedEndpoint: relation.Other.Name,
		ApplicationData: neverNull(relation.ApplicationData),
		UnitRelationData: eachValue(relation.Units, func(unit state.Participant) params.RelationData {
			return params.RelationData{InScope: unit.Entered, UnitData: neverNull(unit.Data)}
		}),
	}
}

func applicationsInfo(ctx context.Context, c *facade.Context, args params.Entities) (params.ApplicationInfoResults, error) {
	return state.ReadModel(ctx, c.Model, func(v state.ModelView) (params.ApplicationInfoResults, error) {
		return params.ApplicationInfoResults{Results: each(args.Entities, func(entity params.Entity) params.ApplicationInfoResult {
			result, err := applicationInfo(v, entity.Tag)
			return params.ApplicationInfoResult{Result: result, Error: facade.WireError(err)}
		})}, nil
	})
}

func applicationInfo(v state.ModelView, text string) (*params.ApplicationResult, error) {
	tag, err := parseTag(names.ParseApplicationTag, text)
	if err != nil {
		return nil, err
	}
	application, err := v.Application(tag.Id())
	if err != nil {
		return nil, err
	}
	ch, err := v.Charm(application.CharmURL)
	if err != nil {
		return nil, err
	}
	return &params.ApplicationResult{
		Tag:              tag.String(),
		Charm:            ch.Meta.Name,
		Base:             wireBase(application.Base),
		Channel:          application.CharmhubChannel(),
		Constraints:      application.Constraints,
		Principal:        !application.Subordinate,
		Exposed:          len(application.Exposed) > 0,
		Life:             application.Life,
		MinUnits:         application.MinUnits,
		EndpointBindings: v.EndpointBindings(application),
		ExposedEndpoints: eachValue(application.Exposed, exposedEndpoint),
	}, nil
}
