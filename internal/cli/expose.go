package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/internal/network"
	"github.com/grigri-dev/grigri/internal/provider/local"
)

func exposeCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "expose APPLICATION",
		Short: "Let the outside reach the ports that an application opens",
		Long: `Let the outside reach the ports that an application opens.

Each use replaces the sources of the endpoints that it names, and keeps those of
the rest. It is enforced only where model config has firewall-mode=instance.`,
		Example: `  grigri expose web
  grigri expose web --endpoints admin --to-cidrs 10.0.0.0/24,10.0.1.5/32`,
		Args: positional("application"),
	}
	endpoints := listFlag(cmd, "endpoints", "Expose only the ports of these `endpoints`")
	cidrs := listFlag(cmd, "to-cidrs", "Let in only these `CIDRs`")
	spaces := listFlag(cmd, "to-spaces", "Let in only the subnets of these `spaces`")
	return inv.onModel(cmd, func(args []string) (modelAction, error) {
		if err := cmp.Or(applicationKind.check(args...), checkCIDRs(*cidrs)); err != nil {
			return nil, err
		}
		if len(*endpoints) == 0 {
			*endpoints = []string{network.AllEndpoints}
		}
		request := params.ApplicationExpose{ApplicationName: args[0], ExposedEndpoints: map[string]params.ExposedEndpoint{}}
		for _, endpoint := range *endpoints {
			request.ExposedEndpoints[endpoint] = params.ExposedEndpoint{ExposeToCIDRs: *cidrs, ExposeToSpaces: *spaces}
		}
		return func(ctx context.Context, model modelConn) error {
			if err := model.Expose(ctx, request); err != nil {
				return err
			}
			return inv.warnIfUnenforced(ctx, model)
		}, nil
	})
}

func unexposeCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "unexpose APPLICATION",
		Short: "Close an application's ports to the outside",
		Example: `  grigri unexpose web
  grigri unexpose web --endpoints admin`,
		Args: positional("application"),
	}
	endpoints := listFlag(cmd, "endpoints", "Undo only what was exposed for these `endpoints`")
	return inv.onModel(cmd, func(args []string) (modelAction, error) {
		return func(ctx context.Context, model modelConn) error {
			if err := model.Unexpose(ctx, params.ApplicationUnexpose{ApplicationName: args[0], ExposedEndpoints: *endpoints}); err != nil {
				return err
			}
			return inv.warnIfUnenforced(ctx, model)
		}, applicationKind.check(args...)
	})
}

// listFlag takes items between commas, and may be repeated. It refuses an empty
// one, such as an unset shell variable, which would otherwise mean "all".
func listFlag(cmd *cobra.Command, name, usage string) *[]string {
	var items []string
	cmd.Flags().Var(&parsedFlag{parse: func(text string) error {
		for item := range strings.SplitSeq(text, ",") {
			items = append(items, strings.TrimSpace(item))
		}
		if slices.Contains(items, "") {
			return errors.New("an item of the list is empty")
		}
		return nil
	}}, name, usage)
	return &items
}

func checkCIDRs(cidrs []string) error {
	for _, cidr := range cidrs {
		if _, err := network.ParseCIDR(cidr); err != nil {
			return usageErrorf("%v", err)
		}
	}
	return nil
}

// warnIfUnenforced keeps an operator from trusting a firewall that is not there.
func (inv *invocation) warnIfUnenforced(ctx context.Context, model modelConn) error {
	settings, err := model.ModelConfig(ctx)
	switch {
	case err != nil:
		return errors.Annotate(err, "cannot tell whether a firewall enforces the change")
	case settings["type"].Value == local.Type:
		inv.warnf("this enforces nothing: the local cloud has no firewall, and only this host can reach its machines' addresses")
	case settings[config.FirewallModeKey].Value == config.FirewallNone:
		inv.warnf("this enforces nothing: firewall-mode is none, so every port is as reachable as its machine\n" +
			`Turn the firewall on with "grigri model-config firewall-mode=instance".`)
	}
	return nil
}
