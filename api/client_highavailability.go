package api

import (
	"context"

	"github.com/grigri-dev/grigri/api/params"
)

// EnableHA adds controllers until there are as many as spec asks for. They get their votes after it returns.
func (c *Conn) EnableHA(ctx context.Context, spec params.ControllersSpec) (params.ControllersChanges, error) {
	reply, err := callFor[params.ControllersChangeResults](ctx, c, clientFacade{"HighAvailability", 2}, "EnableHA",
		params.ControllersSpecs{Specs: []params.ControllersSpec{spec}})
	results, err := expectResults(reply.Results, 1, err)
	if err != nil {
		return params.ControllersChanges{}, err
	} else if results[0].Error != nil {
		return params.ControllersChanges{}, results[0].Error
	}
	return results[0].Result, nil
}
