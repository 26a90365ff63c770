package cli

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/bundle"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/cli/terminal"
)

const setByBundle = "a bundle sets this for each application; change it in an overlay"

// refuseChanged fails if any of the flags was given.
func refuseChanged(cmd *cobra.Command, reason string, flags ...string) error {
	for _, name := range flags {
		if cmd.Flags().Changed(name) {
			return usageError(refusedFlag{name, reason})
		}
	}
	return nil
}

func (inv *invocation) prepareBundle(cmd *cobra.Command, args []string, read bundleReader, flags bundleFlags, dryRun, force, trust bool) (modelAction, error) {
	if len(args) > 1 {
		return nil, usageErrorf("cannot use the name %q: a bundle names its own applications", args[1])
	}
	if err := refuseChanged(cmd, setByBundle,
		"num-units", "to", "config", "constraints", "base", "bind", "resource", "storage", "attach-storage"); err != nil {
		return nil, err
	}
	j, err := inv.readBundle(read, flags)
	if err != nil {
		return nil, err
	}
	j.force = force
	return func(ctx context.Context, model modelConn) error {
		steps, err := j.plan(ctx, model, trust)
		switch {
		case err != nil:
			return errors.Annotate(err, "cannot deploy the bundle")
		case len(steps) == 0:
			inv.infof("No changes to apply.")
			return nil
		case dryRun:
			text := "Changes to deploy bundle:\n"
			for _, step := range steps {
				text += "- " + terminal.Line(step.Summary) + "\n"
			}
			return inv.print(text)
		}
		inv.infof("Executing changes:")
		for _, step := range steps {
			inv.infof("- %s", step.Summary)
			if err := j.apply(ctx, step); err != nil {
				return errors.Errorf("%v\nThe changes before this one were made. Deploy the bundle again to make the rest.", err)
			}
		}
		inv.infof("Deploy of bundle completed.")
		return nil
	}, nil
}

// plan returns steps that the controller has said that it would accept.
func (j *bundleJob) plan(ctx context.Context, model modelConn, trust bool) ([]bundle.Step, error) {
	if err := j.survey(ctx, model, true); err != nil {
		return nil, err
	}
	steps, err := j.bundle.Plan(j.model, j.charms, j.machines)
	if err != nil {
		return nil, err
	}
	for _, name := range j.bundle.Names() {
		if j.storage[name], err = j.readStorage(j.bundle.Applications[name]); err != nil {
			return nil, err
		}
	}
	for _, step := range steps {
		if string(step.Settings[trustOption]) == "true" && !trust {
			return nil, errors.Errorf("it gives %s access to the cloud's credentials\nTo allow that, add --trust.", step.Application.Name)
		}
		j.inv.doing("Checking: %s", step.Summary)
		if check := j.checkFor(step, steps); check != nil {
			if err := rehearse(ctx, model, *check); err != nil {
				return nil, err
			}
		}
	}
	return steps, nil
}

// readStorage refuses a directive that an application which exists does not have.
func (j *bundleJob) readStorage(a *bundle.Application) (storageDirectives, error) {
	directives := storageDirectives{}
	existing, exists := j.model.Applications[a.Name]
	for _, name := range slices.Sorted(maps.Keys(a.Storage)) {
		asked, err := parseStorageDirective(a.Storage[name])
		if err != nil {
			return nil, a.Errorf("storage %q: %v", name, err)
		}
		directives[name] = asked
		has, _ := parseStorageDirective(existing.Storage[name])
		if exists && (cmp.Or(asked.Pool, has.Pool) != has.Pool || cmp.Or(asked.Size, has.Size) != has.Size || cmp.Or(asked.Count, has.Count) != has.Count) {
			return nil, a.Errorf("the model's %s has %q for storage %q, and that cannot change", a.Name, existing.Storage[name], name)
		}
	}
	return directives, nil
}

// checkFor is nil for a step that planning has checked in full.
func (j *bundleJob) checkFor(step bundle.Step, all []bundle.Step) *bundle.Check {
	a := step.Application
	switch step.Kind {
	case bundle.Deploy:
		// The application does not exist yet, so its units are checked with it.
		args := j.deployArgs(step, j.charms[a.Name].URL)
		for _, other := range all {
			if other.Kind == bundle.AddUnits && other.Application == a && other.Spot != nil && other.Spot.ID != "" {
				args.Placement = append(args.Placement, machinePlacement(other.Spot))
			}
		}
		args.NumUnits = max(len(args.Placement), min(a.NumUnits, 1))
		return &bundle.Check{Charm: j.charms[a.Name], Deploy: &args}
	case bundle.Refresh:
		return &bundle.Check{Charm: j.charms[a.Name], Refresh: &params.ApplicationSetCharm{ApplicationName: a.Name, Force: j.force}}
	case bundle.AddMachine:
		return &bundle.Check{Machine: new(machineArgs(step.Spot))}
	case bundle.Constrain:
		return &bundle.Check{Constraints: &params.SetConstraints{ApplicationName: a.Name, Constraints: *a.Constraints}}
	case bundle.Bind:
		if j.model.Charms[j.model.Applications[a.Name].Charm].SHA256 == j.charms[a.Name].SHA256 {
			return &bundle.Check{Bindings: new(j.bindArgs(a))}
		}
	case bundle.AddUnits:
		if _, exists := j.model.Applications[a.Name]; exists && (step.Spot == nil || step.Spot.ID != "") {
			return &bundle.Check{Units: new(unitArgs(step))}
		}
	}
	return nil
}

func machinePlacement(spot *bundle.Spot) params.Placement {
	return params.Placement{Scope: params.MachineScope, Directive: spot.ID}
}

