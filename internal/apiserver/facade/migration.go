package facade

import (
	"context"

	"github.com/grigri-dev/grigri/internal/logstore"
	"github.com/grigri-dev/grigri/internal/migration"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/names"
)

// Master returns what moves a model from this controller, or settles it here.
func (s *Services) Master(model *state.ModelState) migration.Master {
	return migration.Master{
		Model: model, Blobs: s.Blobs, Clock: s.Clock,
		Connected: func(agent names.Tag) bool { return s.Presence.Connected(model.UUID(), agent) },
		ReadLog: func(ctx context.Context, query logstore.Query, each func(logstore.Record) error) error {
			return s.Peers.ReadLog(ctx, s.Logs, model.UUID(), query, each)
		},
	}
}
