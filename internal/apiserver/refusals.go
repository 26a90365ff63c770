package apiserver

import (
	"context"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/names"
)

// noteRefusal remembers that an agent gave wrong credentials, since it cannot
// say so itself. Names that belong to nobody take up no room.
func (s *Server) noteRefusal(ctx context.Context, source, modelUUID string, agent names.Tag, refusal error) {
	if modelUUID == "" || !errors.Is(refusal, errors.Unauthorized) {
		return
	}
	_, err := state.ReadModel(ctx, s.services.State.Model(modelUUID), func(v state.ModelView) (life.Value, error) { return v.Life(agent) })
	if err == nil {
		s.services.Absences.Refused(modelUUID, agent, source, s.services.Clock.Now().UTC())
	}
}

// agentChanged follows an agent's arrival at, or departure from, any controller.
func (s *Server) agentChanged(modelUUID string, agent names.Tag) {
	if s.services.Presence.Connected(modelUUID, agent) {
		s.services.Absences.Forget(modelUUID, agent)
	}
	s.watchers.AgentChanged(modelUUID, agent)
}

// arrive records a connection, and at depart when an agent's ended.
func arrive(c *facade.Context) (depart func()) {
	disconnect := c.Metrics.Connected(c.Caller.Tag.Kind())
	if !c.Caller.Is(facade.Machine | facade.Unit) {
		return disconnect
	}
	forget := func() {}
	if c.Caller.Is(facade.Machine) {
		forget = c.Vitals.Arrive(c.ModelUUID, c.Caller.Tag.Id())
	}
	leave := c.Presence.Arrive(c.ModelUUID, c.Caller.Tag)
	return func() {
		c.Absences.Left(c.ModelUUID, c.Caller.Tag, c.Clock.Now().UTC())
		forget()
		leave()
		disconnect()
	}
}
