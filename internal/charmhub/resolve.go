package charmhub

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/charm"
)

// Query asks for one revision of a charm.
type Query struct {
	Name    string `json:"name"`
	Channel string `json:"channel,omitempty"`
	// Revision, if set, is taken in place of the channel's newest.
	Revision     *int   `json:"revision,omitempty"`
	Architecture string `json:"architecture,omitempty"`
	// Base, if zero, is the first of Prefer that the channel has, and else its newest.
	Base   charm.Base   `json:"base,omitzero"`
	Prefer []charm.Base `json:"prefer,omitempty"`
	// Resources asks for revisions of resources in place of the channel's.
	Resources map[string]int `json:"resources,omitempty"`
	// OrBundle tells the controller's Charmhub.Fetch that a bundle will do.
	OrBundle bool `json:"or-bundle,omitempty"`
}

// Release is the answer to a Query.
type Release struct {
	// Type is "charm" or "bundle".
	Type      string     `json:"type"`
	Revision  int        `json:"revision"`
	Download  File       `json:"download"`
	Resources []Resource `json:"resources"`
	// Channel is the one asked for, with its track.
	Channel Channel `json:"-"`
	// Base is zero if the query gave a revision and no base.
	Base charm.Base `json:"-"`
}

const typeBundle = "bundle"

// IsBundle reports whether the release is a bundle's, and not a charm's.
func (r Release) IsBundle() bool { return r.Type == typeBundle }

// Resource is a revision of one of a charm's resources.
type Resource struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
	Revision int    `json:"revision"`
	Download File   `json:"download"`
}

func checkName(name string) error {
	if url, err := charm.ParseURL(charm.SchemaCharmhub + ":" + name); err != nil || url.Name != name {
		return errors.NewNotValid(nil, fmt.Sprintf("%.100q is not the name of a charm: want one such as postgresql, or a path that starts with ./ or /", name))
	}
	return nil
}

// Resolve finds the revision that a query means.
func (c *Client) Resolve(ctx context.Context, q Query) (Release, error) {
	channel, err := ParseChannel(q.Channel)
	if err := cmp.Or(err, checkName(q.Name)); err != nil {
		return Release{}, err
	}
	if q.Revision == nil && q.Base == (charm.Base{}) {
		entry, err := c.Info(ctx, q.Name)
		if err != nil {
			return Release{}, err
		}
		channel.Track = cmp.Or(channel.Track, entry.Default.Channel.Track)
		if entry.Type == typeBundle {
			return chooseBundle(entry, channel)
		}
		if q.Base, err = chooseBase(entry, channel, q); err != nil {
			return Release{}, err
		}
	}
	release, err := c.install(ctx, q, channel)
	return release, errors.Annotatef(err, "cannot find %s", q.describe(channel))
}

func (q Query) describe(channel Channel) string {
	if q.Revision != nil {
		return fmt.Sprintf("revision %d of %q", *q.Revision, q.Name)
	}
	return fmt.Sprintf("%q in channel %s for %s on %s", q.Name, channel, q.Base, q.Architecture)
}

// chooseBundle needs no base, since a bundle has none.
func chooseBundle(entry Entry, channel Channel) (Release, error) {
	listings := slices.DeleteFunc(entry.Listings, func(l Listing) bool { return !channel.follows(l.In()) })
	if len(listings) == 0 || channel.Branch != "" {
		return Release{}, errors.NewNotFound(nil, fmt.Sprintf("cannot find %q in channel %s\nSee \"grigri info %[1]s\".", entry.Name, channel))
	}
	nearest := slices.MaxFunc(listings, func(a, b Listing) int { return a.In().riskiness() - b.In().riskiness() })
	return Release{Type: typeBundle, Revision: nearest.Revision.Revision, Download: nearest.Revision.Download, Channel: channel}, nil
}

