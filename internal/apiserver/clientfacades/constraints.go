package clientfacades

import (
	"context"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/names"
)

func getConstraints(ctx context.Context, c *facade.Context, args params.Entities) (params.ApplicationGetConstraintsResults, error) {
	return state.ReadModel(ctx, c.Model, func(v state.ModelView) (params.ApplicationGetConstraintsResults, error) {
		return params.ApplicationGetConstraintsResults{Results: each(args.Entities, func(entity params.Entity) params.ApplicationConstraint {
			tag, err := parseTag(names.ParseApplicationTag, entity.Tag)
			var application state.Application
			if err == nil {
				application, err = v.Application(tag.Id())
			}
			return params.ApplicationConstraint{Constraints: application.Constraints, Error: facade.WireError(err)}
		})}, nil
	})
}

func setConstraints(ctx context.Context, c *facade.Context, args params.SetConstraints) error {
	if err := checkConstraints(args.Constraints); err != nil {
		return errors.Annotatef(err, "cannot set the constraints of %q", args.ApplicationName)
	}
	return c.Model.SetApplicationConstraints(ctx, args.ApplicationName, args.Constraints)
}

func setModelConstraints(ctx context.Context, c *facade.Context, args params.SetConstraints) error {
	if err := checkConstraints(args.Constraints); err != nil {
		return errors.Annotate(err, "cannot set the model's constraints")
	}
	model, err := configured(ctx, c)
	if err != nil {
		return err
	}
	return model.SetConstraints(ctx, args.Constraints)
}