func machineArgs(spot *bundle.Spot) params.AddMachineParams {
	args := params.AddMachineParams{Base: new(params.Base(spot.Base)), Constraints: spot.Constraints, Jobs: []string{params.JobHostUnits}}
	if spot.Host != nil {
		args.ContainerType, args.ParentID = spot.Container, spot.Host.ID
	}
	return args
}

func unitArgs(step bundle.Step) params.AddApplicationUnits {
	args := params.AddApplicationUnits{ApplicationName: step.Application.Name, NumUnits: step.Count}
	if step.Spot != nil {
		args.Placement = []params.Placement{machinePlacement(step.Spot)}
	}
	return args
}

func (j *bundleJob) bindArgs(a *bundle.Application) params.ApplicationMergeBindings {
	return params.ApplicationMergeBindings{ApplicationTag: applicationKind.tag(a.Name).String(), Bindings: a.Bindings, Force: j.force}
}

func (j *bundleJob) deployArgs(step bundle.Step, url string) params.ApplicationDeploy {
	a := step.Application
	args := params.ApplicationDeploy{
		ApplicationName: a.Name, CharmURL: url, CharmOrigin: charmOrigin(j.charms[a.Name].Channel, step.Base),
		EndpointBindings: a.Bindings, Storage: j.storage[a.Name], Force: j.force,
	}
	args.Config, _ = wireSettings(step)
	if a.Constraints != nil {
		args.Constraints = *a.Constraints
	}
	return args
}

// wireSettings returns a step's values as text, and its resets as a document, which alone can hold a null.
func wireSettings(step bundle.Step) (values map[string]string, resets string) {
	values, nulls := map[string]string{}, map[string]any{}
	for name, value := range step.Settings {
		if value == nil {
			nulls[name] = nil
		} else {
			values[name] = plainValue(value)
		}
	}
	// A map of nulls always encodes.
	resets, _ = terminal.JSON(map[string]any{step.Application.Name: nulls})
	return values, resets
}

func (j *bundleJob) apply(ctx context.Context, step bundle.Step) (err error) {
	a := step.Application
	switch step.Kind {
	case bundle.Deploy, bundle.Refresh:
		err = j.setCharm(ctx, step)
	case bundle.Configure:
		values, resets := wireSettings(step)
		err = j.conn.SetApplicationConfig(ctx, params.ConfigSet{ApplicationName: a.Name, Config: values, ConfigYAML: resets})
	case bundle.Constrain:
		err = j.conn.SetConstraints(ctx, a.Name, *a.Constraints)
	case bundle.Bind:
		err = j.conn.MergeBindings(ctx, j.bindArgs(a))
	case bundle.Expose:
		err = j.conn.Expose(ctx, params.ApplicationExpose{ApplicationName: a.Name, ExposedEndpoints: a.ExposedEndpoints()})
	case bundle.Unexpose:
		err = j.conn.Unexpose(ctx, params.ApplicationUnexpose{ApplicationName: a.Name})
	case bundle.Annotate:
		args := params.EntityAnnotations{Annotations: step.Annotations}
		if a != nil {
			args.EntityTag = applicationKind.tag(a.Name).String()
		} else {
			args.EntityTag = machineKind.tag(step.Spot.ID).String()
		}
		err = j.conn.SetAnnotations(ctx, args)
	case bundle.AddRelation:
		_, err = j.conn.AddRelation(ctx, params.AddRelation{Endpoints: step.Ends[:]})
	case bundle.AddMachine:
		var results []params.AddMachinesResult
		if results, err = j.conn.AddMachines(ctx, machineArgs(step.Spot)); err == nil && results[0].Error != nil {
			err = results[0].Error
		} else if err == nil {
			step.Spot.ID = results[0].Machine
		}
	case bundle.AddUnits:
		_, err = j.conn.AddUnits(ctx, unitArgs(step))
	}
	return err
}

// setCharm gives the model a step's charm and resources, and deploys or refreshes the application.
func (j *bundleJob) setCharm(ctx context.Context, step bundle.Step) error {
	name := step.Application.Name
	source := charmSource{path: step.Application.Charm, files: resourceFiles{}, revisions: map[string]int{}}
	for resource, value := range step.Resources {
		if revision, ok := parseRevision(value); ok {
			source.revisions[resource] = revision
		} else {
			source.files[resource] = value
		}
	}
	if release, ok := j.releases[name]; ok {
		// What the bundle names and the model has is not the channel's to replace.
		release.Resources = maps.Clone(release.Resources)
		maps.DeleteFunc(release.Resources, func(resource string, _ int) bool { return step.Application.Resources[resource] != "" })
		source.hub = &release
	} else {
		source.url = j.uploaded(j.charms[name])
	}
	url, pending, err := j.inv.addCharm(ctx, j.conn, name, source)
	if err != nil {
		return err
	}
	j.model.Charms[url.String()] = j.charms[name]
	if step.Kind == bundle.Deploy {
		args := j.deployArgs(step, url.String())
		args.Resources = pending
		return j.conn.Deploy(ctx, args)
	}
	values, resets := wireSettings(step)
	return j.conn.SetCharm(ctx, params.ApplicationSetCharm{
		ApplicationName: name, CharmURL: url.String(), Channel: j.charms[name].Channel,
		ConfigSettings: values, ConfigSettingsYAML: resets, ResourceIDs: pending, Force: j.force,
	})
}

// uploaded returns the URL under which the model has the charm's archive, if it does.
func (j *bundleJob) uploaded(ch bundle.Charm) string {
	if _, ok := j.model.Charms[ch.URL]; ok {
		return ch.URL
	}
	for _, url := range slices.Sorted(maps.Keys(j.model.Charms)) {
		if j.model.Charms[url].SHA256 == ch.SHA256 && strings.HasPrefix(url, charm.SchemaLocal+":") {
			return url
		}
	}
	return ""
}
