package clientfacades

import (
	"context"
	"net/netip"
	"slices"
	"strconv"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/network"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/names"
)

func registerSpaces(r *facade.Registry) {
	f := r.Facade("Spaces", facade.OnModel, 6)
	facade.Query(f, "ListSpaces", facade.ModelReader, listSpaces)
	facade.Method(f, "CreateSpaces", facade.ModelAdmin, createSpaces)
	facade.Method(f, "RemoveSpace", facade.ModelAdmin, removeSpaces)
}

func expose(ctx context.Context, c *facade.Context, args params.ApplicationExpose) error {
	endpoints := make(map[string]network.Exposure)
	for endpoint, exposed := range args.ExposedEndpoints {
		cidrs, err := parseCIDRs(exposed.ExposeToCIDRs)
		if err != nil {
			return errors.Annotatef(err, "cannot expose %q", args.ApplicationName)
		}
		endpoints[endpoint] = network.Exposure{CIDRs: cidrs, Spaces: exposed.ExposeToSpaces}
	}
	return c.Model.Expose(ctx, args.ApplicationName, endpoints)
}

func unexpose(ctx context.Context, c *facade.Context, args params.ApplicationUnexpose) error {
	return c.Model.Unexpose(ctx, args.ApplicationName, args.ExposedEndpoints)
}

func exposedEndpoint(exposure network.Exposure) params.ExposedEndpoint {
	return params.ExposedEndpoint{ExposeToCIDRs: each(exposure.CIDRs, netip.Prefix.String), ExposeToSpaces: exposure.Spaces}
}

func parseCIDRs(texts []string) ([]netip.Prefix, error) {
	var cidrs []netip.Prefix
	for _, text := range texts {
		cidr, err := network.ParseCIDR(text)
		if err != nil {
			return nil, err
		}
		cidrs = append(cidrs, cidr)
	}
	return cidrs, nil
}

func mergeBindings(ctx context.Context, c *facade.Context, args params.ApplicationMergeBindingsArgs) (params.ErrorResults, error) {
	return errorResults(args.Args, func(arg params.ApplicationMergeBindings) error {
		tag, err := parseTag(names.ParseApplicationTag, arg.ApplicationTag)
		if err != nil {
			return err
		}
		return c.Model.Bind(ctx, tag.Id(), arg.Bindings, arg.Force)
	}), nil
}

func listSpaces(ctx context.Context, c *facade.Context) (params.ListSpacesResults, error) {
	return state.ReadModel(ctx, c.Model, func(v state.ModelView) (params.ListSpacesResults, error) {
		networks := v.Networks()
		return params.ListSpacesResults{Results: each(networks.Spaces, func(space state.Space) params.Space {
			subnets := slices.DeleteFunc(slices.Clone(networks.Subnets), func(s state.Subnet) bool { return s.Space != space.Name })
			return params.Space{ID: strconv.Itoa(space.ID), Name: space.Name, Subnets: each(subnets, wireSubnet)}
		})}, nil
	})
}

func wireSubnet(subnet state.Subnet) params.Subnet {
	return params.Subnet{
		CIDR:              subnet.CIDR.String(),
		ProviderID:        subnet.ProviderID,
		ProviderNetworkID: subnet.ProviderNetwork,
		Life:              life.Alive,
		SpaceTag:          names.NewSpaceTag(subnet.Space).String(),
		Zones:             append([]string{}, subnet.Zones...),
	}
}

func createSpaces(ctx context.Context, c *facade.Context, args params.CreateSpacesParams) (params.ErrorResults, error) {
	return errorResults(args.Spaces, func(arg params.CreateSpaceParams) error {
		tag, err := parseTag(names.ParseSpaceTag, arg.SpaceTag)
		if err != nil {
			return err
		}
		cidrs, err := parseCIDRs(arg.CIDRs)
		if err == nil {
			err = refuseAny(feature{"a provider's id for a space", arg.ProviderID != ""})
		}
		if err != nil {
			return errors.Annotatef(err, "cannot add space %q", tag.Id())
		}
		return c.Model.AddSpace(ctx, tag.Id(), cidrs)
	}), nil
}

func removeSpaces(ctx context.Context, c *facade.Context, args params.RemoveSpaceParams) (params.ErrorResults, error) {
	return errorResults(args.SpaceParams, func(arg params.RemoveSpaceParam) error {
		tag, err := parseTag(names.ParseSpaceTag, arg.Space.Tag)
		if err != nil {
			return err
		}
		if err := refuseAny(feature{"forcing or rehearsing the removal of a space", arg.Force || arg.DryRun}); err != nil {
			return errors.Annotatef(err, "cannot remove space %q", tag.Id())
		}
		return c.Model.RemoveSpace(ctx, tag.Id())
	}), nil
}
