package cli

import (
	"context"

	"github.com/spf13/cobra"
)

func dismissStraysCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dismiss-strays",
		Short: "Stop reporting the machines and units that a restore or a recovery forgot",
		Long: `Stop reporting the machines and units that a restore or a recovery forgot.

It covers those that "grigri why" lists now. They are still left as they are.`,
		Example: `  grigri dismiss-strays -m prod`,
		Args:    positional(),
	}
	return inv.onModel(cmd, func([]string) (modelAction, error) {
		return func(ctx context.Context, model modelConn) error {
			dismissed, err := ask[int](ctx, model.Conn, controllerFacade{"Strays", 1}, "Dismiss", nil)
			if err == nil {
				inv.infof("Strays dismissed: %d", dismissed)
			}
			return err
		}, nil
	})
}
