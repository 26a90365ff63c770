package state

import (
	"context"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/constraints"
)

// SetConstraints replaces the constraints that the model's new machines fall back on.
func (m *ModelState) SetConstraints(ctx context.Context, cons constraints.Value) error {
	err := m.update(ctx, func(t modelTxn) error {
		if err := cons.Validate(); err != nil {
			return err
		}
		model := t.Model()
		model.Constraints = cons
		t.tx.Put(modelKey(model.UUID), model)
		return nil
	})
	return errors.Annotate(err, "cannot set the model's constraints")
}

// SetApplicationConstraints replaces the constraints on the machines of an application's new units.
func (m *ModelState) SetApplicationConstraints(ctx context.Context, name string, cons constraints.Value) error {
	err := m.editAliveApplication(ctx, name, func(t modelTxn, application *Application) error {
		if application.Subordinate {
			return refuse(errors.NotValid, "it is a subordinate, and runs on the machines of its principals")
		}
		application.Constraints = cons
		if err := cons.Validate(); err != nil {
			return err
		}
		return checkRunsOn("deploy", *application, lookup[Charm](t.r, t.keys.charm(application.CharmURL)), t.newPlatforms(*application)...)
	})
	return errors.Annotatef(err, "cannot set the constraints of %q", name)
}
