package cli

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/bundle"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/charmhub"
)

// deployment is one charm on its way to be an application.
type deployment struct {
	args      params.ApplicationDeploy
	settings  settingArgs
	resources []string
	// query has no name for a local charm.
	query  charmhub.Query
	base   charm.Base
	dryRun bool
	// asBundle takes over if the name proves to be a bundle's. Otherwise notForCharms, if set, is the outcome.
	asBundle     func(bundleReader) (modelAction, error)
	notForCharms error

	source charmSource
	charm  *charm.Charm
}

// locate reads a charm on disk. It refuses a bare name that a directory has too, since to Juju that means Charmhub.
func (inv *invocation) locate(d *deployment, text string) (err error) {
	_, err = os.Stat(text)
	switch isPath := charm.IsPath(text); {
	case !isPath && err == nil:
		return errors.Errorf("cannot deploy %q: it is ambiguous, since a bare name means a charm on Charmhub\n"+
			"For the one here, run \"grigri deploy ./%[1]s\", and for that one, \"grigri deploy ch:%[1]s\".", text)
	case !isPath && d.query.Revision != nil && d.query.Channel == "":
		return usageErrorf("cannot use --revision without --channel, which says where later refreshes come from")
	case !isPath:
		d.query.Name, d.query.Base, d.query.Architecture = hubName(text), d.base, architectureOf(&d.args.Constraints)
		return nil
	case d.query.Channel != "" || d.query.Revision != nil:
		return usageErrorf("cannot use --channel or --revision with a charm on disk")
	case errors.Is(err, fs.ErrNotExist):
		return errors.Errorf("cannot deploy %q: no charm was found there", text)
	}
	inv.doing("Checking %s", text)
	if d.charm, err = charm.Read(text); err != nil {
		return err
	}
	d.source.path = text
	if d.source.files, err = inv.readResourceFlag(d.resources, d.charm.Meta); err != nil {
		return err
	}
	return inv.configure(d)
}

// configure checks the settings here too, so that a mistake costs no upload and an error can name the file's line.
func (inv *invocation) configure(d *deployment) error {
	d.args.ApplicationName = cmp.Or(d.args.ApplicationName, d.charm.Meta.Name)
	changes, err := inv.applicationSettings(d.settings, d.args.ApplicationName, d.charm.Config.Options)
	d.args.Config = changes.values()
	return errors.Annotatef(err, "cannot deploy %s", d.args.ApplicationName)
}

func (inv *invocation) deploy(ctx context.Context, model modelConn, d *deployment) (err error) {
	if d.query.Name != "" {
		return inv.deployFromCharmhub(ctx, model, d)
	}
	application := d.args.ApplicationName
	d.args.CharmURL, d.args.CharmOrigin = charm.SchemaLocal+":"+d.charm.Meta.Name, charmOrigin("", d.base)
	if err := d.rehearse(ctx, model); err != nil {
		return err
	}
	if d.dryRun {
		return inv.printValue(fmt.Sprintf("%q would be deployed from local charm %q", application, d.charm.Meta.Name))
	}
	url, err := inv.addAndDeploy(ctx, model, d)
	if err == nil {
		inv.infof("Deploying %q from local charm %q, revision %d", application, url.Name, url.Revision)
	}
	return err
}

func (inv *invocation) deployFromCharmhub(ctx context.Context, model modelConn, d *deployment) (err error) {
	d.query.OrBundle = true
	if d.source, err = inv.fetchCharm(ctx, model, d.query, d.resources); err != nil {
		return err
	}
	found := d.source.hub
	if found.Bundle != nil {
		action, err := d.asBundle(bundleFromHub(d.query.Name, found.Bundle))
		if err != nil {
			return err
		}
		inv.infof("Located bundle %q in charm-hub, revision %d", d.query.Name, found.Bundle.Revision)
		return action(ctx, model)
	}
	if d.notForCharms != nil {
		return d.notForCharms
	}
	d.charm, d.args.CharmURL, d.args.CharmOrigin = &found.Charm, found.URL, charmOrigin(found.Channel, found.Base)
	if err := inv.configure(d); err != nil {
		return err
	}
	if err := d.rehearse(ctx, model); err != nil {
		return err
	}
	origin := fmt.Sprintf("charm-hub charm %q, revision %d in channel %s", d.query.Name, found.Charm.Revision, found.Channel)
	if d.dryRun {
		return inv.printValue(fmt.Sprintf("%q would be deployed from %s", d.args.ApplicationName, origin))
	}
	if _, err = inv.addAndDeploy(ctx, model, d); err == nil {
		inv.infof("Deployed %q from %s", d.args.ApplicationName, origin)
	}
	return err
}

func (d *deployment) rehearse(ctx context.Context, model modelConn) error {
	check := bundle.Check{Charm: bundle.Charm{URL: d.args.CharmURL, Charm: *d.charm}, Deploy: &d.args}
	if d.dryRun {
		return rehearse(ctx, model, check)
	}
	return refuseEarly(ctx, model, check)
}

func (inv *invocation) addAndDeploy(ctx context.Context, model modelConn, d *deployment) (url charm.URL, err error) {
	if url, d.args.Resources, err = inv.addCharm(ctx, model, d.args.ApplicationName, d.source); err != nil {
		return url, err
	}
	if d.source.hub == nil {
		inv.infof("Located local charm %q, revision %d", url.Name, url.Revision)
	}
	inv.doing("Waiting for the controller to record %s", d.args.ApplicationName)
	d.args.CharmURL = url.String()
	return url, model.Deploy(ctx, d.args)
}
