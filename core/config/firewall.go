package config

import "github.com/juju/errors"

// FirewallModeKey chooses whether a model's machines filter what reaches them.
const FirewallModeKey = "firewall-mode"

// The values of FirewallModeKey.
const (
	FirewallNone     = "none"
	FirewallInstance = "instance"
)

// FirewallMode is FirewallNone or FirewallInstance.
func (m Model) FirewallMode() string { return get[string](m, FirewallModeKey) }

func parseFirewallMode(text string) (any, error) {
	if text != FirewallNone && text != FirewallInstance {
		return nil, errors.Errorf("want %s, for a firewall on each machine, or %s; got %q", FirewallInstance, FirewallNone, text)
	}
	return text, nil
}
