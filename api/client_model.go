package api

import (
	"context"
	"encoding/json"

	"github.com/grigri-dev/grigri/api/params"
)

// Status returns the model's status: all of it, or the parts that match patterns.
func (c *Conn) Status(ctx context.Context, patterns ...string) (params.FullStatus, error) {
	return callFor[params.FullStatus](ctx, c, statusFacade, "FullStatus", params.StatusParams{Patterns: patterns})
}

// ModelConfig returns the model's configuration.
func (c *Conn) ModelConfig(ctx context.Context) (map[string]params.ConfigValue, error) {
	result, err := callFor[params.ModelConfigResults](ctx, c, modelConfigFacade, "ModelGet", nil)
	return result.Config, err
}

// SetModelConfig changes all of the given keys or none. Text is converted to
// its key's type, and nil returns a key to its default.
func (c *Conn) SetModelConfig(ctx context.Context, values map[string]any) error {
	return callForErrors(ctx, c, modelConfigFacade, "ModelSet", params.ModelSet{Config: values})
}

// AddMachines adds machines to the model, and returns a result for each.
func (c *Conn) AddMachines(ctx context.Context, machines ...params.AddMachineParams) ([]params.AddMachinesResult, error) {
	result, err := callFor[params.AddMachinesResults](ctx, c, machineManagerFacade, "AddMachines", params.AddMachines{MachineParams: machines})
	return expectResults(result.Machines, len(machines), err)
}

// DestroyMachines starts the removal of machines, and returns a result for each.
func (c *Conn) DestroyMachines(ctx context.Context, args params.DestroyMachinesParams) ([]params.DestroyResult, error) {
	result, err := callFor[params.DestroyResults](ctx, c, machineManagerFacade, "DestroyMachineWithParams", args)
	return expectResults(result.Results, len(args.MachineTags), err)
}

// EngineReport returns the live report of a dependency engine. The target is a
// machine id, a unit name or "model".
func (c *Conn) EngineReport(ctx context.Context, target string) (json.RawMessage, error) {
	result, err := callFor[params.EngineReport](ctx, c, enginesFacade, "Report", params.EngineReportArgs{Target: target})
	return result.Report, err
}
