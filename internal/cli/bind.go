package cli

import (
	"context"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/network"
	"github.com/grigri-dev/grigri/names"
)

func bindCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bind APPLICATION [SPACE] [ENDPOINT=SPACE...]",
		Short: "Choose the spaces in which an application's endpoints have their addresses",
		Long: `Choose the spaces in which an application's endpoints have their addresses.

A space alone is the default, for each endpoint that has none of its own.
"ENDPOINT=" returns an endpoint to the default.`,
		Example: `  grigri bind db internal
  grigri bind web website=dmz`,
		Args: positional("application", "binding+"),
	}
	force := cmd.Flags().Bool("force", false, "Accept a space in which one of the machines has no address")
	return inv.onModel(cmd, func(args []string) (modelAction, error) {
		bindings := map[string]string{}
		if err := addBindings(bindings, strings.Join(args[1:], " ")); err != nil {
			return nil, usageErrorf("cannot bind %s: %v", args[0], err)
		}
		return func(ctx context.Context, model modelConn) error {
			return model.MergeBindings(ctx, params.ApplicationMergeBindings{
				ApplicationTag: applicationKind.tag(args[0]).String(), Bindings: bindings, Force: *force,
			})
		}, applicationKind.check(args[0])
	})
}

// bindFlag may be repeated.
func bindFlag(cmd *cobra.Command) map[string]string {
	bindings := map[string]string{}
	cmd.Flags().Var(&parsedFlag{parse: func(text string) error { return addBindings(bindings, text) }},
		"bind", "The `spaces` of the endpoints, as in \"DEFAULT-SPACE ENDPOINT=SPACE\"")
	return bindings
}

func addBindings(bindings map[string]string, text string) error {
	for word := range strings.FieldsSeq(text) {
		endpoint, space, named := strings.Cut(word, "=")
		if !named {
			endpoint, space = network.AllEndpoints, word
		}
		if space != "" && !names.IsValidSpace(space) {
			return errors.Errorf("want SPACE or ENDPOINT=SPACE, with spaces between them; got %q", word)
		}
		if earlier, repeated := bindings[endpoint]; repeated && earlier != space {
			return errors.Errorf("%q contradicts an earlier binding, to %q", word, earlier)
		}
		bindings[endpoint] = space
	}
	return nil
}
