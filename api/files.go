package api

import (
	"context"
	"os"

	"github.com/grigri-dev/grigri/internal/clientstore"
	"github.com/grigri-dev/grigri/names"
)

// LoadInfo reads how to reach a controller from the client's files, under
// JUJU_DATA. With no name, it is the controller that the command line would use.
func LoadInfo(ctx context.Context, controller string) (Info, error) {
	store, err := clientstore.Locate(os.Getenv)
	if err != nil {
		return Info{}, err
	}
	files, err := store.Read(ctx)
	if err != nil {
		return Info{}, err
	}
	found, err := files.Choose(controller, os.Getenv)
	if err != nil {
		return Info{}, err
	}
	if err := found.CheckAccount(); err != nil {
		return Info{}, err
	}
	return Info{Addrs: found.APIAddresses, CACert: found.CACert, Tag: names.NewUserTag(found.Account.User), Password: found.Account.Password}, nil
}
