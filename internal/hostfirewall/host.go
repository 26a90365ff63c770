// Package hostfirewall filters what reaches a machine, in the nftables table
// "inet grigri".
//
// It touches no other table, and does not speak to the kernel at all until it is
// given a firewall that is enabled. Each change is atomic. Whatever the rules,
// SSH stays open, and so does everything that the machine itself began.
package hostfirewall

import (
	"encoding/json"
	"os"
	"reflect"
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/atomicfile"
	"github.com/grigri-dev/grigri/internal/network"
)

// Host is a machine's firewall. It is not safe for concurrent use.
type Host struct {
	// saved is the path of the rules. It exists whenever the table may.
	saved, root string
	table       table
	// applied and bridges are what the table was last given.
	applied network.Firewall
	bridges []string
}

// New returns the firewall whose rules are kept in the file saved. The
// configuration of sshd and LXD is read from under root.
func New(saved, root string) *Host { return &Host{saved: saved, root: root} }

// Apply saves the rules and puts them in force. It can be repeated cheaply, to
// mend a table that something else has flushed.
func (h *Host) Apply(rules network.Firewall) error {
	if !rules.Enabled {
		return errors.Annotate(h.remove(), "cannot remove the firewall")
	}
	return errors.Annotate(h.enforce(rules), "cannot apply the firewall")
}

// Restore is Apply with the saved rules, if there are any.
func (h *Host) Restore() error {
	data, err := os.ReadFile(h.saved)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	var rules network.Firewall
	if err == nil {
		err = json.Unmarshal(data, &rules)
	}
	if err != nil {
		return errors.Annotatef(err, "cannot read the firewall's rules from %s", h.saved)
	}
	return h.Apply(rules)
}

func (h *Host) enforce(rules network.Firewall) error {
	full := rules
	for _, port := range sshPorts(h.root) {
		full.Ingress = full.Ingress.With(network.PortRange{Protocol: network.TCP, From: port, To: port}, network.Everywhere()...)
	}
	bridges := lxdNetworks(h.root)
	if reflect.DeepEqual(full, h.applied) && slices.Equal(bridges, h.bridges) && h.table.intact() {
		return nil
	}
	data, err := json.Marshal(rules)
	if err != nil {
		return err
	}
	if err := atomicfile.Write(h.saved, data, 0o600); err != nil {
		return err
	}
	if err := h.table.replace(full, bridges); err != nil {
		return err
	}
	h.applied, h.bridges = full, bridges
	return nil
}

func (h *Host) remove() error {
	if _, err := os.Stat(h.saved); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if err := h.table.remove(); err != nil {
		return err
	}
	h.applied = network.Firewall{}
	return os.Remove(h.saved)
}
