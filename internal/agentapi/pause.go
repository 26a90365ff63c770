package agentapi

import "time"

// Pause is an operator's hold on a unit's hooks. The zero Pause is none.
type Pause struct {
	By    string    `json:"by"`
	Since time.Time `json:"since"`
}

// Holds reports whether there is a pause.
func (p Pause) Holds() bool { return !p.Since.IsZero() }

// Token tells a pause from the unit's earlier ones.
func (p Pause) Token() string { return p.Since.UTC().Format(time.RFC3339Nano) }

// String is the message of a paused unit's agent.
func (p Pause) String() string {
	return "paused by " + p.By + " since " + p.Since.UTC().Format("02 Jan 15:04Z")
}
