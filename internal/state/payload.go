package state

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
)

const (
	maxPayloads = 64
	// maxPayloadSize counts the bytes of the id and the labels.
	maxPayloadSize = 1024
)

func (k modelKeys) payloads(unit string) string { return k.root() + "payloads/" + unit }

// Payloads returns those that a unit has registered, by class and id.
func (v ModelView) Payloads(unit string) []agentapi.Payload {
	return lookup[[]agentapi.Payload](v.r, v.keys.payloads(unit))
}

// editPayload gives edit the unit's payload with the class and id of which, or
// nil, and stores what it returns.
func (m *ModelState) editPayload(
	ctx context.Context, unit string, which agentapi.Payload, edit func(modelTxn, *agentapi.Payload) (*agentapi.Payload, error),
) error {
	return m.asUnit(ctx, unit, func(t modelTxn, _ Unit) error {
		all := slices.Clone(t.Payloads(unit))
		i, found := slices.BinarySearchFunc(all, which, func(a, b agentapi.Payload) int {
			return cmp.Or(strings.Compare(a.Class, b.Class), strings.Compare(a.ID, b.ID))
		})
		var current *agentapi.Payload
		if found {
			current = new(all[i])
			all = slices.Delete(all, i, i+1)
		}
		next, err := edit(t, current)
		if err != nil {
			return err
		}
		if next != nil {
			all = slices.Insert(all, i, *next)
		}
		switch {
		case len(all) > maxPayloads:
			return refuse(errors.QuotaLimitExceeded, "a unit may have at most %d payloads", maxPayloads)
		case len(all) > 0:
			t.tx.Put(t.keys.payloads(unit), all)
		default:
			t.tx.Delete(t.keys.payloads(unit))
		}
		return nil
	})
}

// RegisterPayload records a running payload of a class that the unit's charm declares.
func (m *ModelState) RegisterPayload(ctx context.Context, unit string, payload agentapi.Payload) error {
	payload.Status = "running"
	err := m.editPayload(ctx, unit, payload, func(t modelTxn, _ *agentapi.Payload) (*agentapi.Payload, error) {
		switch wanted, declared := lookup[Charm](t.r, t.keys.charm(t.charmOf(unit))).Meta.Payloads[payload.Class]; {
		case !declared:
			return nil, refuse(errors.NotFound, "payload %.64q not found in metadata.yaml", payload.Class)
		case payload.Type != wanted:
			return nil, refuse(errors.NotValid, "incorrect type %.64q for payload %q, expected %q", payload.Type, payload.Class, wanted)
		case payload.ID == "":
			return nil, refuse(errors.NotValid, "its id is empty")
		case len(payload.ID)+len(strings.Join(payload.Labels, " ")) > maxPayloadSize:
			return nil, refuse(errors.QuotaLimitExceeded, "its id and labels are over the limit of %d bytes", maxPayloadSize)
		}
		return &payload, nil
	})
	return errors.Annotate(err, "cannot register the payload")
}

// SetPayloadStatus gives a registered payload the status of the one passed.
func (m *ModelState) SetPayloadStatus(ctx context.Context, unit string, payload agentapi.Payload) error {
	err := m.editPayload(ctx, unit, payload, func(_ modelTxn, current *agentapi.Payload) (*agentapi.Payload, error) {
		switch {
		case !slices.Contains(agentapi.PayloadStatuses(), payload.Status):
			return nil, refuse(errors.NotValid, "invalid status %.64q, expected one of %v", payload.Status, agentapi.PayloadStatuses())
		case current == nil:
			return nil, refuse(errors.NotFound, "payload %.64q with id %.64q not found", payload.Class, payload.ID)
		}
		current.Status = payload.Status
		return current, nil
	})
	return errors.Annotate(err, "cannot set the payload's status")
}

// UnregisterPayload forgets a payload, if the unit has it.
func (m *ModelState) UnregisterPayload(ctx context.Context, unit string, payload agentapi.Payload) error {
	err := m.editPayload(ctx, unit, payload, func(modelTxn, *agentapi.Payload) (*agentapi.Payload, error) { return nil, nil })
	return errors.Annotate(err, "cannot unregister the payload")
}
