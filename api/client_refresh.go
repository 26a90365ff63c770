package api

import (
	"context"

	"github.com/grigri-dev/grigri/api/params"
)

var refreshFacade = clientFacade{"Refresh", 1}

// CharmURLOrigin returns an application's charm and where it is from.
func (c *Conn) CharmURLOrigin(ctx context.Context, application string) (params.CharmURLOriginResult, error) {
	return callFor[params.CharmURLOriginResult](ctx, c, applicationFacade, "GetCharmURLOrigin", params.ApplicationGet{ApplicationName: application})
}

// SetCharm gives all of an application's units another charm.
func (c *Conn) SetCharm(ctx context.Context, args params.ApplicationSetCharm) error {
	return callForErrors(ctx, c, applicationFacade, "SetCharm", args)
}

// RollCharm is SetCharm for one unit at a time. The controller carries on after it returns.
func (c *Conn) RollCharm(ctx context.Context, args params.ApplicationSetCharm) error {
	return callForErrors(ctx, c, refreshFacade, "Roll", args)
}

// Rollback returns an application to its previous charm, and returns that charm's URL.
func (c *Conn) Rollback(ctx context.Context, args params.Rollback) (string, error) {
	result, err := callFor[params.CharmURL](ctx, c, refreshFacade, "Rollback", args)
	return result.URL, err
}
