package params

import "time"

// WhyArgs says what to explain.
type WhyArgs struct {
	// Subjects is empty for the whole model. Each is the name of an application,
	// unit or storage instance, a machine's id, "model", or a relation as
	// "relation-4" or "web:db mysql".
	Subjects []string `json:"subjects,omitempty"`
}

// Explanation says why things are unsettled. It has no causes if nothing is.
type Explanation struct {
	// Time is when it was made, by the controller's clock.
	Time time.Time `json:"time"`
	// Causes has first those that need an operator.
	Causes []Cause `json:"causes"`
	// Omitted counts the causes for which there was no room.
	Omitted int `json:"omitted,omitempty"`
	// Missing has the subjects that name nothing in the model.
	Missing []string `json:"missing,omitempty"`
}

// Cause is one root cause, with all that follows from it.
type Cause struct {
	// Kind is such as "failed-hook".
	Kind string `json:"kind"`
	// Transient says that it is expected to pass unaided.
	Transient bool `json:"transient,omitempty"`
	// Incidental says that it holds up nothing else, not even its entity's removal.
	Incidental bool `json:"incidental,omitempty"`
	// Chain leads from what is held up to the root, which is last. Each link is
	// as it is because of the next.
	Chain []CauseLink `json:"chain"`
	// Alike has the other entities that are in the same state as the root.
	Alike []CauseEntity `json:"alike,omitempty"`
	// HoldsUp has what else waits, directly or not, for the root or those alike.
	HoldsUp []CauseEntity `json:"holds-up,omitempty"`
	CauseDetails
	// Remedies has the least drastic first.
	Remedies []Remedy `json:"remedies,omitempty"`
}

// CauseDetails is what is known of a root cause. Any of it may be absent.
type CauseDetails struct {
	Since time.Time `json:"since,omitzero"`
	// Error is the last error, and Failures how many there have been in a row.
	Error    string `json:"error,omitempty"`
	Failures int    `json:"failures,omitempty"`
	ExitCode int    `json:"exit-code,omitempty"`
	// Output has the last lines that a failed hook wrote to stderr or logged as errors.
	Output    []string  `json:"output,omitempty"`
	NextRetry time.Time `json:"next-retry,omitzero"`
}

// CauseEntity is something that can be unsettled.
type CauseEntity struct {
	// Kind is "controller", "model", "engine", "application", "unit", "machine", "relation" or "storage".
	Kind string `json:"kind"`
	ID   string `json:"id,omitempty"`
}

// CauseLink is an entity, and its state in words that follow its name.
type CauseLink struct {
	CauseEntity
	State string `json:"state"`
}

// Remedy is a way out.
type Remedy struct {
	// Advice says when it applies, or what it does.
	Advice string `json:"advice"`
	// Command is for a shell. It is empty if Advice says all.
	Command string `json:"command,omitempty"`
}

// CancelledHook names the hook that a unit has been asked to end.
type CancelledHook struct {
	Hook string `json:"hook"`
}
