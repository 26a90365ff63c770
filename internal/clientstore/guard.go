package clientstore

import (
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/names"
)

// CheckAccount refuses a controller at which nobody is logged in.
func (c Controller) CheckAccount() error {
	if names.IsValidUser(c.Account.User) && c.Account.Password != "" {
		return nil
	}
	return errors.Errorf("cannot log in to controller %s: accounts.yaml has no valid user and password for it", c.Name)
}

// CheckGrigri refuses to do verb, such as "upgrade", to a real Juju's
// controller. Every command that replaces or removes a controller calls it first.
func (c Controller) CheckGrigri(verb string) error {
	if c.IsGrigri {
		return nil
	}
	return errors.WithType(errors.Errorf(
		"cannot %s controller %s: Grigri did not bootstrap it or register it here\nUse the client that did.", verb, c.Name), errors.Forbidden)
}

// CheckBootstrapped is CheckGrigri for a command that must also reach the
// controller's cloud, as only the client that bootstrapped it can.
func (c Controller) CheckBootstrapped(verb string) error {
	if err := c.CheckGrigri(verb); err != nil || c.Cloud.Endpoint != "" {
		return err
	}
	return errors.WithType(errors.Errorf(
		"cannot %s controller %s: another client bootstrapped it, and only that one can reach its cloud\nUse that client. To forget the controller here, run \"grigri unregister %[2]s\".", verb, c.Name), errors.Forbidden)
}
