package cli

import (
	"cmp"
	"context"
	"strconv"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/bundle"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/charmhub"
)

// refreshRequest is what the refresh command was asked for.
type refreshRequest struct {
	args               params.ApplicationSetCharm
	path, switchTo     string
	configs, resources []string
	settings           settingArgs
	query              *charmhub.Query
	base               *charm.Base
	rolling            bool
}

func refreshCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "refresh APPLICATION",
		Short: "Change an application's charm in place",
		Long: `Change an application's charm in place.

Each unit keeps the files that its charm made, and runs upgrade-charm and then
config-changed. A unit in error is refreshed too.

With --rolling the controller takes one unit at a time, the leader last, and
halts at a unit that does not return to active. "grigri status" follows it.`,
		Example: `  grigri refresh web --path ./web
  grigri refresh postgresql --channel 16/stable
  grigri refresh web --path ./web_amd64.charm --resource site=site.tar --rolling
  grigri refresh web --rollback`,
		Args: positional("application"),
	}
	var r refreshRequest
	flags := cmd.Flags()
	flags.StringVar(&r.path, "path", "", "The `path` of the new charm: a directory or a .charm file")
	flags.StringVar(&r.switchTo, "switch", "", "A `charm` to change to, which may have another name")
	flags.StringArrayVar(&r.configs, "config", nil, "A `setting` as KEY=VALUE or KEY=@FILE, or a YAML file of them")
	flags.StringArrayVar(&r.resources, "resource", nil, "A `resource` to upload, as NAME=FILE")
	flags.BoolVar(&r.args.Force, "force", false, "Accept a charm that is not meant for the application's machines")
	flags.BoolVar(&r.args.ForceBase, "force-base", false, "The same as --force")
	flags.BoolVar(&r.args.ForceUnits, "force-units", false, "Accepted for Juju's sake: units in error are always refreshed")
	flags.BoolVar(&r.rolling, "rolling", false, "Take one unit at a time, and halt at one that does not return to active")
	bindings := bindFlag(cmd)
	r.args.StorageConstraints = storageFlag(cmd)
	rollback := flags.Bool("rollback", false, "Return to the charm and resources from before the last refresh")
	trust := flags.Bool("trust", false, "Set the application's trust option")
	r.query = addHubFlags(cmd)
	r.base = baseFlag(cmd, "base", "The `base` that the application must already have")

	return inv.onModel(cmd, func(args []string) (_ modelAction, err error) {
		r.args.ApplicationName, r.args.EndpointBindings = args[0], bindings
		if err := applicationKind.check(args...); err != nil {
			return nil, err
		}
		if *rollback {
			for _, name := range []string{"path", "switch", "config", "resource", "trust", "bind", "storage", "base", "channel", "revision"} {
				if flags.Changed(name) {
					return nil, usageErrorf("cannot use --%s with --rollback", name)
				}
			}
			return func(ctx context.Context, model modelConn) error { return inv.rollBack(ctx, model, r) }, nil
		}
		if r.path != "" && r.switchTo != "" {
			return nil, usageErrorf("cannot use --path with --switch")
		}
		if r.settings, err = inv.readConfigFlag(r.configs); err != nil {
			return nil, err
		}
		if flags.Changed("trust") {
			r.settings.direct[trustOption] = new(strconv.FormatBool(*trust))
		}
		return func(ctx context.Context, model modelConn) error { return inv.refresh(ctx, model, r) }, nil
	})
}

func (inv *invocation) refresh(ctx context.Context, model modelConn, r refreshRequest) error {
	application := r.args.ApplicationName
	current, err := model.CharmURLOrigin(ctx, application)
	if err != nil {
		return err
	}
	if has := baseName(current.Origin.Base); *r.base != (charm.Base{}) && r.base.String() != has {
		return errors.Errorf("cannot refresh %q to %s: an application keeps its base, which is %s\nDeploy the charm again with \"grigri deploy --base\".",
			application, r.base, has)
	}
	path := inv.expandHome(cmp.Or(r.path, r.switchTo))
	if r.path == "" && !charm.IsPath(path) && (path != "" || current.Origin.Source != charm.SchemaLocal) {
		return inv.refreshFromCharmhub(ctx, model, r, current)
	}
	if r.query.Channel != "" || r.query.Revision != nil {
		return usageErrorf("cannot use --channel or --revision with a local charm")
	}
	if path == "" {
		return errors.Errorf("cannot refresh %q: refreshing a local charm requires either --path or --switch", application)
	}
	inv.doing("Checking %s", path)
	ch, err := charm.Read(path)
	if err != nil {
		return err
	}
	if old, err := charm.ParseURL(current.URL); err == nil && r.switchTo == "" && old.Name != ch.Meta.Name {
		return errors.Errorf("cannot refresh %q to %q: it runs the charm %q\nTo change to another charm, use --switch in place of --path.",
			application, ch.Meta.Name, old.Name)
	}
	changes, err := inv.applicationSettings(r.settings, application, ch.Config.Options)
	if err != nil {
		return errors.Annotatef(err, "cannot refresh %q", application)
	}
	files, err := inv.readResourceFlag(r.resources, ch.Meta)
	if err != nil {
		return err
	}
	r.args.CharmURL, r.args.ConfigSettings = charm.SchemaLocal+":"+ch.Meta.Name, changes.values()
	if err := r.refuseEarly(ctx, model, *ch); err != nil {
		return err
	}
	url, err := inv.uploadCharm(ctx, model, path)
	if err != nil {
		return err
	}
	inv.infof("Added local charm %q, revision %d, to the model", url.Name, url.Revision)
	r.args.CharmURL = url.String()
	if r.args.ResourceIDs, err = inv.uploadResources(ctx, model, application, r.args.CharmURL, files); err != nil {
		return err
	}
	return inv.setCharm(ctx, model, r)
}

func (r refreshRequest) refuseEarly(ctx context.Context, model modelConn, ch charm.Charm) error {
	return refuseEarly(ctx, model, bundle.Check{Charm: bundle.Charm{URL: r.args.CharmURL, Charm: ch}, Refresh: &r.args, Rolling: r.rolling})
}

func (inv *invocation) setCharm(ctx context.Context, model modelConn, r refreshRequest) error {
	inv.doing("Waiting for the controller to record the refresh")
	if !r.rolling {
		return model.SetCharm(ctx, r.args)
	}
	if err := model.RollCharm(ctx, r.args); err != nil {
		return err
	}
	inv.infof("Refreshing %q one unit at a time; \"grigri status\" follows it", r.args.ApplicationName)
	return nil
}

func (inv *invocation) rollBack(ctx context.Context, model modelConn, r refreshRequest) error {
	url, err := model.Rollback(ctx, params.Rollback{ApplicationName: r.args.ApplicationName, Rolling: r.rolling})
	if err == nil {
		inv.infof("Returning %q to %s", r.args.ApplicationName, url)
	}
	return err
}
