package api

import (
	"context"

	"github.com/grigri-dev/grigri/api/params"
)

var payloadsFacade = clientFacade{"Payloads", 1}

// Payloads lists those whose unit, machine, class, type, id, status or label is one of the patterns, or all.
func (c *Conn) Payloads(ctx context.Context, patterns ...string) ([]params.Payload, error) {
	result, err := callFor[params.PayloadListResults](ctx, c, payloadsFacade, "List", params.PayloadListArgs{Patterns: patterns})
	return result.Results, err
}
