package agentfacades

import (
	"context"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
)

func registerUnitPayloads(f *facade.Facade) {
	for name, change := range map[string]func(*state.ModelState, context.Context, string, agentapi.Payload) error{
		"RegisterPayload":   (*state.ModelState).RegisterPayload,
		"SetPayloadStatus":  (*state.ModelState).SetPayloadStatus,
		"UnregisterPayload": (*state.ModelState).UnregisterPayload,
	} {
		facade.Action(f, name, facade.Unit, func(ctx context.Context, c *facade.Context, payload agentapi.Payload) error {
			return change(c.Model, ctx, c.Caller.Tag.Id(), payload)
		})
	}
}
