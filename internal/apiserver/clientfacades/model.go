package clientfacades

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/names"
)

// modelType is Juju's word for a model of machines.
const modelType = "iaas"

// openModel returns the model that a tag names, if the caller has that access to it.
func openModel(v state.View, c *facade.Context, text string, want state.Access) (state.ModelView, error) {
	tag, err := parseTag(names.ParseModelTag, text)
	if err != nil {
		return state.ModelView{}, err
	}
	model, err := v.In(tag.Id())
	if err == nil && !v.ModelAccess(c.Caller.Tag.Id(), tag.Id()).Allows(want) {
		return state.ModelView{}, facade.ErrPermission
	}
	return model, err
}

// administered returns the model that a tag names, if the caller is its admin.
func administered(ctx context.Context, c *facade.Context, text string) (*state.ModelState, error) {
	return state.Read(ctx, c.State, func(v state.View) (*state.ModelState, error) {
		model, err := openModel(v, c, text, state.AdminAccess)
		if err != nil {
			return nil, err
		}
		return c.State.Model(model.Model().UUID), nil
	})
}

func createModel(ctx context.Context, c *facade.Context, args params.ModelCreateArgs) (params.ModelInfo, error) {
	wanted, err := modelArgs(c, args)
	if err != nil {
		return params.ModelInfo{}, errors.Annotatef(err, "cannot add model %q", args.Name)
	}
	model, err := c.State.AddModel(ctx, wanted)
	if err != nil {
		return params.ModelInfo{}, err
	}
	return state.ReadModel(ctx, c.State.Model(model.UUID), func(v state.ModelView) (params.ModelInfo, error) { return modelInfo(v, c) })
}

func modelArgs(c *facade.Context, args params.ModelCreateArgs) (state.ModelArgs, error) {
	cloudName, err := optionalCloud(args.CloudTag)
	if err != nil {
		return state.ModelArgs{}, err
	}
	var credential names.CloudCredentialTag
	if args.CloudCredentialTag != "" {
		if credential, err = ownCredential(c, args.CloudCredentialTag); err != nil {
			return state.ModelArgs{}, err
		}
	}
	owner, err := parseTag(names.ParseUserTag, cmp.Or(args.OwnerTag, c.Caller.Tag.String()))
	if err != nil {
		return state.ModelArgs{}, err
	}
	settings, err := config.New(args.Config)
	return state.ModelArgs{Name: args.Name, Owner: owner.Id(), Config: settings, Cloud: cloudName, Region: args.CloudRegion, Credential: credential}, err
}

func modelInfos(ctx context.Context, c *facade.Context, args params.Entities) (params.ModelInfoResults, error) {
	return state.Read(ctx, c.State, func(v state.View) (params.ModelInfoResults, error) {
		return params.ModelInfoResults{Results: each(args.Entities, func(entity params.Entity) params.ModelInfoResult {
			var info params.ModelInfo
			model, err := openModel(v, c, entity.Tag, state.ReadAccess)
			if err == nil {
				info, err = modelInfo(model, c)
			}
			if err != nil {
				return params.ModelInfoResult{Error: facade.WireError(err)}
			}
			return params.ModelInfoResult{Result: &info}
		})}, nil
	})
}

func modelInfo(v state.ModelView, c *facade.Context) (params.ModelInfo, error) {
	description, err := describeModel(v)
	info := params.ModelInfo{
		ModelDescription: description,
		DefaultBase:      v.Config().DefaultBase(),
		Users:            []params.ModelUserInfo{},
		Machines:         briefMachines(v, c),
	}
	// Only a model's admins learn who else may use it.
	caller, grants := c.Caller.Tag.Id(), v.Model().Users
	for _, name := range slices.Sorted(maps.Keys(grants)) {
		if user, err := v.User(name); err == nil && (name == caller || v.ModelAccess(caller, description.UUID) == state.AdminAccess) {
			info.Users = append(info.Users, params.ModelUserInfo{
				ModelTag:    names.NewModelTag(description.UUID).String(),
				UserName:    name,
				DisplayName: user.DisplayName,
				Access:      string(grants[name]),

				LastConnection: optionalTime(v.LastLogin(name)),
			})
		}
	}
	return info, err
}

