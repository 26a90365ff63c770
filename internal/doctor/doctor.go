// Package doctor judges the health of a controller and its fleet.
//
// A controller gathers Facts, and the client examines them, so that there is a
// Report even when no controller answers. Examine is a pure function. Each
// finding names its cause and a way out, and a check that could not be made says so.
package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/vitals"
)

// maxFindings is how many one check lists.
const maxFindings = 20

// Status is the outcome of a check.
type Status string

// The statuses. Only Trouble needs an operator now.
const (
	OK      Status = "ok"
	Unknown Status = "unknown"
	Warning Status = "warning"
	Trouble Status = "trouble"
)

func (s Status) gravity() int { return slices.Index([]Status{OK, Unknown, Warning, Trouble}, s) }

// Report is the outcome of every check. Status is the gravest of theirs.
type Report struct {
	Controller string  `json:"controller"`
	Status     Status  `json:"status"`
	Checks     []Check `json:"checks"`
}

// Check is the outcome of one check.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	// Summary says what was looked at.
	Summary string `json:"summary"`
	// Findings has the gravest first, and Omitted counts those for which there was no room.
	Findings []Finding `json:"findings,omitempty"`
	Omitted  int       `json:"omitted,omitempty"`
}

// Finding is one thing that is wrong.
type Finding struct {
	Status Status `json:"status"`
	// Kind is such as "low-disk". Scripts match it.
	Kind     string          `json:"kind"`
	Cause    string          `json:"cause"`
	Remedies []params.Remedy `json:"remedies"`
}

// Client is what the examiner knows at first hand.
type Client struct {
	// Controller is the name that it has for the controller.
	Controller string
	Version    version.Number
	// Skew is how far its clock is ahead of Facts.Time.
	Skew time.Duration
	// Restart says how to start a controller machine that is down.
	Restart []params.Remedy
}

// exam is one check in progress.
type exam struct {
	Facts
	client Client
	found  []Finding
	// partial says that the check could not look at all that it should.
	partial bool
}

// check returns its summary.
type check struct {
	name string
	run  func(*exam) string
}

const (
	quorumCheck = "quorum"
	clockCheck  = "clocks"
)

func checks() []check {
	return []check{
		{quorumCheck, quorum},
		{"disks", disks},
		{"certificates", certificates},
		{clockCheck, clocks},
		{"versions", versions},
		{"workers", workers},
	}
}

// Examine makes every check.
func Examine(facts Facts, client Client) Report {
	report := Report{Controller: client.Controller, Status: OK}
	for _, c := range checks() {
		e := &exam{Facts: facts, client: client}
		result := Check{Name: c.name, Status: OK, Summary: c.run(e)}
		slices.SortStableFunc(e.found, func(a, b Finding) int { return cmp.Compare(b.Status.gravity(), a.Status.gravity()) })
		if len(e.found) > 0 {
			result.Status, result.Findings = e.found[0].Status, e.found[:min(len(e.found), maxFindings)]
			result.Omitted = len(e.found) - len(result.Findings)
		} else if e.partial {
			result.Status = Unknown
		}
		if report.Checks = append(report.Checks, result); result.Status.gravity() > report.Status.gravity() {
			report.Status = result.Status
		}
	}
	return report
}

// Unreachable is the report on a controller none of whose addresses answers.
func Unreachable(client Client, failure string) Report {
	return unexamined(client, quorumCheck, Finding{
		Status: Trouble, Kind: "unreachable-controller", Remedies: client.Restart,
		Cause: "no controller answers, so workloads run on but no hook does: " + failure,
	})
}

// Distrusted is the report on a controller whose certificate the client's clock rules out.
func Distrusted(client Client, failure string) Report {
	return unexamined(client, clockCheck, Finding{
		Status: Trouble, Kind: "clock-skew", Cause: failure,
		Remedies: []params.Remedy{CompareClocks()},
	})
}

// CompareClocks is the way out when clocks keep a client from its controller.
func CompareClocks() params.Remedy {
	return params.Remedy{Advice: "Run this here and on the controller, and set the clock that is wrong", Command: "date -u"}
}

func unexamined(client Client, culprit string, finding Finding) Report {
	report := Report{Controller: client.Controller, Status: Trouble}
	for _, c := range checks() {
		result := Check{Name: c.name, Status: Unknown, Summary: "not checked"}
		if c.name == culprit {
			result = Check{Name: c.name, Status: Trouble, Summary: "no controller could be asked", Findings: []Finding{finding}}
		}
		report.Checks = append(report.Checks, result)
	}
	return report
}

func (e *exam) find(status Status, kind, cause string, remedies ...params.Remedy) {
	e.found = append(e.found, Finding{Status: status, Kind: kind, Cause: cause, Remedies: remedies})
}

// inModel is a remedy whose command is aimed at a model.
func (e *exam) inModel(advice, command, model, args string) params.Remedy {
	return params.Remedy{Advice: advice, Command: strings.TrimSpace(fmt.Sprintf("grigri %s -m %s:%s %s", command, e.client.Controller, model, args))}
}

// onController is a remedy whose command is aimed at the controller.
func (e *exam) onController(advice, command string) params.Remedy {
	return params.Remedy{Advice: advice, Command: fmt.Sprintf("grigri %s -c %s", command, e.client.Controller)}
}

// host is a machine whose clock and disks are known.
type host struct {
	name, model, id string
	skew            time.Duration
	disks           []vitals.Disk
}

// hosts has the controllers that answer, the one that was asked first, and then the other machines that have reported.
func (e *exam) hosts() []host {
	var all []host
	for _, c := range e.answering() {
		at := len(all)
		if c.ID == e.Asked {
			at = 0
		}
		all = slices.Insert(all, at, host{"controller machine " + c.ID, e.controllerModel(), c.ID, c.Skew, c.Disks})
	}
	for _, model := range e.Models {
		for _, m := range model.Machines {
			if m.Heard && !m.IsController {
				all = append(all, host{machineName(model, m.ID), model.Name, m.ID, m.Skew, m.Disks})
			}
		}
	}
	return all
}

func (e *exam) controllerModel() string {
	for _, model := range e.Models {
		if model.IsController {
			return model.Name
		}
	}
	return "controller"
}

func machineName(model Model, id string) string {
	return fmt.Sprintf("machine %s of model %s", id, model.Name)
}

func count(n int, noun string) string { return english.Plural(n, noun, "") }
