package cli

import (
	"cmp"
	"context"
	"net"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/clientstore"
	"github.com/grigri-dev/grigri/internal/cloud"
)

func setMachineAddressCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set-machine-address MACHINE",
		Short: "Give a machine its public or private address",
		Long: `Give a machine its public or private address, in place of the one that is found.

A host behind NAT cannot see the address by which others reach it. Its units
are told of the change, and so are all agents if it is a controller. An empty
value goes back to the address that is found.`,
		Example: `  grigri set-machine-address 1 --public-address web.example.com
  grigri set-machine-address 0 -m controller --public-address 203.0.113.7
  grigri set-machine-address 1 --private-address=`,
		Args: positional("machine"),
	}
	addresses := addAddressFlags(cmd)
	return inv.onModel(cmd, func(args []string) (modelAction, error) {
		if !addresses.any() {
			return nil, usageErrorf("want --public-address or --private-address")
		}
		return func(ctx context.Context, model modelConn) error {
			return addresses.giveTo(ctx, model, args[0])
		}, machineKind.check(args[0])
	})
}

// addressFlags are the addresses that the operator gives a machine. One that was not typed is nil.
type addressFlags struct{ public, private *string }

func addAddressFlags(cmd *cobra.Command) *addressFlags {
	var f addressFlags
	add := func(name, usage string, value **string) {
		cmd.Flags().Var(&parsedFlag{parse: func(text string) (err error) {
			if text != "" {
				text, err = cloud.ParseAddress(text)
			}
			*value = &text
			return err
		}}, name, usage)
	}
	add("public-address", "The `address` or DNS name by which the outside world reaches the machine", &f.public)
	add("private-address", "The `address` or DNS name by which the model's other machines reach it", &f.private)
	return &f
}

func (f *addressFlags) any() bool { return f.public != nil || f.private != nil }

func (f *addressFlags) given() cloud.GivenAddresses {
	return cloud.GivenAddresses{Public: *cmp.Or(f.public, new("")), Private: *cmp.Or(f.private, new(""))}
}

func (f *addressFlags) giveTo(ctx context.Context, model modelConn, id string) error {
	if !f.any() {
		return nil
	}
	return model.SetMachineAddresses(ctx, params.MachineAddresses{Machine: id, Public: f.public, Private: f.private})
}

// learnAddresses saves the addresses that a controller gave at login. The one
// that answered goes first, and stays even if it is a tunnel that the controller knows nothing of.
func (inv *invocation) learnAddresses(ctx context.Context, controller clientstore.Controller, conn *api.Conn) {
	addresses := []string{conn.Addr()}
	for _, server := range slices.Concat(conn.LoginResult().Servers...) {
		if address := net.JoinHostPort(server.Value, strconv.Itoa(server.Port)); !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	if !controller.IsGrigri || slices.Equal(addresses, controller.APIAddresses) {
		return
	}
	if err := inv.updateFiles(ctx, func(files *clientstore.Files) error {
		files.SetAPIAddresses(controller.UUID, addresses)
		return nil
	}); err != nil {
		inv.debugf("cannot save the controller's addresses: %v", err)
	}
}
