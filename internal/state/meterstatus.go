package state

import (
	"context"
	"strings"
	"unicode"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/store"
)

const maxMeterInfo = 1024

// meterStatus is by unit or application name.
func (k modelKeys) meterStatus(name string) string { return k.root() + "meter-status/" + name }

// MeterStatus returns a unit's own, or else its application's, or else green.
func (v ModelView) MeterStatus(unit string) (agentapi.MeterStatus, error) {
	for _, name := range []string{unit, applicationOf(unit)} {
		if status, ok := store.Get[agentapi.MeterStatus](v.r, v.keys.meterStatus(name)); ok {
			return status, nil
		}
	}
	return agentapi.MeterStatus{Code: agentapi.MeterGreen}, nil
}

// SetMeterStatus sets that of a unit, or of all the units that an application has or will have.
func (m *ModelState) SetMeterStatus(ctx context.Context, name string, status agentapi.MeterStatus) error {
	err := m.update(ctx, func(t modelTxn) error {
		applicationName, _, isUnit := strings.Cut(name, "/")
		application, err := t.Application(applicationName)
		if err == nil && isUnit {
			_, err = t.Unit(name)
		}
		switch {
		case err != nil:
			return err
		case status.Code != agentapi.MeterGreen && status.Code != agentapi.MeterAmber && status.Code != agentapi.MeterRed:
			return refuse(errors.NotValid, "want GREEN, AMBER or RED, got %.60q", status.Code)
		case len(status.Info) > maxMeterInfo || strings.ContainsFunc(status.Info, unicode.IsControl):
			return refuse(errors.NotValid, "its info must be one line of at most %d bytes", maxMeterInfo)
		case len(lookup[Charm](t.r, t.keys.charm(application.CharmURL)).Metrics) == 0:
			return refuse(errors.NotSupported, "its charm declares no metrics, and so would not be told")
		case !isUnit:
			t.tx.DeletePrefix(t.keys.meterStatus(name + "/"))
		}
		t.tx.Put(t.keys.meterStatus(name), status)
		return nil
	})
	return errors.Annotatef(err, "cannot set the meter status of %s", name)
}
