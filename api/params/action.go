package params

import (
	"encoding/json"
	"time"
)

// Action is a task, or a request for one.
type Action struct {
	Tag string `json:"tag"`
	// Receiver is the tag of a unit or a machine. A request may also say APPLICATION/leader.
	Receiver string `json:"receiver"`
	Name     string `json:"name"`
	// Parameters is a JSON object.
	Parameters     json.RawMessage `json:"parameters,omitempty"`
	Parallel       *bool           `json:"parallel,omitempty"`
	ExecutionGroup *string         `json:"execution-group,omitempty"`
}

// Actions is the argument of Action.EnqueueOperation.
type Actions struct {
	Actions []Action `json:"actions,omitempty"`
}

// RunParams is the argument of Action.Run and Action.RunOnAllMachines.
type RunParams struct {
	// Commands is a shell script.
	Commands string `json:"commands"`
	// Timeout is how long it may run. Zero is for ever.
	Timeout      time.Duration `json:"timeout"`
	Machines     []string      `json:"machines,omitempty"`
	Applications []string      `json:"applications,omitempty"`
	// Units holds names, or APPLICATION/leader.
	Units          []string `json:"units,omitempty"`
	Parallel       *bool    `json:"parallel,omitempty"`
	ExecutionGroup *string  `json:"execution-group,omitempty"`
}

// EnqueuedActions is a new operation, with an item for each task that was asked for.
type EnqueuedActions struct {
	OperationTag string         `json:"operation"`
	Actions      []ActionResult `json:"actions,omitempty"`
}

// ActionResult is a task as it stands.
type ActionResult struct {
	Action    *Action   `json:"action,omitempty"`
	Enqueued  time.Time `json:"enqueued,omitzero"`
	Started   time.Time `json:"started,omitzero"`
	Completed time.Time `json:"completed,omitzero"`
	Status    string    `json:"status,omitempty"`
	// Message says what an unfinished task waits for, or why a finished one failed.
	Message string          `json:"message,omitempty"`
	Log     []ActionMessage `json:"log,omitempty"`
	// Output has return-code, stdout and stderr beside the action's own keys.
	Output map[string]json.RawMessage `json:"output,omitempty"`
	Error  *Error                     `json:"error,omitempty"`
}

// ActionMessage is a line of a task's log.
type ActionMessage struct {
	Timestamp time.Time `json:"timestamp"`
	Message   string    `json:"message"`
}

// ActionResults is the result of Action.Actions and Action.Cancel.
type ActionResults struct {
	Results []ActionResult `json:"results"`
}

// OperationQueryArgs is the argument of Action.ListOperations. An operation is
// listed if it has one of the statuses, and a task that fits the other lists.
type OperationQueryArgs struct {
	Applications []string `json:"applications,omitempty"`
	Units        []string `json:"units,omitempty"`
	Machines     []string `json:"machines,omitempty"`
	ActionNames  []string `json:"actions,omitempty"`
	Status       []string `json:"status,omitempty"`
	// Offset skips that many of the newest. Limit is 50 if it is zero.
	Offset int `json:"offset,omitempty"`
	Limit  int `json:"limit,omitempty"`
}

// OperationResult is an operation as it stands.
type OperationResult struct {
	OperationTag string         `json:"operation"`
	Summary      string         `json:"summary"`
	Fail         string         `json:"fail,omitempty"`
	Enqueued     time.Time      `json:"enqueued,omitzero"`
	Started      time.Time      `json:"started,omitzero"`
	Completed    time.Time      `json:"completed,omitzero"`
	Status       string         `json:"status,omitempty"`
	Actions      []ActionResult `json:"actions,omitempty"`
	Error        *Error         `json:"error,omitempty"`
}

// OperationResults is the result of Action.Operations and Action.ListOperations.
type OperationResults struct {
	Results []OperationResult `json:"results"`
	// Truncated says that older operations fit the query too.
	Truncated bool `json:"truncated,omitempty"`
}

// ApplicationCharmActionsResult holds the actions of an application's charm.
type ApplicationCharmActionsResult struct {
	ApplicationTag string                     `json:"application-tag"`
	Actions        map[string]CharmActionSpec `json:"actions"`
	Error          *Error                     `json:"error,omitempty"`
}

// ApplicationsCharmActionsResults is the result of Action.ApplicationsCharmsActions.
type ApplicationsCharmActionsResults struct {
	Results []ApplicationCharmActionsResult `json:"results"`
}
