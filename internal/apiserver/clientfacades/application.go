package clientfacades

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/names"
)

func deploy(ctx context.Context, c *facade.Context, args params.ApplicationsDeploy) (params.ErrorResults, error) {
	return errorResults(args.Applications, func(arg params.ApplicationDeploy) error { return deployApplication(ctx, c, arg) }), nil
}

func deployApplication(ctx context.Context, c *facade.Context, arg params.ApplicationDeploy) error {
	ch, err := readCharm(ctx, c, arg.CharmURL)
	if err != nil {
		return errors.Annotatef(err, "cannot deploy %q", cmp.Or(arg.ApplicationName, arg.CharmURL))
	}
	arg.ApplicationName = cmp.Or(arg.ApplicationName, ch.Meta.Name)
	deployment, err := deployArgs(arg, ch)
	if err != nil {
		return errors.Annotatef(err, "cannot deploy %q", arg.ApplicationName)
	}
	_, err = c.Model.Deploy(ctx, deployment)
	return err
}

func deployArgs(arg params.ApplicationDeploy, ch state.Charm) (state.DeployArgs, error) {
	var origin params.CharmOrigin
	if arg.CharmOrigin != nil {
		origin = *arg.CharmOrigin
	}
	channel, err := originChannel(origin, ch.URL)
	err = cmp.Or(err, checkConstraints(arg.Constraints), refuseAny(
		feature{"devices", len(arg.Devices) > 0},
		feature{"assignment policies", arg.Policy != ""},
	))
	if err == nil && !arg.Force {
		err = checkPlatform(origin, ch)
	}
	if err != nil {
		return state.DeployArgs{}, err
	}
	if ch.Meta.Subordinate && arg.NumUnits == 1 && len(arg.Placement) == 0 {
		// One unit is what clients ask for by default.
		arg.NumUnits = 0
	}
	placement, err := placedMachines(arg.Placement)
	if err != nil {
		return state.DeployArgs{}, err
	}
	change, err := parseConfig(ch.Config, arg.ApplicationName, arg.ConfigYAML, arg.Config)
	if err != nil {
		return state.DeployArgs{}, err
	}
	attached, err := parseStorageTags(arg.AttachStorage)
	if err != nil {
		return state.DeployArgs{}, err
	}
	return state.DeployArgs{
		Name:        arg.ApplicationName,
		CharmURL:    ch.URL,
		Channel:     channel,
		Resources:   arg.Resources,
		Base:        baseText(origin.Base),
		Constraints: arg.Constraints,
		Config:      change.Settings,
		Trust:       change.Trust != nil && *change.Trust,
		Bindings:    arg.EndpointBindings,
		Force:       arg.Force,
		NumUnits:    arg.NumUnits,
		Placement:   placement,

		Storage:       eachValue(arg.Storage, storageDirective),
		AttachStorage: attached,
	}, nil
}

// checkPlatform refuses a base or an architecture that the charm was not built for.
func checkPlatform(origin params.CharmOrigin, ch state.Charm) error {
	incompatible := func(asked string, supported []string) error {
		return &params.Error{Code: params.CodeIncompatibleBase, Message: "the charm is for " + strings.Join(supported, ", ") +
			", not " + asked + "\nChoose one of those, or pass --force."}
	}
	if asked, bases := baseText(origin.Base), ch.Bases(); asked != "" && len(bases) > 0 {
		base, err := charm.ParseBase(asked)
		if err != nil {
			return errors.Trace(err)
		}
		if !slices.Contains(bases, base) {
			return incompatible(base.String(), each(bases, charm.Base.String))
		}
	}
	var architectures []string
	for _, platform := range ch.Manifest.Bases {
		architectures = append(architectures, platform.Architectures...)
	}
	if origin.Architecture != "" && !ch.RunsOn("", origin.Architecture) {
		slices.Sort(architectures)
		return incompatible(origin.Architecture, slices.Compact(architectures))
	}
	return nil
}

func destroyApplications(ctx context.Context, c *facade.Context, args params.DestroyApplicationsParams) (params.DestroyResults, error) {
	return destroyResults(args.Applications, func(arg params.DestroyApplicationParams) (params.DestroyInfo, error) {
		tag, err := parseTag(names.ParseApplicationTag, arg.ApplicationTag)
		if err != nil {
			return params.DestroyInfo{}, err
		}
		how := destroyingIf(arg.DestroyStorage, removal(arg.Force, arg.MaxWait, arg.DryRun))
		info, err := affectedStorage(ctx, c, how, func(v state.ModelView) []state.Storage {
			return v.UnitStorage(each(v.Units(tag.Id()), func(unit state.Unit) string { return unit.Name })...)
		})
		if err != nil {
			return info, err
		}
		units, err := c.Model.DestroyApplication(ctx, tag.Id(), how)
		info.DestroyedUnits = unitEntities(units)
		return info, err
	}), nil
}
