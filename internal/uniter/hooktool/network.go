package hooktool

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/network"
)

func networkTools() []tool {
	const portRange = "<port>[/<protocol>] | <from>-<to>[/<protocol>] | icmp"
	return []tool{
		{"close-port", portRange, "Close a port or range when the hook succeeds.", changePort("close-port", true)},
		{"network-get", "<binding-name>", "Print the unit's addresses for an endpoint or an extra binding.", networkGet},
		{"open-port", portRange, "Open a port or range when the hook succeeds.", changePort("open-port", false)},
		{"opened-ports", "", "List the ports and ranges that the unit has open.", openedPorts},
	}
}

func changePort(name string, closing bool) func(*invocation) body {
	return func(in *invocation) body {
		in.ignoreFormat(name)
		endpoints := in.flags.text("", "Only for these endpoints, separated by commas", "endpoints")
		return func(ctx context.Context, args []string) error {
			if len(args) == 0 {
				return usagef("no port or range specified")
			}
			ports, err := network.ParsePortRange(args[0])
			if err = cmp.Or(errors.WithType(err, errUsage), atMost(1, args)); err != nil {
				return err
			}
			return in.hook.ChangePorts(ctx, network.PortChange{
				Range:     ports,
				Endpoints: strings.FieldsFunc(*endpoints, func(r rune) bool { return r == ',' || r == ' ' }),
				Close:     closing,
			})
		}
	}
}

func openedPorts(in *invocation) body {
	out := in.output()
	withEndpoints := in.flags.boolean("Name the endpoints that each is open for", "endpoints")
	return func(ctx context.Context, args []string) error {
		if err := atMost(0, args); err != nil {
			return err
		}
		open, err := in.hook.OpenPorts(ctx)
		if err != nil {
			return err
		}
		lines := []string{}
		for _, ports := range open.Ranges() {
			text := ports.String()
			if *withEndpoints {
				text += " (" + cmp.Or(strings.Join(open[ports], ", "), "*") + ")"
			}
			lines = append(lines, text)
		}
		return out.print(lines)
	}
}

func networkGet(in *invocation) body {
	out := in.output()
	// The relation is only checked: a binding has the same addresses in all of its relations.
	in.relationFlag()
	bind := in.flags.boolean("Print the address to listen on", "bind-address")
	ingress := in.flags.boolean("Print the address that other units should dial", "ingress-address")
	egress := in.flags.boolean("Print the subnets that the unit's traffic comes from", "egress-subnets")
	primary := in.flags.boolean("Deprecated: the same as --bind-address", "primary-address")
	return func(ctx context.Context, args []string) error {
		if optional(args, 0) == "" {
			return usagef("no binding name specified")
		}
		if err := atMost(1, args); err != nil {
			return err
		}
		if *primary && (*bind || *ingress || *egress) {
			return usagef("--primary-address must be the only flag specified")
		}
		info, err := in.hook.NetworkInfo(ctx, args[0])
		if err != nil {
			return err
		}
		selected := map[string]any{}
		if *bind || *primary {
			if len(info.Bind) == 0 {
				return errors.Errorf("no addresses attached to space for binding %q", args[0])
			}
			selected["bind-address"] = info.Bind[0].Value
		}
		if *ingress {
			selected["ingress-address"] = optional(info.Ingress, 0)
		}
		if *egress {
			selected["egress-subnets"] = append([]string{}, info.Egress...)
		}
		switch len(selected) {
		case 0:
			return out.print(describeNetwork(info))
		case 1:
			return out.print(slices.Collect(maps.Values(selected))[0])
		}
		return out.print(selected)
	}
}

// networkOutput is what network-get prints. The keys that only YAML has are old
// spellings, which charmhelpers reads.
type networkOutput struct {
	Interfaces []interfaceOutput `json:"bind-addresses,omitempty" yaml:"bind-addresses,omitempty"`
	Egress     []string          `json:"egress-subnets,omitempty" yaml:"egress-subnets,omitempty"`
	Ingress    []string          `json:"ingress-addresses,omitempty" yaml:"ingress-addresses,omitempty"`
}

type interfaceOutput struct {
	MAC       string          `json:"mac-address" yaml:"mac-address"`
	Name      string          `json:"interface-name" yaml:"interface-name"`
	Addresses []addressOutput `json:"addresses" yaml:"addresses"`
	OldMAC    string          `json:"-" yaml:"macaddress"`
	OldName   string          `json:"-" yaml:"interfacename"`
}

type addressOutput struct {
	Hostname string `json:"hostname" yaml:"hostname"`
	Value    string `json:"value" yaml:"value"`
	CIDR     string `json:"cidr" yaml:"cidr"`
	OldValue string `json:"-" yaml:"address"`
}

func describeNetwork(info agentapi.NetworkInfo) networkOutput {
	var interfaces []interfaceOutput
	for _, a := range info.Bind {
		i := slices.IndexFunc(interfaces, func(known interfaceOutput) bool { return known.Name == a.Interface })
		if i < 0 {
			i = len(interfaces)
			interfaces = append(interfaces, interfaceOutput{MAC: a.MAC, Name: a.Interface, OldMAC: a.MAC, OldName: a.Interface})
		}
		interfaces[i].Addresses = append(interfaces[i].Addresses, addressOutput{Value: a.Value, CIDR: a.CIDR, OldValue: a.Value})
	}
	return networkOutput{Interfaces: interfaces, Egress: info.Egress, Ingress: info.Ingress}
}
