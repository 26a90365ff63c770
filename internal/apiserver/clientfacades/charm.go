package clientfacades

import (
	"context"
	"slices"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/state"
)

func readCharm(ctx context.Context, c *facade.Context, url string) (state.Charm, error) {
	return state.ReadModel(ctx, c.Model, func(v state.ModelView) (state.Charm, error) { return v.Charm(storedURL(url)) })
}

func listCharms(ctx context.Context, c *facade.Context, args params.CharmsList) (params.CharmsListResult, error) {
	return state.ReadModel(ctx, c.Model, func(v state.ModelView) (params.CharmsListResult, error) {
		urls := []string{}
		for _, ch := range v.Charms() {
			if len(args.Names) == 0 || slices.Contains(args.Names, ch.Meta.Name) {
				urls = append(urls, ch.URL)
			}
		}
		return params.CharmsListResult{CharmURLs: urls}, nil
	})
}

func charmInfo(ctx context.Context, c *facade.Context, args params.CharmURL) (params.Charm, error) {
	ch, err := readCharm(ctx, c, args.URL)
	if err != nil {
		return params.Charm{}, err
	}
	return params.Charm{
		URL:      ch.URL,
		Revision: ch.Revision,
		Config: eachValue(ch.Config.Options, func(option charm.Option) params.CharmOption {
			return params.CharmOption{Type: option.Type, Description: option.Description, Default: option.Default}
		}),
		Meta:    wireMeta(ch.Meta),
		Actions: params.CharmActions{Specs: eachValue(ch.Actions, wireActionSpec)},
		Manifest: params.CharmManifest{Bases: each(ch.Manifest.Bases, func(platform charm.Platform) params.CharmBase {
			return params.CharmBase{Base: wireBase(platform.String()), Architectures: platform.Architectures}
		})},
	}, nil
}

func wireMeta(meta charm.Meta) params.CharmMeta {
	wire := params.CharmMeta{
		Name:          meta.Name,
		Summary:       meta.Summary,
		Description:   meta.Description,
		Subordinate:   meta.Subordinate,
		Series:        meta.Series,
		Provides:      eachValue(meta.Provides, wireEndpoint),
		Requires:      eachValue(meta.Requires, wireEndpoint),
		Peers:         eachValue(meta.Peers, wireEndpoint),
		Resources:     wireResourceMeta(meta.Resources),
		Storage:       map[string]params.CharmStorage{},
		ExtraBindings: map[string]string{},
	}
	for name, s := range meta.Storage {
		wire.Storage[name] = params.CharmStorage{
			Name: name, Description: s.Description, Type: s.Type, Shared: s.Shared, ReadOnly: s.ReadOnly,
			CountMin: s.CountMin, CountMax: s.CountMax, MinimumSize: s.MinimumSize, Location: s.Location, Properties: s.Properties,
		}
	}
	for _, name := range meta.ExtraBindings {
		wire.ExtraBindings[name] = name
	}
	return wire
}

func wireEndpoint(endpoint charm.Relation) params.CharmRelation {
	return params.CharmRelation{
		Name:      endpoint.Name,
		Role:      string(endpoint.Role),
		Interface: endpoint.Interface,
		Optional:  endpoint.Optional,
		Limit:     endpoint.Limit,
		Scope:     string(endpoint.Scope),
	}
}
