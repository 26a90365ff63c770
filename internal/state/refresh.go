package state

import (
	"context"
	"maps"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/life"
)

// RefreshArgs describes a change of an application's charm or resources.
type RefreshArgs struct {
	CharmURL string
	// Channel, if set, is the one on Charmhub to follow from now on.
	Channel string
	// Config is parsed by the new charm's options.
	Config ConfigChange
	// Resources maps names to the ids that AddPendingResources gave.
	Resources map[string]string
	// Bindings is as for Bind.
	Bindings map[string]string
	// Storage is by store. It is for new units and, of a new store, for the others too.
	Storage map[string]StorageDirective
	// Force accepts a charm that is not for the application's base, or whose assumptions are not met.
	Force bool
	// Rolling takes the units one at a time.
	Rolling bool
}

// Refresh gives an application another charm. It keeps the settings and
// resources that the new charm also declares.
func (m *ModelState) Refresh(ctx context.Context, name string, args RefreshArgs) error {
	err := m.update(ctx, func(t modelTxn) error {
		application, err := t.Application(name)
		if err != nil {
			return err
		}
		ch, err := t.Charm(args.CharmURL)
		if err != nil {
			return err
		}
		if err := t.checkRefresh(application, ch, args.Force); err != nil {
			return err
		}
		next := Release{CharmURL: ch.URL}
		if next.Resources, err = t.takeResources(application, ch, args.Resources); err != nil {
			return err
		}
		if !next.sameContent(application.latest()) {
			// What a rolling refresh left unfinished is not worth returning to.
			application.Releases.Previous = application.Releases.Floor
			t.addRelease(&application, next)
		}
		application.Resources, application.Forced = next.Resources, application.Forced || args.Force
		var machines []string
		if len(args.Bindings) > 0 && !args.Force {
			for _, unit := range t.Units(name) {
				machines = append(machines, unit.MachineID)
			}
		}
		if err := t.bind(&application, args.Bindings, machines); err != nil {
			return err
		}
		if err := application.configure(ch, args.Config.Settings); err != nil {
			return err
		}
		if args.Config.Trust != nil {
			application.Trust = *args.Config.Trust
		}
		if args.Channel != "" {
			application.Channel = args.Channel
		}
		return t.startRefresh(application, args.Rolling, args.Storage)
	})
	return errors.Annotatef(err, "cannot refresh %q", name)
}

// Rollback returns an application to the charm and resources that it had before
// its last refresh, and returns that charm's URL.
func (m *ModelState) Rollback(ctx context.Context, name string, rolling bool) (string, error) {
	url, err := change(ctx, m, func(t modelTxn) (string, error) {
		application, err := t.Application(name)
		if err != nil {
			return "", err
		}
		if application.Releases.Latest == 0 {
			return "", refuse(errors.NotValid, "it has never been refreshed")
		}
		previous := application.release(application.Releases.Previous)
		ch, err := t.Charm(previous.CharmURL)
		if err != nil {
			return "", err
		}
		// The operator has accepted this charm on this base before.
		if err := t.checkRefresh(application, ch, true); err != nil {
			return "", err
		}
		application.Releases.Previous = application.Releases.Latest
		t.addRelease(&application, previous)
		return ch.URL, t.startRefresh(application, rolling, nil)
	})
	return url, errors.Annotatef(err, "cannot roll back %q", name)
}

// addRelease makes next the application's latest, and gives it to no unit.
func (t modelTxn) addRelease(application *Application, next Release) {
	options := t.options(next.CharmURL)
	earlier := application.allReleases()
	for i, release := range earlier {
		_, earlier[i].Kept = splitSettings(t.asReleased(*application, release).Config, t.options(release.CharmURL), options)
	}
	application.Config, _ = splitSettings(application.Config, t.options(application.CharmURL), options)
	maps.Copy(application.Config, next.Kept)
	application.CharmURL, application.Resources = next.CharmURL, next.Resources
	application.Releases.Earlier = earlier
	application.Releases.Latest++
}

func (t modelTxn) startRefresh(application Application, rolling bool, storage map[string]StorageDirective) error {
	application.Releases.Yielding = ""
	if !rolling {
		application.Releases.Floor = application.Releases.Latest
	} else if application.Life != life.Alive {
		return refuse(ErrNotAlive, "it is being removed, so its units cannot return to active\nLeave out --rolling.")
	}
	before := t.storesOf(application.Name)
	t.putReleases(application)
	return t.refreshStorage(application.Name, before, storage)
}
