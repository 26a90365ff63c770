package api

import (
	"context"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/names"
)

var (
	disksFacade      = clientFacade{"Disks", 1}
	keyManagerFacade = clientFacade{"KeyManager", 1}
	sshClientFacade  = clientFacade{"SSHClient", 4}
)

// AddSSHKeys authorises keys on the model's machines, and returns a result for each.
func (c *Conn) AddSSHKeys(ctx context.Context, keys ...string) ([]params.ErrorResult, error) {
	return c.modifySSHKeys(ctx, "AddKeys", keys)
}

// RemoveSSHKeys removes keys by fingerprint or comment, and returns a result for each.
func (c *Conn) RemoveSSHKeys(ctx context.Context, ids ...string) ([]params.ErrorResult, error) {
	return c.modifySSHKeys(ctx, "DeleteKeys", ids)
}

func (c *Conn) modifySSHKeys(ctx context.Context, method string, keys []string) ([]params.ErrorResult, error) {
	result, err := callFor[params.ErrorResults](ctx, c, keyManagerFacade, method, params.ModifyUserSSHKeys{User: c.AuthTag().Id(), Keys: keys})
	return expectResults(result.Results, len(keys), err)
}

// SSHKeys lists the model's keys, but for clients' own: whole, or as fingerprints with comments.
func (c *Conn) SSHKeys(ctx context.Context, full bool) ([]string, error) {
	answer, err := callFor[params.StringsResults](ctx, c, keyManagerFacade, "ListKeys", params.ListSSHKeys{Entities: justEntity(c.AuthTag()), Full: full})
	if _, err := expectResults(answer.Results, 1, err); err != nil {
		return nil, err
	}
	return answer.Results[0].Result, errorOrNil(answer.Results[0].Error)
}

// SSHAddresses returns the addresses of a machine, or of a unit's machine.
func (c *Conn) SSHAddresses(ctx context.Context, target names.Tag) ([]string, error) {
	answer, err := callFor[params.SSHAddressesResults](ctx, c, sshClientFacade, "AllAddresses", justEntity(target))
	if _, err := expectResults(answer.Results, 1, err); err != nil {
		return nil, err
	}
	return answer.Results[0].Addresses, errorOrNil(answer.Results[0].Error)
}

// SSHHostKeys returns the host keys that a machine, or a unit's machine, has reported.
func (c *Conn) SSHHostKeys(ctx context.Context, target names.Tag) ([]string, error) {
	answer, err := callFor[params.SSHPublicKeysResults](ctx, c, sshClientFacade, "PublicKeys", justEntity(target))
	if _, err := expectResults(answer.Results, 1, err); err != nil {
		return nil, err
	}
	return answer.Results[0].PublicKeys, errorOrNil(answer.Results[0].Error)
}

// Disks returns the block devices of each machine of the model, by id.
func (c *Conn) Disks(ctx context.Context) (map[string][]params.Disk, error) {
	result, err := callFor[params.MachineDisks](ctx, c, disksFacade, "List", nil)
	return result.Machines, err
}

func justEntity(tag names.Tag) params.Entities {
	return params.Entities{Entities: []params.Entity{{Tag: tag.String()}}}
}

// errorOrNil keeps a nil pointer from becoming an error.
func errorOrNil(err *params.Error) error {
	if err == nil {
		return nil
	}
	return err
}
