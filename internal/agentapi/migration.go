package agentapi

import (
	"context"

	"github.com/grigri-dev/grigri/api/params"
)

// MigrationStatus is what agents and workers need to know of their model's migration.
type MigrationStatus struct {
	Attempt int                    `json:"attempt,omitempty"`
	Phase   params.MigrationPhase  `json:"phase,omitempty"`
	Target  params.MigrationTarget `json:"target,omitzero"`
}

// MigrationReport says that an agent has done its part of a phase, or cannot.
type MigrationReport struct {
	Attempt int                   `json:"attempt"`
	Phase   params.MigrationPhase `json:"phase"`
	Problem string                `json:"problem,omitempty"`
}

// Migrator is the client of the facade behind the migration workers.
type Migrator struct{ facade }

// NewMigrator returns a client of the Migrator facade.
func NewMigrator(caller Caller) Migrator { return Migrator{facade{caller, "Migrator"}} }

// Watch follows the model's MigrationStatus.
func (m Migrator) Watch() Watch[MigrationStatus] { return watch[MigrationStatus](m.facade, "Watch") }

// Report is for a machine's or unit's agent. One that comes too late is ignored.
func (m Migrator) Report(ctx context.Context, report MigrationReport) error {
	return m.do(ctx, "Report", report)
}

// Advance has the responsible controller do the work of the given phase, if that is still the one.
func (m Migrator) Advance(ctx context.Context, from MigrationStatus) error {
	return m.do(ctx, "Advance", from)
}
