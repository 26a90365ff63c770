package agentapi

import "context"

// Payload is a process or container that a charm has started and told the model of.
// Its class and id identify it within its unit.
type Payload struct {
	Class  string   `json:"class"`
	ID     string   `json:"id"`
	Type   string   `json:"type,omitempty"`
	Status string   `json:"status,omitempty"`
	Labels []string `json:"labels,omitempty"`
}

// PayloadStatuses lists those that a payload can have.
func PayloadStatuses() []string { return []string{"starting", "running", "stopping", "stopped"} }

// RegisterPayload records a payload as running, in place of any with its class and id.
func (u Uniter) RegisterPayload(ctx context.Context, payload Payload) error {
	return u.do(ctx, "RegisterPayload", payload)
}

// SetPayloadStatus changes the status of a registered payload, and nothing else.
func (u Uniter) SetPayloadStatus(ctx context.Context, payload Payload) error {
	return u.do(ctx, "SetPayloadStatus", payload)
}

// UnregisterPayload forgets a payload. It is idempotent.
func (u Uniter) UnregisterPayload(ctx context.Context, payload Payload) error {
	return u.do(ctx, "UnregisterPayload", payload)
}
