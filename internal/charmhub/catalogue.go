package charmhub

import (
	"context"
	"net/url"

	"github.com/juju/errors"
)

// Entry is what Charmhub lists about a charm or a bundle.
type Entry struct {
	// Type is "charm" or "bundle".
	Type   string `json:"type"`
	ID     string `json:"id"`
	Name   string `json:"name"`
	Result struct {
		Summary     string `json:"summary"`
		Description string `json:"description"`
		StoreURL    string `json:"store-url"`
		Publisher   struct {
			Name string `json:"display-name"`
		} `json:"publisher"`
	} `json:"result"`
	Default Listing `json:"default-release"`
	// Listings is empty in the results of Find.
	Listings []Listing `json:"channel-map"`
}

// Listing is the revision that a channel has for one platform.
type Listing struct {
	Channel struct {
		Track      string   `json:"track"`
		Risk       string   `json:"risk"`
		ReleasedAt string   `json:"released-at"`
		Base       Platform `json:"base"`
	} `json:"channel"`
	Revision struct {
		Revision int    `json:"revision"`
		Version  string `json:"version"`
		Download File   `json:"download"`
	} `json:"revision"`
}

// In returns the listing's channel.
func (l Listing) In() Channel { return Channel{Track: l.Channel.Track, Risk: l.Channel.Risk} }

// Platform is a base on an architecture.
type Platform struct {
	Name         string `json:"name"`
	Channel      string `json:"channel"`
	Architecture string `json:"architecture"`
}

// RunsOn reports whether the platform covers the architecture.
func (p Platform) RunsOn(architecture string) bool {
	return p.Architecture == architecture || p.Architecture == "all"
}

// Info describes a charm and its channels.
func (c *Client) Info(ctx context.Context, name string) (entry Entry, _ error) {
	const fields = "result,channel-map,default-release.channel.track"
	if err := checkName(name); err != nil {
		return entry, err
	}
	err := c.call(ctx, "info/"+name+"?fields="+fields, nil, &entry)
	return entry, errors.Annotatef(err, "cannot look up %q on Charmhub", name)
}

// Search narrows Find. Each field may be empty.
type Search struct{ Text, Category, Channel, Publisher, Type string }

// Find searches Charmhub.
func (c *Client) Find(ctx context.Context, search Search) ([]Entry, error) {
	const needed, welcome = "result.summary,result.publisher.display-name", "result.store-url,default-release.revision.version"
	query := url.Values{"fields": {needed + "," + welcome}}
	for key, value := range map[string]string{
		"q": search.Text, "category": search.Category, "channel": search.Channel, "publisher": search.Publisher, "type": search.Type,
	} {
		if value != "" {
			query.Set(key, value)
		}
	}
	var reply struct {
		Results []Entry `json:"results"`
	}
	err := c.call(ctx, "find?"+query.Encode(), nil, &reply)
	if errors.Is(err, errors.BadRequest) {
		// Charmhub refuses a field that it does not know, and a search can do without these.
		query.Set("fields", needed)
		err = c.call(ctx, "find?"+query.Encode(), nil, &reply)
	}
	return reply.Results, errors.Annotate(err, "cannot search Charmhub")
}
