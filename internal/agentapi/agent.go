package agentapi

import (
	"context"
	"time"

	"github.com/juju/loggo"

	"github.com/grigri-dev/grigri/core/version"
)

// Agent is the client of the facade for what machine and unit agents have in
// common. Every method acts for the agent that logged in.
type Agent struct{ facade }

// NewAgent returns a client of the Agent facade.
func NewAgent(caller Caller) Agent { return Agent{facade{caller, "Agent"}} }

// PasswordArgs carries an agent's new password.
type PasswordArgs struct {
	Password string `json:"password"`
}

// SetPassword replaces the agent's password.
func (a Agent) SetPassword(ctx context.Context, password string) error {
	return a.do(ctx, "SetPassword", PasswordArgs{Password: password})
}

// VersionArgs carries the version that an agent really runs.
type VersionArgs struct {
	Version version.Binary `json:"version"`
}

// SetVersion reports the running binary. Repeating it writes nothing.
func (a Agent) SetVersion(ctx context.Context, running version.Binary) error {
	return a.do(ctx, "SetVersion", VersionArgs{Version: running})
}

// WatchWantedVersion follows the version that the agent should run: for a
// machine its model's, and for a unit the one that its machine runs.
func (a Agent) WatchWantedVersion() Watch[version.Number] {
	return watch[version.Number](a.facade, "WatchWantedVersion")
}

// WatchLoggingConfig follows the model's logging-config.
func (a Agent) WatchLoggingConfig() Watch[string] {
	return watch[string](a.facade, "WatchLoggingConfig")
}

// WatchAPIAddresses follows the controllers' addresses, as host:port.
func (a Agent) WatchAPIAddresses() Watch[[]string] {
	return watch[[]string](a.facade, "WatchAPIAddresses")
}

// LogRecord is one log message. The controller adds who sent it.
type LogRecord struct {
	Time     time.Time   `json:"time"`
	Level    loggo.Level `json:"level"`
	Module   string      `json:"module"`
	Location string      `json:"location,omitempty"`
	Message  string      `json:"message"`
	Labels   []string    `json:"labels,omitempty"`
	// Dropped is set on a notice that the agent dropped so many records.
	Dropped int64 `json:"dropped,omitempty"`
}

// LogArgs is a batch of records, oldest first.
type LogArgs struct {
	Records []LogRecord `json:"records"`
}

// Log adds records to the model's log.
func (a Agent) Log(ctx context.Context, records []LogRecord) error {
	return a.do(ctx, "Log", LogArgs{Records: records})
}
