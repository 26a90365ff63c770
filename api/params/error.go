package params

import "github.com/juju/errors"

// Error is a failure as the controller reports it.
//
// It matches the juju/errors kind that its code stands for, so that
// errors.Is(err, errors.NotFound) holds on both sides of a connection.
type Error struct {
	Message string         `json:"message"`
	Code    string         `json:"code"`
	Info    map[string]any `json:"info,omitempty"`
}

// Error codes that Juju's clients know.
const (
	CodeNotFound                = "not found"
	CodeUserNotFound            = "user not found"
	CodeModelNotFound           = "model not found"
	CodeUnauthorized            = "unauthorized access"
	CodeNoCreds                 = "no credentials provided"
	CodeAlreadyExists           = "already exists"
	CodeNotImplemented          = "not implemented"
	CodeNotSupported            = "not supported"
	CodeNotValid                = "not valid"
	CodeBadRequest              = "bad request"
	CodeForbidden               = "forbidden"
	CodeMethodNotAllowed        = "method not allowed"
	CodeTryAgain                = "try again"
	CodeNotYetAvailable         = "not yet available; try again later"
	CodeDead                    = "dead"
	CodeNotAssigned             = "not assigned"
	CodeNotProvisioned          = "not provisioned"
	CodeIncompatibleBase        = "incompatible base"
	CodeMachineHasContainers    = "machine is hosting containers"
	CodeMachineHasAssignedUnits = "machine has assigned units"
	CodeModelNotEmpty           = "model not empty"
	CodeHasHostedModels         = "controller has hosted models"
	CodeStorageAttached         = "storage is attached"
	CodeHasPersistentStorage    = "controller/model has persistent storage"
	CodeQuotaLimitExceeded      = "quota limit exceeded"
)

// Error codes that only Grigri uses.
const (
	// CodeNotLeader refuses a write that only an application's leader may make.
	CodeNotLeader = "not leader"
	// CodeLeaseNotHeld refuses a write by a controller that is not responsible for the model.
	CodeLeaseNotHeld = "lease not held"
	// CodeNoQuorum says that the controller is cut off from a majority of its peers.
	CodeNoQuorum = "no quorum"
)

// kinds pairs codes with juju/errors kinds. Where a kind has several codes,
// the first is the one that an error of that kind is given.
var kinds = []struct {
	code string
	kind errors.ConstError
}{
	{CodeUnauthorized, errors.Unauthorized},
	{CodeNoCreds, errors.Unauthorized},
	{CodeUserNotFound, errors.UserNotFound},
	{CodeNotFound, errors.NotFound},
	{CodeModelNotFound, errors.NotFound},
	{CodeAlreadyExists, errors.AlreadyExists},
	{CodeNotImplemented, errors.NotImplemented},
	{CodeNotSupported, errors.NotSupported},
	{CodeNotValid, errors.NotValid},
	{CodeBadRequest, errors.BadRequest},
	{CodeForbidden, errors.Forbidden},
	{CodeMethodNotAllowed, errors.MethodNotAllowed},
	{CodeNotYetAvailable, errors.NotYetAvailable},
	{CodeNotAssigned, errors.NotAssigned},
	{CodeNotProvisioned, errors.NotProvisioned},
	{CodeQuotaLimitExceeded, errors.QuotaLimitExceeded},
}

// Error implements error.
func (e *Error) Error() string { return e.Message }

// Is reports whether target is the juju/errors kind that the code stands for.
func (e *Error) Is(target error) bool {
	kind, ok := target.(errors.ConstError)
	if !ok {
		return false
	}
	for _, pair := range kinds {
		if pair.code == e.Code && pair.kind == kind {
			return true
		}
	}
	return false
}

// ErrCode returns the code of the *Error that err wraps, or else the code for
// its juju/errors kind, or else "".
func ErrCode(err error) string {
	var wire *Error
	if errors.As(err, &wire) && wire != nil {
		return wire.Code
	}
	for _, pair := range kinds {
		if errors.Is(err, pair.kind) {
			return pair.code
		}
	}
	return ""
}
