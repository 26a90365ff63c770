package cli

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/cli/terminal"
	"github.com/grigri-dev/grigri/names"
)

var spaceKind = entityKind{"space", "dmz", names.IsValidSpace, func(id string) names.Tag { return names.NewSpaceTag(id) }}

type spaceView struct {
	ID      string                `json:"id"`
	Name    string                `json:"name"`
	Subnets map[string]subnetView `json:"subnets"`
}

type subnetView struct {
	Type              string   `json:"type"`
	ProviderID        string   `json:"provider-id,omitempty"`
	ProviderNetworkID string   `json:"provider-network-id,omitempty"`
	Status            string   `json:"status"`
	Space             string   `json:"space,omitempty"`
	Zones             []string `json:"zones"`
}

// describeSubnet leaves the space out if it is given none.
func describeSubnet(subnet params.Subnet, space string) subnetView {
	view := subnetView{
		Type: "ipv4", ProviderID: subnet.ProviderID, ProviderNetworkID: subnet.ProviderNetworkID,
		Status: "in-use", Space: space, Zones: subnet.Zones,
	}
	if cidr, _ := netip.ParsePrefix(subnet.CIDR); cidr.Addr().Is6() {
		view.Type = "ipv6"
	}
	return view
}

func spacesCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "spaces",
		Short:   "List a model's spaces with their subnets",
		Example: "  grigri spaces --short",
		Args:    positional(),
	}
	out := inv.addOutput(cmd, formatTabular, formatJSON, formatYAML)
	short := cmd.Flags().Bool("short", false, "List only the names")
	return inv.onModel(cmd, func([]string) (modelAction, error) {
		return func(ctx context.Context, model modelConn) error {
			spaces, err := model.Spaces(ctx)
			switch {
			case err != nil:
				return err
			case *short:
				return writeSpaceNames(out, spaces)
			}
			return writeSpaces(out, spaces)
		}, nil
	})
}

func writeSpaceNames(out output, spaces []params.Space) error {
	var list []string
	table := terminal.Table{Header: []string{"Space"}}
	for _, space := range spaces {
		list = append(list, space.Name)
		table.Add(space.Name)
	}
	return out.write(map[string][]string{"spaces": list}, table.String)
}

func writeSpaces(out output, spaces []params.Space) error {
	var views []spaceView
	table := terminal.Table{Header: []string{"Name", "Space ID", "Subnets"}}
	for _, space := range spaces {
		view := spaceView{ID: space.ID, Name: space.Name, Subnets: map[string]subnetView{}}
		name, id := space.Name, space.ID
		for _, subnet := range space.Subnets {
			view.Subnets[subnet.CIDR] = describeSubnet(subnet, "")
			table.Add(name, id, subnet.CIDR)
			name, id = "", ""
		}
		if len(space.Subnets) == 0 {
			table.Add(name, id)
		}
		views = append(views, view)
	}
	return out.write(map[string][]spaceView{"spaces": views}, table.String)
}

func subnetsCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "subnets",
		Short:   "List a model's subnets",
		Example: "  grigri subnets --space internal",
		Args:    positional(),
	}
	out := inv.addOutput(cmd, formatYAML, formatJSON)
	inSpace := cmd.Flags().String("space", "", "List only those in this `space`")
	inZone := cmd.Flags().String("zone", "", "List only those in this `zone`")
	return inv.onModel(cmd, func([]string) (modelAction, error) {
		return func(ctx context.Context, model modelConn) error {
			spaces, err := model.Spaces(ctx)
			if err != nil {
				return err
			}
			if spaces = slices.DeleteFunc(spaces, func(s params.Space) bool { return *inSpace != "" && s.Name != *inSpace }); len(spaces) == 0 {
				return errors.NotFoundf("space %q", *inSpace)
			}
			views := map[string]subnetView{}
			for _, space := range spaces {
				for _, subnet := range space.Subnets {
					if *inZone == "" || slices.Contains(subnet.Zones, *inZone) {
						views[subnet.CIDR] = describeSubnet(subnet, space.Name)
					}
				}
			}
			return out.write(map[string]map[string]subnetView{"subnets": views}, nil)
		}, nil
	})
}

func addSpaceCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add-space NAME [CIDR...]",
		Short: "Add a space: a named set of subnets",
		Long: `Add a space: a named set of subnets.

A subnet that the cloud reported leaves the space alpha. Any other is added to
the model. Neither changes any machine's interfaces.`,
		Example: "  grigri add-space internal 10.0.1.0/24",
		Args:    positional("space", "cidr*"),
	}
	return inv.onModel(cmd, func(args []string) (modelAction, error) {
		name, cidrs := args[0], args[1:]
		return func(ctx context.Context, model modelConn) error {
			if err := model.AddSpace(ctx, params.CreateSpaceParams{SpaceTag: spaceKind.tag(name).String(), CIDRs: cidrs}); err != nil {
				return err
			}
			if len(cidrs) == 0 {
				inv.infof("added space %q with no subnets", name)
			} else {
				inv.infof("added space %q with subnets %s", name, strings.Join(cidrs, ", "))
			}
			return nil
		}, cmp.Or(spaceKind.check(name), checkCIDRs(cidrs))
	})
}

func removeSpaceCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "remove-space NAME",
		Short:   "Remove a space that no application uses",
		Example: "  grigri remove-space internal",
		Args:    positional("space"),
	}
	refuseFlags(cmd, "bind and expose the space's applications elsewhere first", "force")
	return inv.onModel(cmd, func(args []string) (modelAction, error) {
		return func(ctx context.Context, model modelConn) error {
			if err := model.RemoveSpace(ctx, params.RemoveSpaceParam{Space: params.Entity{Tag: spaceKind.tag(args[0]).String()}}); err != nil {
				return err
			}
			inv.infof("removed space %q", args[0])
			return nil
		}, spaceKind.check(args...)
	})
}
