package cli

import (
	"cmp"
	"context"
	"maps"
	"strconv"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/constraints"
	"github.com/grigri-dev/grigri/internal/bundle"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/charmhub"
)

// charmSource is a charm with its resources, checked and ready to be added to a model.
type charmSource struct {
	// hub is set for a charm on Charmhub, url for one that the model has, and else path.
	hub       *charmhub.Fetched
	url, path string
	files     resourceFiles
	// revisions has the resources that were asked for by their number on Charmhub.
	revisions map[string]int
}

// addHubFlags adds --channel and --revision.
func addHubFlags(cmd *cobra.Command) *charmhub.Query {
	var q charmhub.Query
	cmd.Flags().Var(&parsedFlag{parse: func(text string) error {
		q.Channel = text
		_, err := charmhub.ParseChannel(text)
		return err
	}}, "channel", "The `channel` on Charmhub, such as 14/stable")
	cmd.Flags().Var(&parsedFlag{parse: func(text string) error {
		if revision, ok := parseRevision(text); ok {
			q.Revision = &revision
		} else if text != "-1" {
			return errors.New("want a whole number")
		}
		return nil
	}}, "revision", "The `revision` on Charmhub, in place of the channel's newest")
	return &q
}

func parseRevision(text string) (int, bool) {
	revision, err := strconv.ParseUint(text, 10, 30)
	return int(revision), err == nil
}

func hubName(text string) string { return strings.TrimPrefix(text, charm.SchemaCharmhub+":") }

func architectureOf(cons *constraints.Value) string {
	if cons == nil || cons.Arch == nil {
		return ""
	}
	return *cons.Arch
}

// charmOrigin is local if there is no channel.
func charmOrigin(channel string, base charm.Base) *params.CharmOrigin {
	origin := &params.CharmOrigin{Source: charm.SchemaLocal, Base: params.Base(base)}
	if parsed, err := charmhub.ParseChannel(channel); err == nil && channel != "" {
		origin.Source, origin.Track, origin.Risk, origin.Branch = "charm-hub", parsed.Track, parsed.Risk, parsed.Branch
	}
	return origin
}

// fetchCharm has the controller find a charm on Charmhub. Each resource is NAME=FILE or NAME=REVISION.
func (inv *invocation) fetchCharm(ctx context.Context, model modelConn, q charmhub.Query, resources []string) (source charmSource, err error) {
	source = charmSource{hub: &charmhub.Fetched{}, revisions: map[string]int{}}
	var files []string
	for _, resource := range resources {
		name, value, _ := strings.Cut(resource, "=")
		if revision, ok := parseRevision(value); ok {
			source.revisions[name] = revision
		} else {
			files = append(files, resource)
		}
	}
	q.Resources = source.revisions
	inv.doing("Waiting for the controller to fetch %s from Charmhub", q.Name)
	if err := model.Call(ctx, "Charmhub", 1, "Fetch", q, source.hub); err != nil || source.hub.Bundle != nil {
		return source, err
	}
	source.files, err = inv.readResourceFlag(files, source.hub.Charm.Meta)
	return source, err
}

// addCharm returns the charm's URL in the model, and the pending ids of its resources.
func (inv *invocation) addCharm(ctx context.Context, model modelConn, application string, source charmSource) (url charm.URL, pending map[string]string, err error) {
	pending = map[string]string{}
	switch {
	case source.hub != nil:
		args := charmhub.Addition{Application: application, URL: source.hub.URL, Resources: maps.Clone(source.hub.Resources), Pinned: source.revisions}
		maps.DeleteFunc(args.Resources, func(name string, _ int) bool { return source.files[name] != "" })
		inv.doing("Waiting for the controller to download %s and its resources", args.URL)
		if err = model.Call(ctx, "Charmhub", 1, "Add", args, &pending); err == nil {
			url, err = charm.ParseURL(args.URL)
		}
	case source.url != "":
		url, err = charm.ParseURL(source.url)
	default:
		url, err = inv.uploadCharm(ctx, model, source.path)
	}
	if err != nil {
		return url, nil, err
	}
	uploaded, err := inv.uploadResources(ctx, model, application, url.String(), source.files)
	maps.Copy(pending, uploaded)
	return url, pending, err
}

// findOnCharmhub keeps the revision that an application runs, unless the bundle names another or another channel.
func (j *bundleJob) findOnCharmhub(ctx context.Context, a *bundle.Application) (bundle.Charm, error) {
	channel, err := charmhub.ParseChannel(a.Channel)
	if err != nil {
		return bundle.Charm{}, err
	}
	q := charmhub.Query{
		Name: a.Charm, Channel: a.Channel, Revision: a.Revision, Base: a.Base,
		Prefer: j.bundle.PreferredBases(a), Architecture: architectureOf(a.Constraints),
	}
	existing, exists := j.model.Applications[a.Name]
	var revisions []string
	resourcesDiffer := false
	for name, value := range a.Resources {
		if revision, ok := parseRevision(value); ok {
			current := existing.Resources[name].Revision
			revisions, resourcesDiffer = append(revisions, name+"="+value), resourcesDiffer || current == nil || *current != revision
		}
	}
	if exists {
		q.Base, _ = charm.ParseBase(existing.Base)
	}
	if url, err := charm.ParseURL(existing.Charm); err == nil && url.Name == a.Charm && existing.Channel != "" {
		q.Architecture = url.Architecture
		if followed, _ := charmhub.ParseChannel(existing.Channel); a.Channel == "" || channel.Means(followed) {
			q.Channel, q.Revision = existing.Channel, cmp.Or(q.Revision, &url.Revision)
			if *q.Revision == url.Revision && !resourcesDiffer {
				current := j.model.Charms[existing.Charm]
				current.Channel = existing.Channel
				return current, nil
			}
		}
	}
	source, err := j.inv.fetchCharm(ctx, j.conn, q, revisions)
	found := *source.hub
	j.releases[a.Name] = found
	return bundle.Charm{URL: found.URL, Charm: found.Charm, SHA256: found.SHA256, Channel: found.Channel, Base: found.Base}, err
}
