package state

import (
	"context"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/store"
)

// StoreFigures measures this controller's member of the store. It needs no quorum.
func (st *State) StoreFigures() store.Figures { return st.store.Figures() }

// SetCACert records the copy of the CA's certificate that new machines are given.
func (st *State) SetCACert(ctx context.Context, caPEM string) error {
	err := st.update(ctx, func(t txn) error {
		controller, err := t.Controller()
		if err != nil {
			return err
		}
		controller.CACert = caPEM
		t.tx.Put(controllerKey, controller)
		return nil
	})
	return errors.Annotate(err, "cannot record the CA's certificate")
}
