package clientfacades

import (
	"cmp"
	"context"
	"encoding/hex"
	"maps"
	"slices"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/names"
)

func registerResources(r *facade.Registry) {
	f := r.Facade("Resources", facade.OnModel, 3)
	facade.Method(f, "AddPendingResources", facade.ModelWriter, addPendingResources)
	facade.Method(f, "ListResources", facade.ModelReader, listResources)
}

func addPendingResources(ctx context.Context, c *facade.Context, args params.AddPendingResourcesArgs) (params.AddPendingResourcesResult, error) {
	tag, err := parseTag(names.ParseApplicationTag, args.Tag)
	if err != nil {
		return params.AddPendingResourcesResult{}, err
	}
	pending, err := storeResources(ctx, c, tag.Id(), args)
	if err != nil {
		return params.AddPendingResourcesResult{}, err
	}
	// One that Charmhub lacks stays empty, like one that is never uploaded.
	asked := each(args.Resources, func(r params.CharmResource) string { return r.Name })
	empty := slices.DeleteFunc(slices.Clone(asked), func(name string) bool { return pending[name] != "" })
	ids, err := c.Model.AddPendingResources(ctx, tag.Id(), storedURL(args.URL), empty)
	if err != nil {
		return params.AddPendingResourcesResult{}, err
	}
	return params.AddPendingResourcesResult{PendingIDs: each(asked, func(name string) (id string) {
		if id = pending[name]; id == "" {
			id, ids = ids[0], ids[1:]
		}
		return id
	})}, nil
}

func listResources(ctx context.Context, c *facade.Context, args params.Entities) (params.ResourcesResults, error) {
	return state.ReadModel(ctx, c.Model, func(v state.ModelView) (params.ResourcesResults, error) {
		return params.ResourcesResults{Results: each(args.Entities, func(entity params.Entity) params.ResourcesResult {
			result, err := applicationResources(v, entity.Tag)
			result.Error = facade.WireError(err)
			return result
		})}, nil
	})
}

func applicationResources(v state.ModelView, applicationTag string) (params.ResourcesResult, error) {
	tag, err := parseTag(names.ParseApplicationTag, applicationTag)
	if err != nil {
		return params.ResourcesResult{}, err
	}
	application, err := v.Application(tag.Id())
	if err != nil {
		return params.ResourcesResult{}, err
	}
	ch, err := v.Charm(application.CharmURL)
	if err != nil {
		return params.ResourcesResult{}, err
	}
	describe := func(names []string, content map[string]state.Resource) []params.Resource {
		return each(names, func(name string) params.Resource {
			return WireResource(application.Name, name, ch.Meta.Resources[name], content[name])
		})
	}
	resources := describe(slices.Sorted(maps.Keys(ch.Meta.Resources)), application.Resources)
	return params.ResourcesResult{
		Resources: resources,
		// python-libjuju takes the names from here, for a local charm too.
		CharmStoreResources: each(resources, func(r params.Resource) params.CharmResource { return r.CharmResource }),
		UnitResources: each(v.Units(application.Name), func(unit state.Unit) params.UnitResources {
			fetched := v.UnitResources(unit.Name)
			current := slices.DeleteFunc(slices.Sorted(maps.Keys(fetched)), func(name string) bool { return ch.Meta.CheckResource(name) != nil })
			return params.UnitResources{Tag: names.NewUnitTag(unit.Name).String(), Resources: describe(current, fetched)}
		}),
	}, nil
}

// WireResource describes a resource, whose content may be zero, as clients see it.
func WireResource(application, name string, declared charm.Resource, content state.Resource) params.Resource {
	// The controller wrote the hash itself.
	fingerprint, _ := hex.DecodeString(content.SHA384)
	return params.Resource{
		CharmResource: params.CharmResource{
			Name:        name,
			Type:        cmp.Or(declared.Type, "file"),
			Path:        declared.Filename,
			Description: declared.Description,
			Origin:      cmp.Or(content.Origin, params.ResourceOriginUpload),
			Revision:    content.Revision,
			Fingerprint: fingerprint,
			Size:        content.Size,
		},
		ID:          application + "/" + name,
		Application: application,
		Username:    content.Username,
		Timestamp:   content.Added,
	}
}

func wireResourceMeta(declared map[string]charm.Resource) map[string]params.CharmResourceMeta {
	all := make(map[string]params.CharmResourceMeta)
	for name, r := range declared {
		all[name] = params.CharmResourceMeta{Name: name, Type: r.Type, Path: r.Filename, Description: r.Description}
	}
	return all
}
