package api

import (
	"context"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
)

// clientFacade is a facade at the version that this client speaks.
type clientFacade struct {
	name    string
	version int
}

var (
	applicationFacade    = clientFacade{"Application", 19}
	controllerFacade     = clientFacade{"Controller", 11}
	enginesFacade        = clientFacade{"Engines", 1}
	machineManagerFacade = clientFacade{"MachineManager", 10}
	modelConfigFacade    = clientFacade{"ModelConfig", 3}
	modelManagerFacade   = clientFacade{"ModelManager", 9}
	statusFacade         = clientFacade{"Client", 7}
)

func callFor[Result any](ctx context.Context, c *Conn, facade clientFacade, method string, args any) (Result, error) {
	var result Result
	err := c.Call(ctx, facade.name, facade.version, method, args, &result)
	return result, err
}

// callForErrors calls a method that returns nothing, or only an error for each item.
func callForErrors(ctx context.Context, c *Conn, facade clientFacade, method string, args any) error {
	results, err := callFor[params.ErrorResults](ctx, c, facade, method, args)
	if err != nil {
		return err
	}
	return results.Combine()
}

// expectResults lets callers index the results of a bulk method by its arguments.
func expectResults[T any](results []T, want int, err error) ([]T, error) {
	if err != nil {
		return nil, err
	}
	if len(results) != want {
		return nil, errors.Errorf("cannot use the controller's answer: it has %d results for %d requests", len(results), want)
	}
	return results, nil
}
