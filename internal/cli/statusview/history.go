package statusview

import (
	"time"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/cli/terminal"
)

// History is what "grigri show-status-log" prints.
type History []pastStatus

type pastStatus struct {
	Status  string         `json:"status"`
	Message string         `json:"message,omitempty"`
	Data    map[string]any `json:"data,omitempty"`
	Since   *time.Time     `json:"since,omitempty"`
	Type    string         `json:"type"`
}

// NewHistory describes past statuses, in the order given.
func NewHistory(statuses []params.PastStatus) History {
	history := make(History, len(statuses))
	for i, s := range statuses {
		history[i] = pastStatus{Status: s.Status, Message: s.Info, Data: s.Data, Since: s.Since, Type: s.Kind}
	}
	return history
}

// Table has a row for each status.
func (h History) Table(times Times, colour bool) string {
	table := terminal.Table{Header: []string{"Time", "Type", "Status", "Message"}}
	if colour {
		table.Colours = statusColour
	}
	for _, s := range h {
		table.Add(times.detail(params.DetailedStatus{Since: s.Since}).Since, s.Type, s.Status, s.Message)
	}
	return table.String()
}
