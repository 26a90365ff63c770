package state

import (
	"context"
	"encoding/json"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/sshkeys"
)

// maxHostFactSize bounds each thing that an agent reports about its host, as JSON.
const maxHostFactSize = 256 << 10

// hostFacts holds what is known of a machine's operating system. It goes with the machine.
func (k modelKeys) hostFacts(machine string) string    { return k.root() + "host/" + machine + ":/" }
func (k modelKeys) reboot(machine string) string       { return k.hostFacts(machine) + "reboot" }
func (k modelKeys) hostKeys(machine string) string     { return k.hostFacts(machine) + "keys" }
func (k modelKeys) blockDevices(machine string) string { return k.hostFacts(machine) + "block-devices" }

func (t modelTxn) putHostFact(machine, key string, fact any) error {
	if _, err := t.Machine(machine); err != nil {
		return err
	}
	if data, err := json.Marshal(fact); err != nil || len(data) > maxHostFactSize {
		return refuse(errors.QuotaLimitExceeded, "the report is larger than the limit of %d KiB", maxHostFactSize>>10)
	}
	t.tx.Put(key, fact)
	return nil
}

// Reboot returns the request that a machine restart, or the zero Reboot.
func (v ModelView) Reboot(machine string) agentapi.Reboot {
	return lookup[agentapi.Reboot](v.r, v.keys.reboot(machine))
}

// RequestReboot asks a unit's machine to end the given boot.
func (m *ModelState) RequestReboot(ctx context.Context, name, boot string) error {
	err := m.asUnit(ctx, name, func(t modelTxn, unit Unit) error { return t.requestReboot(unit, boot) })
	return errors.Annotate(err, "cannot request a reboot")
}

// requestReboot does nothing if boot is empty, or is already to end.
func (t modelTxn) requestReboot(unit Unit, boot string) error {
	if boot == "" || boot == t.Reboot(unit.MachineID).Boot {
		return nil
	}
	return t.putHostFact(unit.MachineID, t.keys.reboot(unit.MachineID), agentapi.Reboot{Boot: boot, Unit: unit.Name})
}

// ClearReboot drops the request to end the given boot, if there still is one.
func (m *ModelState) ClearReboot(ctx context.Context, machine, boot string) error {
	err := m.update(ctx, func(t modelTxn) error {
		if t.Reboot(machine).Boot == boot {
			t.tx.Delete(t.keys.reboot(machine))
		}
		return nil
	})
	return errors.Annotatef(err, "cannot record the reboot of machine %s", machine)
}

// HostKeys returns the public keys of a machine's SSH server, if it has reported any.
func (v ModelView) HostKeys(machine string) []string {
	return lookup[[]string](v.r, v.keys.hostKeys(machine))
}

// SetHostKeys keeps only the keys themselves, so that a machine can put nothing
// else in a client's list of known hosts.
func (m *ModelState) SetHostKeys(ctx context.Context, machine string, reported []string) error {
	err := m.update(ctx, func(t modelTxn) error {
		lines := make([]string, len(reported))
		for i, text := range reported {
			key, err := sshkeys.ParseKey(text)
			if err != nil {
				return err
			}
			lines[i] = sshkeys.Key{Public: key.Public}.String()
		}
		return t.putHostFact(machine, t.keys.hostKeys(machine), lines)
	})
	return errors.Annotatef(err, "cannot set the host keys of machine %s", machine)
}

// BlockDevices returns a machine's block devices, as its agent last saw them.
func (v ModelView) BlockDevices(machine string) []agentapi.BlockDevice {
	return lookup[[]agentapi.BlockDevice](v.r, v.keys.blockDevices(machine))
}

// SetBlockDevices replaces a machine's block devices.
func (m *ModelState) SetBlockDevices(ctx context.Context, machine string, devices []agentapi.BlockDevice) error {
	err := m.update(ctx, func(t modelTxn) error { return t.putHostFact(machine, t.keys.blockDevices(machine), devices) })
	return errors.Annotatef(err, "cannot set the block devices of machine %s", machine)
}
