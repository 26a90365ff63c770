package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
)

// cloudInitFlags are the flags of "add-machine --cloud-init".
type cloudInitFlags struct {
	cmd     *cobra.Command
	on      bool
	request params.ReserveMachine
}

func addCloudInitFlags(cmd *cobra.Command) *cloudInitFlags {
	f, flags := &cloudInitFlags{cmd: cmd}, cmd.Flags()
	flags.BoolVar(&f.on, "cloud-init", false, "Start no instance, and print the user-data with which one host can join")
	flags.StringVar(&f.request.Name, "name", "", "With --cloud-init, a `key` under which to get the same machine and user-data again")
	flags.BoolVar(&f.request.Reissue, "reissue", false, "With --cloud-init and a --name or a machine's id, replace its user-data")
	flags.DurationVar(&f.request.Lifetime, "expires", 24*time.Hour, "With --cloud-init, the `time` within which a host must join")
	return f
}

// wanted reports whether any of the flags was given.
func (f *cloudInitFlags) wanted() bool {
	given := f.cmd.Flags().Changed
	return f.on || given("name") || given("reissue") || given("expires")
}

// action prints user-data, and nothing else, on standard output.
func (f *cloudInitFlags) action(inv *invocation, args []string, count int, addresses *addressFlags) (modelAction, error) {
	request := f.request
	if len(args) > 0 {
		request.Machine = args[0]
	}
	switch {
	case !f.on:
		return nil, usageErrorf("cannot use --name, --reissue or --expires without --cloud-init")
	case count > 1:
		return nil, usageErrorf("cannot use -n with --cloud-init: each host needs user-data of its own")
	case request.Name == "" && f.cmd.Flags().Changed("name"):
		return nil, usageErrorf("--name cannot be empty")
	case request.Lifetime <= 0:
		return nil, usageErrorf("--expires needs a time such as 2h, not %v", request.Lifetime)
	case len(args) > 0 && !request.Reissue:
		return nil, usageErrorf("cannot use a placement directive with --cloud-init")
	case request.Reissue && (request.Name == "") == (len(args) == 0):
		return nil, usageErrorf("--reissue needs either --name or a machine's id")
	}
	if err := machineKind.check(args...); err != nil {
		return nil, err
	}
	return func(ctx context.Context, model modelConn) error {
		reserved, err := model.ReserveMachine(ctx, request)
		if err != nil {
			return err
		}
		if reserved.New {
			inv.infof("created machine %s", reserved.Machine)
		}
		if err := addresses.giveTo(ctx, model, reserved.Machine); err != nil {
			return err
		}
		if reserved.Joined {
			inv.infof("Machine %s already has a host, which used this user-data. For a rebuilt host, pass --reissue.", reserved.Machine)
		} else {
			inv.infof("One host can join as machine %s with this user-data, until %s.", reserved.Machine, reserved.Expires.UTC().Format(time.RFC3339))
		}
		return inv.printExact(reserved.UserData)
	}, nil
}
