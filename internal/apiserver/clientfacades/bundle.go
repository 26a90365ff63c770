package clientfacades

import (
	"context"
	"fmt"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/bundle"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/network"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/names"
)

func registerBundles(r *facade.Registry) {
	f := r.Facade("Bundle", facade.OnController|facade.OnModel, 6)
	facade.Method(f, "GetChangesMapArgs", facade.User, bundleChanges)
	facade.Method(f, "ExportBundle", facade.ModelReader, exportBundle)

	f = r.Facade("Bundles", facade.OnModel, 1)
	facade.Query(f, "Model", facade.ModelReader, bundleModel)
	facade.Action(f, "Check", facade.ModelWriter, checkBundleStep)

	f = r.Facade("Annotations", facade.OnModel, 2)
	facade.Method(f, "Get", facade.ModelReader, getAnnotations)
	facade.Method(f, "Set", facade.ModelWriter, setAnnotations)
}

func bundleChanges(ctx context.Context, c *facade.Context, args params.BundleChangesParams) (result params.BundleChangesResults, err error) {
	base := state.DefaultBase
	if c.Model != nil {
		if base, err = state.ReadModel(ctx, c.Model, state.ModelView.DefaultBase); err != nil {
			return result, err
		}
	}
	b, mistake := bundle.Parse(bundle.FileName, []byte(args.YAML))
	if mistake == nil {
		result.Changes, mistake = b.Changes(charm.Base(wireBase(base)))
	}
	if mistake != nil {
		result.Errors = []string{mistake.Error()}
	}
	return result, nil
}

func exportBundle(ctx context.Context, c *facade.Context, args params.ExportBundleParams) (params.ExportBundleResult, error) {
	if err := refuseAny(feature{"series in an exported bundle", args.IncludeSeries}); err != nil {
		return params.ExportBundleResult{}, err
	}
	model, err := bundleModel(ctx, c)
	if err != nil {
		return params.ExportBundleResult{}, err
	}
	text, err := model.Export(args.IncludeCharmDefaults)
	return params.ExportBundleResult{Result: text}, err
}

func bundleModel(ctx context.Context, c *facade.Context) (bundle.Model, error) {
	return state.ReadModel(ctx, c.Model, func(v state.ModelView) (model bundle.Model, err error) {
		model = bundle.Model{
			Charms: map[string]bundle.Charm{}, Applications: map[string]bundle.ModelApplication{}, Machines: map[string]bundle.ModelMachine{},
			Spaces: each(v.Networks().Spaces, func(space state.Space) string { return space.Name }),
		}
		for _, ch := range v.Charms() {
			model.Charms[ch.URL] = bundle.Charm{URL: ch.URL, Charm: ch.Charm, SHA256: ch.SHA256}
		}
		for _, application := range v.Applications() {
			model.Applications[application.Name] = bundleApplication(v, application, model.Charms[application.CharmURL])
		}
		for _, machine := range v.Machines() {
			if machine.Life == life.Alive {
				model.Machines[machine.ID] = bundle.ModelMachine{Base: machine.Base, Constraints: machine.Constraints, Annotations: machine.Annotations}
			}
		}
		for _, relation := range v.Relations() {
			if relation.IsPeer() {
				continue
			}
			pair := [2]string{relation.Endpoints[0].String(), relation.Endpoints[1].String()}
			if relation.Life == life.Alive {
				model.Relations = append(model.Relations, pair)
			} else {
				model.Leaving = append(model.Leaving, pair)
			}
		}
		model.DefaultBase, err = v.DefaultBase()
		return model, err
	})
}

func bundleApplication(v state.ModelView, a state.Application, ch bundle.Charm) bundle.ModelApplication {
	described := bundle.ModelApplication{
		Charm: a.CharmURL, Channel: a.CharmhubChannel(), Base: a.Base, Dying: a.Life != life.Alive, Constraints: a.Constraints,
		Config: a.Config, Trust: a.Trust, Annotations: a.Annotations, Bindings: a.Bindings, Storage: map[string]string{}, MinUnits: a.MinUnits,
		Exposed: eachValue(a.Exposed, func(exposure network.Exposure) bundle.Exposure {
			exposed := exposedEndpoint(exposure)
			return bundle.Exposure{Spaces: exposed.ExposeToSpaces, CIDRs: exposed.ExposeToCIDRs}
		}),
		Resources: eachValue(a.Resources, func(resource state.Resource) bundle.ModelResource {
			if resource.Origin != params.ResourceOriginStore {
				return bundle.ModelResource{SHA256: resource.SHA256}
			}
			return bundle.ModelResource{SHA256: resource.SHA256, Revision: &resource.Revision}
		}),
	}
	for name, directive := range a.Storage {
		if directive.Count > 0 {
			described.Storage[name] = fmt.Sprintf("%s,%d,%dM", directive.Pool, directive.Count, directive.Size)
		}
	}
	for _, unit := range v.Units(a.Name) {
		if unit.Life == life.Alive && !ch.Meta.Subordinate {
			described.Units = append(described.Units, unit.MachineID)
		}
	}
	return described
}

// checkBundleStep takes a request through the code that would carry it out, in a transaction that is not committed.
func checkBundleStep(ctx context.Context, c *facade.Context, args bundle.Check) (err error) {
	ch := state.Charm{URL: args.Charm.URL, Charm: args.Charm.Charm}
	rehearsal := *c
	rehearsal.Model = c.Model.Rehearsal(ch)
	switch {
	case args.Deploy != nil:
		var deployment state.DeployArgs
		if deployment, err = deployArgs(*args.Deploy, ch); err != nil {
			return errors.Annotatef(err, "cannot deploy %q", args.Deploy.ApplicationName)
		}
		_, err = rehearsal.Model.Deploy(ctx, deployment)
	case args.Refresh != nil:
		err = refreshTo(ctx, &rehearsal, *args.Refresh, ch, args.Rolling)
	case args.Machine != nil:
		_, err = addMachine(ctx, &rehearsal, *args.Machine)
	case args.Units != nil:
		_, err = addUnits(ctx, &rehearsal, *args.Units)
	case args.Constraints != nil:
		err = setConstraints(ctx, &rehearsal, *args.Constraints)
	case args.Bindings != nil:
		var tag names.ApplicationTag
		if tag, err = parseTag(names.ParseApplicationTag, args.Bindings.ApplicationTag); err == nil {
			err = rehearsal.Model.Bind(ctx, tag.Id(), args.Bindings.Bindings, args.Bindings.Force)
		}
	}
	if errors.Is(err, state.ErrRehearsed) {
		return nil
	}
	return err
}
