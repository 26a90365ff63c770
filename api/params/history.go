package params

import "time"

// StatusHistoryRequests is the argument of Client.StatusHistory.
type StatusHistoryRequests struct {
	Requests []StatusHistoryRequest `json:"requests"`
}

// StatusHistoryRequest asks for the past statuses of a unit, a machine or an application.
type StatusHistoryRequest struct {
	Tag string `json:"tag"`
	// Kind is juju-unit, workload or unit (both) for a unit; juju-machine or machine for
	// a machine; juju-container or container for a container; or application. Empty is all that apply.
	Kind string `json:"historyKind"`
	// Size stands in for the filter's.
	Size   int                 `json:"size"`
	Filter StatusHistoryFilter `json:"filter"`
}

// StatusHistoryFilter narrows a history. Every part that is set applies.
type StatusHistoryFilter struct {
	// Size is how many of the latest to return.
	Size int `json:"size"`
	// Date is the earliest time, and Delta the greatest age.
	Date  *time.Time     `json:"date"`
	Delta *time.Duration `json:"delta"`
	// Exclude lists the messages to leave out.
	Exclude []string `json:"exclude"`
}

// StatusHistoryResults is the result of Client.StatusHistory.
type StatusHistoryResults struct {
	Results []StatusHistoryResult `json:"results"`
}

// StatusHistoryResult answers one StatusHistoryRequest.
type StatusHistoryResult struct {
	History History `json:"history"`
	Error   *Error  `json:"error,omitempty"`
}

// History holds statuses, oldest first.
type History struct {
	Statuses []PastStatus `json:"statuses"`
}

// PastStatus is a status as it was set.
type PastStatus struct {
	DetailedStatus
	// Kind is one of StatusHistoryRequest's, other than unit.
	Kind string `json:"kind"`
}
