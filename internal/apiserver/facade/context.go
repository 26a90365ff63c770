package facade

import (
	"context"

	"github.com/juju/clock"
	"github.com/juju/loggo"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/apiserver/allwatcher"
	"github.com/grigri-dev/grigri/internal/apiserver/metrics"
	"github.com/grigri-dev/grigri/internal/audit"
	"github.com/grigri-dev/grigri/internal/blobstore"
	"github.com/grigri-dev/grigri/internal/logstore"
	"github.com/grigri-dev/grigri/internal/peers"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/vitals"
	"github.com/grigri-dev/grigri/names"
)

// Services is what all the calls to one server share.
type Services struct {
	State    *state.State
	Blobs    *blobstore.Store
	Logs     *logstore.Store
	Presence *Presence
	Peers    *peers.Group
	// Keys are for a machine that is becoming a controller.
	Keys agentapi.ControllerKeys
	// Downloads is what has lately come from Charmhub.
	Downloads Downloads
	Audit     *audit.Log
	// HashPassword checks a user's new password and makes its slow hash, when it is the asker's turn.
	HashPassword func(ctx context.Context, asker names.Tag, password string) (string, error)
	Absences     Absences
	// Vitals has the clocks and disks of the machines that are connected to this controller.
	Vitals  vitals.Board
	Metrics *metrics.Metrics
	// CACert is the controller's CA certificate, as PEM.
	CACert string
	Clock  clock.Clock
	Logger loggo.Logger
}

// Context is what all the calls on one connection share. Methods must not change it.
type Context struct {
	*Services
	Caller Caller
	// ModelUUID is empty, and Model nil, on a controller connection.
	ModelUUID string
	Model     *state.ModelState
	// Watchers and Polls are nil outside an RPC connection.
	Watchers *allwatcher.Set
	Polls    *Polls
}

func (c *Context) scope() Scope {
	if c.ModelUUID == "" {
		return OnController
	}
	return OnModel
}
