package agentapi

import (
	"context"
	"time"

	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/cloud"
)

// The facades in this file are for a controller's agent that has logged in to a
// model. Their writes apply only while it holds that model's Singular lease.

// Model is the client of the facade that describes the model to its workers.
type Model struct{ facade }

// NewModel returns a client of the Model facade.
func NewModel(caller Caller) Model { return Model{facade{caller, "Model"}} }

// WatchLife follows the model's life. It fails with NotFound once the model is removed.
func (m Model) WatchLife() Watch[life.Value] { return watch[life.Value](m.facade, "WatchLife") }

// Environ says where and how the model's machines are made.
type Environ struct {
	Cloud  cloud.Cloud  `json:"cloud"`
	Config config.Model `json:"config"`
}

// WatchEnviron follows the model's cloud and configuration.
func (m Model) WatchEnviron() Watch[Environ] { return watch[Environ](m.facade, "WatchEnviron") }

// ProblemArgs carries an error that holds up the model's workers.
type ProblemArgs struct {
	Message string `json:"message"`
}

// SetProblem shows a message in the model's status. An empty one clears it.
func (m Model) SetProblem(ctx context.Context, message string) error {
	return m.do(ctx, "SetProblem", ProblemArgs{Message: message})
}

// UnitAssigner is the client of the facade that gives new units their machines.
type UnitAssigner struct{ facade }

// NewUnitAssigner returns a client of the UnitAssigner facade.
func NewUnitAssigner(caller Caller) UnitAssigner {
	return UnitAssigner{facade{caller, "UnitAssigner"}}
}

// Watch follows the names of the units that have no machine.
func (a UnitAssigner) Watch() Watch[[]string] { return watch[[]string](a.facade, "Watch") }

// Assign places the units that have no machine.
func (a UnitAssigner) Assign(ctx context.Context) error { return a.do(ctx, "Assign", nil) }

// Cleaner is the client of the facade that carries out the later steps of removals.
type Cleaner struct{ facade }

// NewCleaner returns a client of the Cleaner facade.
func NewCleaner(caller Caller) Cleaner { return Cleaner{facade{caller, "Cleaner"}} }

// Watch follows the descriptions of the pending cleanups.
func (c Cleaner) Watch() Watch[[]string] { return watch[[]string](c.facade, "Watch") }

// CleanupResult says when a cleanup that is not yet due will be.
type CleanupResult struct {
	// NextDue is zero if there is none.
	NextDue time.Duration `json:"next-due,omitempty"`
}

// Cleanup runs the cleanups that are due.
func (c Cleaner) Cleanup(ctx context.Context) (nextDue time.Duration, err error) {
	result, err := ask[CleanupResult](ctx, c.facade, "Cleanup", nil)
	return result.NextDue, err
}

// MachineUndertaker is the client of the facade that deletes machines' records.
type MachineUndertaker struct{ facade }

// NewMachineUndertaker returns a client of the MachineUndertaker facade.
func NewMachineUndertaker(caller Caller) MachineUndertaker {
	return MachineUndertaker{facade{caller, "MachineUndertaker"}}
}

// Watch follows the ids of the machines that are marked for removal.
func (u MachineUndertaker) Watch() Watch[[]string] { return watch[[]string](u.facade, "Watch") }

// Remove deletes a machine that is marked for removal. It is idempotent.
func (u MachineUndertaker) Remove(ctx context.Context, id string) error {
	return u.do(ctx, "Remove", MachineArgs{Machine: id})
}

// Undertaker is the client of the facade that ends a model's life.
type Undertaker struct{ facade }

// NewUndertaker returns a client of the Undertaker facade.
func NewUndertaker(caller Caller) Undertaker { return Undertaker{facade{caller, "Undertaker"}} }

// DyingModel is what decides the undertaker's next step.
type DyingModel struct {
	// Empty means that nothing keeps the model from becoming Dead.
	Empty        bool `json:"empty"`
	IsController bool `json:"is-controller,omitempty"`
}

// Watch follows the model's progress.
func (u Undertaker) Watch() Watch[DyingModel] { return watch[DyingModel](u.facade, "Watch") }

// MarkDead makes the empty model Dead. It is idempotent.
func (u Undertaker) MarkDead(ctx context.Context) error { return u.do(ctx, "MarkDead", nil) }

// Remove deletes the Dead model.
func (u Undertaker) Remove(ctx context.Context) error { return u.do(ctx, "Remove", nil) }