func chooseBase(entry Entry, channel Channel, q Query) (charm.Base, error) {
	var bases []charm.Base
	var others []string
	for _, l := range entry.Listings {
		others = append(others, l.In().String()+" for "+l.Channel.Base.Architecture)
		if channel.follows(l.In()) && l.Channel.Base.RunsOn(q.Architecture) {
			bases = append(bases, charm.Base{Name: l.Channel.Base.Name, Channel: l.Channel.Base.Channel})
		}
	}
	if len(bases) == 0 {
		slices.Sort(others)
		return charm.Base{}, errors.NewNotFound(nil, fmt.Sprintf("cannot find %q in channel %s for %s\nIt has %.500s.",
			q.Name, channel, q.Architecture, cmp.Or(strings.Join(slices.Compact(others), ", "), "no releases")))
	}
	for _, base := range q.Prefer {
		if slices.Contains(bases, base) {
			return base, nil
		}
	}
	return slices.MaxFunc(bases, func(a, b charm.Base) int { return strings.Compare(a.String(), b.String()) }), nil
}

func (c *Client) install(ctx context.Context, q Query, channel Channel) (Release, error) {
	action := map[string]any{"action": "install", "instance-key": q.Name, "name": q.Name}
	if q.Revision != nil {
		action["revision"], action["base"] = *q.Revision, nil
	} else {
		action["channel"], action["base"] = channel.String(), Platform{q.Base.Name, q.Base.Channel, q.Architecture}
	}
	var pinned []map[string]any
	for _, name := range slices.Sorted(maps.Keys(q.Resources)) {
		pinned = append(pinned, map[string]any{"name": name, "revision": q.Resources[name]})
	}
	if len(pinned) > 0 {
		action["resource-revisions"] = pinned
	}
	var reply struct {
		Results []struct {
			Charm   Release   `json:"charm"`
			Channel string    `json:"effective-channel"`
			Error   *apiError `json:"error"`
		} `json:"results"`
		Errors []apiError `json:"error-list"`
	}
	request := map[string]any{"context": []any{}, "actions": []any{action}, "fields": []string{"download", "resources", "revision", "type"}}
	switch err := c.call(ctx, "refresh", request, &reply); {
	case err != nil:
		return Release{}, err
	case len(reply.Errors) > 0:
		return Release{}, reply.Errors[0].asError()
	case len(reply.Results) != 1:
		return Release{}, errors.Errorf("the answer has %d results for one request", len(reply.Results))
	case reply.Results[0].Error != nil:
		return Release{}, reply.Results[0].Error.asError()
	}
	release := reply.Results[0].Charm
	for name, revision := range q.Resources {
		if !slices.ContainsFunc(release.Resources, func(r Resource) bool { return r.Name == name && r.Revision == revision }) {
			return Release{}, errors.NotFoundf("revision %d of its resource %q", revision, name)
		}
	}
	// A channel that cannot be read gives no track.
	effective, _ := ParseChannel(reply.Results[0].Channel)
	channel.Track = cmp.Or(channel.Track, effective.Track, "latest")
	release.Channel, release.Base = channel, q.Base
	return release, nil
}

// Fetched is the result of the controller's Charmhub.Fetch, which checks a charm and adds nothing to the model.
type Fetched struct {
	URL     string      `json:"url"`
	Charm   charm.Charm `json:"charm"`
	SHA256  string      `json:"sha256"`
	Channel string      `json:"channel"`
	Base    charm.Base  `json:"base,omitzero"`
	// Resources has the revision of each that goes with it.
	Resources map[string]int `json:"resources,omitempty"`
	// Bundle is set, and of the rest only Channel, if the name is a bundle's.
	Bundle *Bundle `json:"bundle,omitempty"`
}

// Bundle is a revision of a bundle, with its bundle.yaml.
type Bundle struct {
	Revision int    `json:"revision"`
	YAML     []byte `json:"yaml"`
}

// Addition is the argument of the controller's Charmhub.Add, which returns a pending id for each resource.
type Addition struct {
	Application string `json:"application"`
	URL         string `json:"url"`
	// Resources yield to any that were uploaded to the application. Pinned do not.
	Resources map[string]int `json:"resources,omitempty"`
	Pinned    map[string]int `json:"pinned,omitempty"`
}
