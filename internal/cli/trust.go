package cli

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"
)

func trustCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trust APPLICATION",
		Short: "Let an application read the cloud's details with credential-get",
		Example: `  grigri trust integrator
  grigri trust integrator --remove`,
		Args: positional("application name"),
	}
	remove := cmd.Flags().Bool("remove", false, "Take the trust away")
	scope := cmd.Flags().String("scope", "", "The `scope` for Kubernetes; cluster is accepted, and changes nothing here")
	return inv.onModel(cmd, func(args []string) (modelAction, error) {
		if *scope != "" && *scope != "cluster" {
			return nil, usageErrorf("invalid scope %q: want cluster, or none", *scope)
		}
		return func(ctx context.Context, model modelConn) error {
			return setApplicationConfig(ctx, model, args[0], settings{trustOption: new(strconv.FormatBool(!*remove))})
		}, applicationKind.check(args[0])
	})
}
