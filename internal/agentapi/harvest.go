package agentapi

import "context"

// WatchHarvest follows whether the model wants to hear of instances that have no machine.
func (p Provisioner) WatchHarvest() Watch[bool] { return watch[bool](p.facade, "WatchHarvest") }

// StraysArgs names the machines that a cloud's instances claim to be.
type StraysArgs struct {
	Machines []string `json:"machines"`
}

// Strays returns those of the machines whose instances are to be harvested.
func (p Provisioner) Strays(ctx context.Context, machines []string) ([]string, error) {
	return ask[[]string](ctx, p.facade, "Strays", StraysArgs{Machines: machines})
}
