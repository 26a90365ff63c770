package clientfacades

import (
	"cmp"
	"context"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
)

func checkPair(endpoints []string) error {
	if len(endpoints) != 2 {
		return refuse(errors.NotValid, "a relation has two endpoints, not %d", len(endpoints))
	}
	return nil
}

func addRelation(ctx context.Context, c *facade.Context, args params.AddRelation) (params.AddRelationResults, error) {
	if err := cmp.Or(checkPair(args.Endpoints), refuseAny(feature{"relations across models", len(args.ViaCIDRs) > 0})); err != nil {
		return params.AddRelationResults{}, errors.Annotate(err, "cannot add the relation")
	}
	relation, err := c.Model.AddRelation(ctx, args.Endpoints[0], args.Endpoints[1])
	ends := make(map[string]params.CharmRelation)
	for _, endpoint := range relation.Endpoints {
		ends[endpoint.Application] = wireEndpoint(endpoint.Relation)
	}
	return params.AddRelationResults{Endpoints: ends}, err
}

func destroyRelation(ctx context.Context, c *facade.Context, args params.DestroyRelation) error {
	relation, err := state.ReadModel(ctx, c.Model, func(v state.ModelView) (state.Relation, error) {
		if len(args.Endpoints) == 0 && args.RelationID != nil {
			return v.Relation(*args.RelationID)
		}
		if err := checkPair(args.Endpoints); err != nil {
			return state.Relation{}, err
		}
		return v.FindRelation(args.Endpoints[0], args.Endpoints[1])
	})
	if err != nil {
		return errors.Annotate(err, "cannot remove the relation")
	}
	return c.Model.DestroyRelation(ctx, relation.ID, removal(args.Force, args.MaxWait, false))
}
