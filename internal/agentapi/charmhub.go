package agentapi

import (
	"context"

	"github.com/grigri-dev/grigri/core/proxy"
)

// RevisionUpdater is the client of the facade that records what Charmhub has.
type RevisionUpdater struct{ facade }

// NewRevisionUpdater returns a client of the CharmRevisionUpdater facade.
func NewRevisionUpdater(caller Caller) RevisionUpdater {
	return RevisionUpdater{facade{caller, "CharmRevisionUpdater"}}
}

// Following is a model's applications from Charmhub, and how to reach it.
type Following struct {
	URL          string         `json:"url"`
	Proxy        proxy.Settings `json:"proxy"`
	Applications []Follower     `json:"applications,omitempty"`
}

// Follower is an application that follows a channel.
type Follower struct {
	Name     string `json:"name"`
	CharmURL string `json:"charm-url"`
	Channel  string `json:"channel"`
	Base     string `json:"base"`
}

// NewestRevision is the charm that a follower's channel has.
type NewestRevision struct {
	Follower Follower `json:"follower"`
	CharmURL string   `json:"charm-url"`
}

// Watch follows the model's Following.
func (u RevisionUpdater) Watch() Watch[Following] { return watch[Following](u.facade, "Watch") }

// Record has status show the revision, if it is not the application's.
func (u RevisionUpdater) Record(ctx context.Context, newest NewestRevision) error {
	return u.do(ctx, "Record", newest)
}
