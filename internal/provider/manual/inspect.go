package manual

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/cloudconfig"
	"github.com/grigri-dev/grigri/core/constraints"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/cloud"
)

// Inspect describes the host, if an agent could be installed there and it has
// the base and hardware that are wanted. It changes nothing.
func (h *Host) Inspect(ctx context.Context, wantBase string, want constraints.Value) (cloud.Instance, error) {
	output, err := h.call(ctx, "inspect")
	if err != nil {
		return cloud.Instance{}, err
	}
	facts := make(map[string]string)
	for line := range strings.Lines(output) {
		if fact, ok := strings.CutPrefix(line, "grigri "); ok {
			name, value, _ := strings.Cut(fact, " ")
			facts[name] = strings.TrimSpace(value)
		}
	}
	arch := map[string]string{"x86_64": "amd64", "aarch64": "arm64"}[facts["machine"]]
	system, _, _ := strings.Cut(facts["base"], "@")
	base, baseErr := charm.ParseBase(facts["base"])
	switch {
	case facts["agent"] != "":
		return cloud.Instance{}, errors.NewAlreadyExists(nil, fmt.Sprintf("it already has a Juju or Grigri agent: %s\n"+
			"Remove it from its model. If its controller is gone, run %s there as root.", facts["agent"], cloudconfig.UninstallPath))
	case system != "ubuntu" && system != "debian" || baseErr != nil:
		return cloud.Instance{}, unsuitable("it runs %q, and agents need a release of Ubuntu or Debian", cmp.Or(strings.Trim(facts["base"], "@"), facts["system"]))
	case arch == "":
		return cloud.Instance{}, unsuitable("its architecture is %q, and there are agents only for amd64 and arm64", facts["machine"])
	case facts["systemd"] == "":
		return cloud.Instance{}, unsuitable("it does not run systemd")
	case wantBase != "" && wantBase != base.String():
		return cloud.Instance{}, unsuitable("it runs %s, and %s was asked for", base, wantBase)
	}

	instance := cloud.Instance{
		ID:        "manual:" + h.target.Host,
		Base:      base.String(),
		Hardware:  "arch=" + arch,
		Addresses: addresses(h.client.HostName, append([]string{h.client.HostAddress}, strings.Fields(facts["addresses"])...)),
	}
	if cores, err := strconv.ParseUint(facts["cores"], 10, 32); err == nil {
		instance.Hardware += fmt.Sprintf(" cores=%d", cores)
	}
	if kibibytes, err := strconv.ParseUint(facts["memory"], 10, 64); err == nil {
		instance.Hardware += fmt.Sprintf(" mem=%dM", kibibytes>>10)
	}
	if shortfall := instance.Shortfall(want); shortfall != "" {
		return cloud.Instance{}, unsuitable("it %s", shortfall)
	}
	return instance, nil
}

// addresses returns the first of a host's own addresses that other hosts could
// use, and then the one by which the operator reached it. If that is another,
// it is a DNS name or the outside of a NAT, and so public.
func addresses(reachedAt string, own []string) []cloud.Address {
	var found []cloud.Address
	for _, text := range own {
		if ip, err := netip.ParseAddr(text); err == nil && ip.IsGlobalUnicast() {
			found = []cloud.Address{{Value: ip.Unmap().String(), Scope: cloud.ScopePublic}}
			if ip.IsPrivate() {
				found[0].Scope = cloud.ScopePrivate
			}
			break
		}
	}
	value, err := cloud.ParseAddress(reachedAt)
	ip, _ := netip.ParseAddr(value)
	// A tunnel's near end means nothing to other hosts, so it serves only if nothing else does.
	isTunnel := ip.IsLoopback() || value == "localhost"
	if err != nil || len(found) > 0 && (isTunnel || value == found[0].Value) {
		return found
	}
	return append([]cloud.Address{{Value: value, Scope: cloud.ScopePublic}}, found...)
}

func unsuitable(format string, args ...any) error {
	return errors.NewNotSupported(nil, fmt.Sprintf(format, args...))
}
