package state

import (
	"context"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/names"
)

// AgentMachine returns the machine that runs an agent which has credentials to reissue.
func (v ModelView) AgentMachine(agent names.Tag) (Machine, error) {
	if err := v.checkAgent(agent); err != nil {
		return Machine{}, err
	}
	id := agent.Id()
	if _, isUnit := agent.(names.UnitTag); isUnit {
		id = lookup[Unit](v.r, v.keys.unit(id)).MachineID
	}
	machine := lookup[Machine](v.r, v.keys.machine(id))
	if !machine.Provisioned() || !store.Has(v.r, v.keys.credentials(agent.String())) {
		return Machine{}, refuse(errors.NotValid, "it has no agent yet\nSee what it waits for with \"grigri why %s\".", agent.Id())
	}
	return machine, nil
}

// AwaitsPassword reports whether an agent has yet to choose a password in place of one that was issued or revoked.
func (v ModelView) AwaitsPassword(agent names.Tag) bool {
	return !lookup[credentials](v.r, v.keys.credentials(agent.String())).Expires.IsZero()
}

// ReissueCredentials shuts out whoever has an agent's credentials. A machine's
// become those given, for one day. A unit has none until its machine's agent sets them.
func (m *ModelState) ReissueCredentials(ctx context.Context, agent names.Tag, secret, nonce string) error {
	// It is a way out of a stuck removal, so a full store must accept it.
	return m.remove(ctx, func(t modelTxn) error {
		if _, err := t.AgentMachine(agent); err != nil {
			return err
		}
		expires := t.now
		if _, isMachine := agent.(names.MachineTag); isMachine {
			if err := t.setCredentials(agent, secret, nonce); err != nil {
				return err
			}
			expires = t.now.Add(DefaultReservation)
		}
		key := t.keys.credentials(agent.String())
		creds := lookup[credentials](t.r, key)
		creds.Expires = expires
		creds.Reissues++
		t.tx.Put(key, creds)
		return nil
	})
}

// Reissued reports whether the credentials with which an agent logged in have since been reissued.
func (v View) Reissued(agent Identity) bool {
	return lookup[credentials](v.r, modelKeys{agent.ModelUUID}.credentials(agent.Tag.String())).Reissues > agent.Reissues
}
