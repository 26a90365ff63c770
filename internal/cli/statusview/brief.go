package statusview

import (
	"cmp"
	"fmt"
	"net"
	"strings"

	"github.com/grigri-dev/grigri/internal/cli/terminal"
	"github.com/grigri-dev/grigri/internal/status"
)

// Lines returns a line for each unit, with subordinates under their principals.
func (s Status) Lines() string {
	var out strings.Builder
	s.eachUnit(func(name string, u unit, depth int) {
		line := fmt.Sprintf("- %s: %s (agent:%s, workload:%s) %s",
			name, u.PublicAddress, u.Agent.Current, u.Workload.Current, strings.Join(u.OpenPorts, ", "))
		out.WriteString(strings.Repeat("  ", depth) + terminal.Line(strings.TrimSpace(line)) + "\n")
	})
	return out.String()
}

// Summary returns the subnets and ports in use, and counts of machines and units by status.
func (s Status) Summary() string {
	machines, units, ports := map[string]int{}, map[string]int{}, map[string]bool{}
	subnets := map[string]string{}
	noteAddress := func(address string) {
		if network, text := subnetOf(address); network != "" {
			subnets[network] = cmp.Or(subnets[network], text)
		}
	}
	eachMachine(s.Machines, func(_ string, m machine) {
		machines[cmp.Or(m.Agent.Current, string(status.Pending))]++
		noteAddress(m.DNSName)
	})
	s.eachUnit(func(_ string, u unit, _ int) {
		units[u.Workload.Current]++
		noteAddress(u.PublicAddress)
		for _, port := range u.OpenPorts {
			ports[port] = true
		}
	})

	var out strings.Builder
	row := func(label, value string) {
		fmt.Fprintln(&out, strings.TrimRight(fmt.Sprintf("%19s  %s", terminal.Line(label), terminal.Line(value)), " "))
	}
	tally := func(heading string, counts map[string]int) {
		total := 0
		for _, n := range counts {
			total += n
		}
		row(heading, fmt.Sprintf("(%d)", total))
		for _, name := range terminal.SortedKeys(counts) {
			row(name+":", fmt.Sprint(counts[name]))
		}
		row("", "")
	}
	var networks []string
	for _, network := range terminal.SortedKeys(subnets) {
		networks = append(networks, subnets[network])
	}
	row("Running on subnets:", strings.Join(networks, ", "))
	row("Utilizing ports:", strings.Join(terminal.SortedKeys(ports), ", "))
	tally("# Machines:", machines)
	tally("# Units:", units)
	row("# Applications:", fmt.Sprintf("(%d)", len(s.Applications)))
	ready, total := s.scales()
	for _, name := range terminal.SortedKeys(s.Applications) {
		scale := fmt.Sprintf("%d/%d", ready[name], total[name])
		if s.Applications[name].Exposed {
			scale += "  exposed"
		}
		row(name, scale)
	}
	return out.String()
}

// subnetOf guesses an address's network from its class, as Juju's summary does.
// It returns the network, and the address with its prefix length.
func subnetOf(address string) (network, text string) {
	ip := net.ParseIP(address)
	if ip == nil {
		return "", ""
	}
	mask := ip.DefaultMask()
	if mask == nil {
		mask = net.CIDRMask(64, 128)
	}
	return ip.Mask(mask).String(), (&net.IPNet{IP: ip, Mask: mask}).String()
}
