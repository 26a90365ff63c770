package params

import (
	"encoding/json"

	"github.com/juju/errors"
)

// Error codes of a model that moves between controllers. Juju's clients know both.
const (
	// CodeMigrationInProgress refuses a change to a model that is being moved.
	CodeMigrationInProgress = "model migration in progress"
	// CodeRedirect refuses a login to a model that has moved. RedirectOf says where to.
	CodeRedirect = "redirection required"
)

// MigrationPhase is a stage of a model's move to another controller.
type MigrationPhase string

// The phases on the source, in order. A model that was never moved has the empty one.
const (
	PhaseQuiesce     MigrationPhase = "QUIESCE"
	PhaseImport      MigrationPhase = "IMPORT"
	PhaseValidation  MigrationPhase = "VALIDATION"
	PhaseSuccess     MigrationPhase = "SUCCESS"
	PhaseLogTransfer MigrationPhase = "LOGTRANSFER"
	PhaseReap        MigrationPhase = "REAP"
	PhaseDone        MigrationPhase = "DONE"
	PhaseAbort       MigrationPhase = "ABORT"
	PhaseAbortDone   MigrationPhase = "ABORTDONE"
)

// PhaseArrival is the one phase on the target: it owns the model, and is taking over its instances.
const PhaseArrival MigrationPhase = "ARRIVAL"

// Running reports whether a migration in this phase is unfinished.
func (p MigrationPhase) Running() bool { return p != "" && p != PhaseDone && p != PhaseAbortDone }

// Moved reports whether the source knows that the target owns the model.
func (p MigrationPhase) Moved() bool {
	return p == PhaseSuccess || p == PhaseLogTransfer || p == PhaseReap || p == PhaseDone
}

// MigrationTarget says how to reach the controller that a model moves to. None of it is secret.
type MigrationTarget struct {
	ControllerTag string `json:"controller-tag"`
	// Alias is the controller's name in the files of whoever moved the model.
	Alias  string   `json:"controller-alias"`
	Addrs  []string `json:"addrs"`
	CACert string   `json:"ca-cert"`
}

// Redirect returns the refusal that sends a login on to t.
func (t MigrationTarget) Redirect() *Error {
	return &Error{
		Code:    CodeRedirect,
		Message: "the model has moved to controller " + t.Alias,
		Info:    map[string]any{"controller-tag": t.ControllerTag, "controller-alias": t.Alias, "addrs": t.Addrs, "ca-cert": t.CACert},
	}
}

// RedirectOf returns where a model has gone, if err is the refusal of a login to one that has moved.
func RedirectOf(err error) (target MigrationTarget, moved bool) {
	refusal, ok := errors.AsType[*Error](err)
	if !ok || refusal == nil || refusal.Code != CodeRedirect {
		return target, false
	}
	data, err := json.Marshal(refusal.Info)
	moved = err == nil && json.Unmarshal(data, &target) == nil && len(target.Addrs) > 0
	return target, moved
}

// MigrationAdmission is a target's leave to send it one model.
type MigrationAdmission struct {
	Target MigrationTarget `json:"target"`
	// Ticket is secret. It is good for that one transfer and for nothing else.
	Ticket string `json:"ticket"`
}

// MigrateArgs is the argument of Migration.Start and Migration.Rehearse.
type MigrateArgs struct {
	ModelTag  string             `json:"model-tag"`
	Admission MigrationAdmission `json:"admission"`
}

// AbortMigrationArgs is the argument of Migration.Abort.
type AbortMigrationArgs struct {
	ModelTag string `json:"model-tag"`
	// Force does without the word of the other controller.
	Force bool `json:"force,omitempty"`
}

// MigrationProgress is how far a model's latest migration has come.
type MigrationProgress struct {
	Attempt int            `json:"attempt"`
	Phase   MigrationPhase `json:"phase"`
	// Message says what the phase waits for, or why the migration was aborted.
	Message string `json:"message"`
}

// ExportSummary describes the records that a migration carries, by kind.
type ExportSummary struct {
	Kinds map[string]ExportedKind `json:"kinds"`
}

// ExportedKind describes a model's records of one kind.
type ExportedKind struct {
	Records int   `json:"records"`
	Bytes   int64 `json:"bytes"`
	// SHA256 covers their keys and values.
	SHA256 string `json:"sha256"`
}
