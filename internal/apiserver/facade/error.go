package facade

import (
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/allwatcher"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/internal/vitals"
)

// codes gives the errors that have a code of their own, ahead of their juju/errors kind.
var codes = []struct {
	err  error
	code string
}{
	{allwatcher.ErrStopped, params.CodeStopped},
	{state.ErrModelNotFound, params.CodeModelNotFound},
	{state.ErrMigrating, params.CodeMigrationInProgress},
	{state.ErrObstructed, params.CodeForbidden},
	{state.ErrDead, params.CodeDead},
	{state.ErrHasUnits, params.CodeMachineHasAssignedUnits},
	{state.ErrHasContainers, params.CodeMachineHasContainers},
	{state.ErrModelNotEmpty, params.CodeModelNotEmpty},
	{state.ErrHasHostedModels, params.CodeHasHostedModels},
	{state.ErrIncompatible, params.CodeIncompatibleBase},
	{state.ErrStorageAttached, params.CodeStorageAttached},
	{state.ErrHasStorage, params.CodeHasPersistentStorage},
	{state.ErrNotLeader, params.CodeNotLeader},
	{state.ErrNotResponsible, params.CodeLeaseNotHeld},
	{store.ErrLeaseNotHeld, params.CodeLeaseNotHeld},
	{store.ErrNoQuorum, params.CodeNoQuorum},
	{state.ErrRestoring, params.CodeTryAgain},
	{store.ErrClosed, params.CodeTryAgain},
	{vitals.ErrDiskFull, params.CodeTryAgain},
}

// WireError returns err as a client is to see it. It is nil if err is.
func WireError(err error) *params.Error {
	if err == nil {
		return nil
	}
	if target, moved := params.RedirectOf(err); moved {
		return target.Redirect()
	}
	for _, known := range codes {
		if errors.Is(err, known.err) {
			return &params.Error{Message: err.Error(), Code: known.code}
		}
	}
	return &params.Error{Message: err.Error(), Code: params.ErrCode(err)}
}
