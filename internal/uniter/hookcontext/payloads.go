package hookcontext

import (
	"context"

	"github.com/grigri-dev/grigri/internal/agentapi"
)

// RegisterPayload takes effect at once.
func (c *Context) RegisterPayload(ctx context.Context, payload agentapi.Payload) error {
	return c.client.RegisterPayload(ctx, payload)
}

// SetPayloadStatus takes effect at once.
func (c *Context) SetPayloadStatus(ctx context.Context, payload agentapi.Payload) error {
	return c.client.SetPayloadStatus(ctx, payload)
}

// UnregisterPayload takes effect at once.
func (c *Context) UnregisterPayload(ctx context.Context, payload agentapi.Payload) error {
	return c.client.UnregisterPayload(ctx, payload)
}
