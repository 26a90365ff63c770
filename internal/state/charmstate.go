package state

import (
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/store"
)

// charmState is a bulk key: nobody watches it, and it may be large.
func (k modelKeys) charmState(unit string) string { return k.root() + "charm-state/" + unit }

// CharmState returns what a unit's charm has stored.
func (v ModelView) CharmState(name string) (agentapi.CharmState, error) {
	_, err := v.Unit(name)
	stored, _ := store.GetBulk[agentapi.CharmState](v.r, v.keys.charmState(name))
	return stored, err
}

func (t modelTxn) changeCharmState(unit string, changes agentapi.StateChanges) error {
	if len(changes) == 0 {
		return nil
	}
	stored, err := t.CharmState(unit)
	if err != nil {
		return err
	}
	if stored = stored.With(changes); len(stored) == 0 {
		t.tx.DeleteBulk(t.keys.charmState(unit))
	} else {
		t.tx.PutBulk(t.keys.charmState(unit), stored)
	}
	if err := stored.CheckSize(); err != nil {
		return err
	}
	return t.chargeUnitState(unit, stored.Size())
}

// CloudSpec describes the cloud to a unit of a trusted application.
func (v ModelView) CloudSpec(unit string) (agentapi.CloudSpec, error) {
	application, err := v.Application(applicationOf(unit))
	if err != nil {
		return agentapi.CloudSpec{}, err
	}
	if !application.Trust {
		return agentapi.CloudSpec{}, refuse(errors.Unauthorized, "permission denied")
	}
	own, credential := v.Cloud(), v.cloudCredential()
	return agentapi.CloudSpec{
		Type: own.Type, Name: own.Name, Region: own.Region, Endpoint: own.Endpoint, IsControllerCloud: v.Model().Cloud == nil,
		Credential: agentapi.CloudCredential{AuthType: credential.AuthType, Attributes: credential.Attributes},
	}, nil
}
