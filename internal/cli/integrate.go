package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
)

func integrateCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "integrate APPLICATION[:ENDPOINT] APPLICATION[:ENDPOINT]",
		Aliases: []string{"relate", "add-relation"},
		Short:   "Relate two applications",
		Long: `Relate two applications.

An endpoint may be left out if only one pair fits.`,
		Example: `  grigri integrate web db
  grigri integrate web:reports db:replica`,
		Args: positional("application", "second application"),
	}
	refuseFlags(cmd, "Grigri does not relate across models", "via")
	return inv.onModel(cmd, func(args []string) (modelAction, error) {
		return func(ctx context.Context, model modelConn) error {
			_, err := model.AddRelation(ctx, params.AddRelation{Endpoints: args})
			return err
		}, checkEndpoints(args)
	})
}

func checkEndpoints(endpoints []string) error {
	for _, endpoint := range endpoints {
		application, _, _ := strings.Cut(endpoint, ":")
		if err := applicationKind.check(application); err != nil {
			return err
		}
	}
	return nil
}
