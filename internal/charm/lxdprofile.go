package charm

import (
	"maps"
	"slices"
	"strings"

	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/yamlin"
)

func (p *parser) lxdProfile(root yamlin.Node) cloud.Profile {
	texts := func(n yamlin.Node) map[string]string {
		return parseMap(p, n, func(_ string, value yamlin.Node) string { return p.text(value) })
	}
	return cloud.Profile{
		Config: texts(root.Get("config")),
		Devices: parseMap(p, root.Get("devices"), func(_ string, device yamlin.Node) map[string]string {
			p.required(device, "type")
			return texts(device)
		}),
	}
}

// CheckLXDProfile refuses an lxd-profile.yaml that goes beyond what Juju allows.
func (c *Charm) CheckLXDProfile() error {
	const wayOut = "\nPass --force to apply it regardless."
	for _, key := range slices.Sorted(maps.Keys(c.LXDProfile.Config)) {
		if group, _, _ := strings.Cut(key, "."); slices.Contains([]string{"boot", "limits", "migration"}, group) {
			return invalidf("invalid lxd-profile.yaml: it sets %q, and a charm may not set boot, limits or migration keys"+wayOut, key)
		}
	}
	allowed := []string{"unix-char", "unix-block", "gpu", "usb"}
	for _, name := range slices.Sorted(maps.Keys(c.LXDProfile.Devices)) {
		if kind := c.LXDProfile.Devices[name]["type"]; !slices.Contains(allowed, kind) {
			return invalidf("invalid lxd-profile.yaml: device %q has the type %q, and a charm may add only %s"+wayOut, name, kind, strings.Join(allowed, ", "))
		}
	}
	return nil
}
