package agentapi

import (
	"context"
	"encoding/json"
)

// Engines is the client of the facade through which an agent answers requests
// for its engine's report. Agents only dial out, so they ask for the requests.
type Engines struct {
	facade
	model bool
}

// NewEngines returns the client for the engine of the agent that logged in.
func NewEngines(caller Caller) Engines { return Engines{facade: facade{caller, "Engines"}} }

// NewModelEngines returns the client for the engine that the calling
// controller runs for the model.
func NewModelEngines(caller Caller) Engines {
	return Engines{facade: facade{caller, "Engines"}, model: true}
}

// EngineArgs says which of the caller's engines is meant.
type EngineArgs struct {
	Model bool `json:"model,omitempty"`
}

// ReportRequest stands for every request made so far.
type ReportRequest struct {
	Serial int64 `json:"serial"`
}

// ReportAnswer is a report taken after the request that it answers.
type ReportAnswer struct {
	EngineArgs
	ReportRequest
	Report json.RawMessage `json:"report"`
}

// AwaitRequest returns once someone is waiting for the engine's report.
func (e Engines) AwaitRequest(ctx context.Context) (ReportRequest, error) {
	return ask[ReportRequest](ctx, e.facade, "AwaitRequest", EngineArgs{Model: e.model})
}

// Answer hands the report to those who were waiting.
func (e Engines) Answer(ctx context.Context, request ReportRequest, report json.RawMessage) error {
	return e.do(ctx, "Answer", ReportAnswer{EngineArgs{Model: e.model}, request, report})
}
