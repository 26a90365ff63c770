package cli

import (
	"context"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/clientstore"
	"github.com/grigri-dev/grigri/names"
)

// controllerSession is a connection to a controller itself.
type controllerSession struct {
	*api.Conn
	controller clientstore.Controller
}

// withController runs action on the named controller, or on the current one if name is empty.
func (inv *invocation) withController(ctx context.Context, name string, action func(controllerSession) error) error {
	controller, err := inv.controller(ctx, name)
	if err != nil {
		return err
	}
	conn, err := inv.dial(ctx, controller, "")
	if err != nil {
		return err
	}
	defer conn.Close()
	return action(controllerSession{conn, controller})
}

// controllerFacade is a facade of the controller, at the version that this client speaks.
type controllerFacade struct {
	name    string
	version int
}

var (
	cloudAPI        = controllerFacade{"Cloud", 7}
	controllerAPI   = controllerFacade{"Controller", 11}
	modelManagerAPI = controllerFacade{"ModelManager", 9}
)

// ask calls a method that package api has no need to offer.
func ask[Result any](ctx context.Context, conn *api.Conn, facade controllerFacade, method string, args any) (Result, error) {
	var result Result
	err := conn.Call(ctx, facade.name, facade.version, method, args, &result)
	return result, err
}

// tell calls a method that returns nothing, or only an error for each item.
func tell(ctx context.Context, conn *api.Conn, facade controllerFacade, method string, args any) error {
	results, err := ask[params.ErrorResults](ctx, conn, facade, method, args)
	if err != nil {
		return err
	}
	return results.Combine()
}

// askAbout calls a bulk method for one entity, and returns that one's result.
func askAbout[Result any](ctx context.Context, conn *api.Conn, facade controllerFacade, method string, tag names.Tag) (Result, error) {
	reply, err := ask[struct{ Results []Result }](ctx, conn, facade, method, params.Entities{Entities: []params.Entity{{Tag: tag.String()}}})
	if err == nil && len(reply.Results) == 1 {
		return reply.Results[0], nil
	} else if err == nil {
		err = errors.Errorf("cannot use the controller's answer: it has %d results for one request", len(reply.Results))
	}
	var none Result
	return none, err
}
