package clientfacades

import (
	"context"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/names"
)

func accessChange(arg params.AccessChange) (state.AccessChange, error) {
	if arg.Action != params.GrantAccess && arg.Action != params.RevokeAccess {
		return state.AccessChange{}, refuse(errors.NotValid, "cannot change access: the action %.64q is neither grant nor revoke", arg.Action)
	}
	user, err := parseTag(names.ParseUserTag, arg.UserTag)
	return state.AccessChange{User: user.Id(), Level: state.Access(arg.Access), Revoke: arg.Action == params.RevokeAccess}, err
}

func modifyModelAccess(ctx context.Context, c *facade.Context, args params.AccessChanges) (params.ErrorResults, error) {
	return errorResults(args.Changes, func(arg params.AccessChange) error {
		model, err := parseTag(names.ParseModelTag, arg.ModelTag)
		if err != nil {
			return err
		}
		change, err := accessChange(arg)
		if err != nil {
			return err
		}
		// Checked any earlier, an admin could undo their own revocation with a grant already under way.
		asAdmin := state.Requiring(ctx, func(v state.View) error {
			_, err := openModel(v, c, arg.ModelTag, state.AdminAccess)
			return err
		})
		return c.State.Model(model.Id()).ChangeAccess(asAdmin, change)
	}), nil
}

func modifyControllerAccess(ctx context.Context, c *facade.Context, args params.AccessChanges) (params.ErrorResults, error) {
	return errorResults(args.Changes, func(arg params.AccessChange) error {
		change, err := accessChange(arg)
		if err != nil {
			return err
		}
		return c.State.ChangeControllerAccess(toTheEnd(ctx), change)
	}), nil
}

func getControllerAccess(ctx context.Context, c *facade.Context, args params.Entities) (params.UserAccessResults, error) {
	return state.Read(ctx, c.State, func(v state.View) (params.UserAccessResults, error) {
		return params.UserAccessResults{Results: each(args.Entities, func(entity params.Entity) params.UserAccessResult {
			user, err := visibleUser(v, c, entity.Tag)
			if err != nil {
				return params.UserAccessResult{Error: facade.WireError(err)}
			}
			return params.UserAccessResult{Result: &params.UserAccess{UserTag: names.NewUserTag(user.Name).String(), Access: string(user.Access)}}
		})}, nil
	})
}