func describeModel(v state.ModelView) (params.ModelDescription, error) {
	controller, err := v.Controller()
	if err != nil {
		return params.ModelDescription{}, err
	}
	model, current, place := v.Model(), v.Status(), v.Cloud()
	description := params.ModelDescription{
		Name:           model.Name,
		UUID:           model.UUID,
		Type:           modelType,
		OwnerTag:       names.NewUserTag(model.Owner).String(),
		ControllerUUID: controller.UUID,
		IsController:   model.IsController,
		ProviderType:   place.Type,
		CloudTag:       cloudTag(place),
		CloudRegion:    place.Region,
		Life:           model.Life,
		Status:         params.EntityStatus{Status: string(current.Status), Info: current.Message, Since: optionalTime(current.Since)},
		AgentVersion:   model.AgentVersion,
	}
	if base, err := charm.ParseBase(v.Config().DefaultBase()); err == nil {
		description.DefaultSeries = base.Series()
	}
	if model.Credential != "" {
		description.CloudCredentialTag = names.NewCloudCredentialTag(model.Credential).String()
	}
	return description, nil
}

// modelsOf returns the models granted to a user, or with all set, every one
// that they can reach. Only a superuser may ask about somebody else.
func modelsOf(v state.View, c *facade.Context, userTag string, all bool) (user string, _ []state.Model, _ error) {
	tag, err := parseTag(names.ParseUserTag, userTag)
	if err != nil {
		return "", nil, err
	}
	user = tag.Id()
	if user != c.Caller.Tag.Id() && !c.Caller.Is(facade.Superuser) {
		return "", nil, facade.ErrPermission
	}
	return user, slices.DeleteFunc(v.Models(), func(model state.Model) bool {
		if all {
			return v.ModelAccess(user, model.UUID) == state.NoAccess
		}
		return model.Users[user] == state.NoAccess
	}), nil
}

func listModels(ctx context.Context, c *facade.Context, args params.Entity) (params.UserModelList, error) {
	return state.Read(ctx, c.State, func(v state.View) (params.UserModelList, error) {
		_, models, err := modelsOf(v, c, args.Tag, true)
		return modelList(models), err
	})
}

func modelList(models []state.Model) params.UserModelList {
	return params.UserModelList{UserModels: each(models, func(model state.Model) params.UserModel {
		return params.UserModel{Model: params.Model{
			Name: model.Name, UUID: model.UUID, Type: modelType, OwnerTag: names.NewUserTag(model.Owner).String(),
		}}
	})}
}

func listModelSummaries(ctx context.Context, c *facade.Context, args params.ModelSummariesRequest) (params.ModelSummaryResults, error) {
	return state.Read(ctx, c.State, func(v state.View) (params.ModelSummaryResults, error) {
		user, models, err := modelsOf(v, c, args.UserTag, args.All)
		return params.ModelSummaryResults{Results: each(models, func(model state.Model) params.ModelSummaryResult {
			summary, err := modelSummary(v, model.UUID, user)
			return params.ModelSummaryResult{Result: summary, Error: facade.WireError(err)}
		})}, err
	})
}

func modelSummary(v state.View, uuid, user string) (*params.ModelSummary, error) {
	model, err := v.In(uuid)
	if err != nil {
		return nil, err
	}
	description, err := describeModel(model)
	if err != nil {
		return nil, err
	}
	machines := model.Machines()
	counts := []params.ModelEntityCount{{Entity: "machines", Count: len(machines)}, {Entity: "units", Count: countUnits(model)}}
	if cores := countCores(machines); cores > 0 {
		counts = append(counts, params.ModelEntityCount{Entity: "cores", Count: cores})
	}
	return &params.ModelSummary{
		ModelDescription: description,
		UserAccess:       string(v.ModelAccess(user, uuid)),
		Counts:           counts,
	}, nil
}

func destroyModels(ctx context.Context, c *facade.Context, args params.DestroyModelsParams) (params.ErrorResults, error) {
	return errorResults(args.Models, func(arg params.DestroyModelParams) error {
		model, err := administered(ctx, c, arg.ModelTag)
		if err != nil {
			return err
		}
		return model.Destroy(ctx, disposing(arg.DestroyStorage, removal(arg.Force, arg.MaxWait, false)))
	}), nil
}
