package agentapi

import (
	"context"
	"time"
)

// FailingWorker is a worker that has failed several times in a row.
type FailingWorker struct {
	Name     string `json:"name"`
	Failures int    `json:"failures"`
	Error    string `json:"error"`
	// Since is when it was first seen to fail.
	Since       time.Time `json:"since"`
	NextAttempt time.Time `json:"next-attempt,omitzero"`
}

// FailingWorkers is all those of one engine.
type FailingWorkers struct {
	EngineArgs
	Workers []FailingWorker `json:"workers,omitempty"`
}

// SetFailing replaces the engine's list of failing workers. A list that has not changed writes nothing.
func (e Engines) SetFailing(ctx context.Context, workers []FailingWorker) error {
	return e.do(ctx, "SetFailing", FailingWorkers{EngineArgs{Model: e.model}, workers})
}

// DeployerWorker stands, among a unit's failing workers, for the machine's attempts to run its agent.
const DeployerWorker = "unit-agent-deployer"

// DeployFailure says why a unit's agent cannot be installed, started or recalled.
type DeployFailure struct {
	Unit  string `json:"unit"`
	Error string `json:"error"`
}

// SetFailing makes the deployer the unit's one failing worker, until its own agent reports.
func (d Deployer) SetFailing(ctx context.Context, unit, failure string) error {
	return d.do(ctx, "SetFailing", DeployFailure{Unit: unit, Error: failure})
}
