package api

import (
	"context"

	"github.com/grigri-dev/grigri/api/params"
)

// Why follows whatever is unsettled about the subjects, or with none about the
// model, to its root causes.
func (c *Conn) Why(ctx context.Context, subjects ...string) (params.Explanation, error) {
	return callFor[params.Explanation](ctx, c, clientFacade{"Why", 1}, "Explain", params.WhyArgs{Subjects: subjects})
}

// CancelHook asks the unit with the given tag to end the hook that it is
// running, which then counts as failed. It returns the hook's name without waiting.
func (c *Conn) CancelHook(ctx context.Context, unitTag string) (string, error) {
	result, err := callFor[params.CancelledHook](ctx, c, clientFacade{"Hooks", 1}, "Cancel", params.Entity{Tag: unitTag})
	return result.Hook, err
}
