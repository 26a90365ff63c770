// Package engineview shows a dependency engine's report to a person, as text or as a graph.
//
// The first line says whether anything is amiss. Workers that are the cause of
// trouble come first, then those that only wait for them. Those that are stopped
// because they have no work come last.
//
// A report whose manifolds have only inputs is drawn as a plain graph.
package engineview

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/cli/terminal"
)

const (
	started = "started"
	// maxDetail cuts what a running worker has to say. A reason is never cut.
	maxDetail = 100
)

// Report is the part of an engine's report that is shown.
type Report struct {
	State     string              `json:"state"`
	Error     string              `json:"error"`
	Manifolds map[string]manifold `json:"manifolds"`
}

type manifold struct {
	Inputs        []string        `json:"inputs"`
	WaitingFor    string          `json:"waiting-for"`
	State         string          `json:"state"`
	Error         string          `json:"error"`
	StartCount    int             `json:"start-count"`
	Started       string          `json:"started"`
	Reason        string          `json:"reason"`
	Since         string          `json:"since"`
	RootCause     string          `json:"root-cause"`
	NextAttempt   string          `json:"next-attempt"`
	Failures      int             `json:"failures"`
	LastError     string          `json:"last-error"`
	LastErrorTime string          `json:"last-error-time"`
	Stuck         bool            `json:"stuck"`
	Own           json.RawMessage `json:"report"`
}

// Parse reads a report.
func Parse(data []byte) (Report, error) {
	var report Report
	err := json.Unmarshal(data, &report)
	return report, errors.Annotate(err, "cannot read the engine's report")
}

// condition ranks a worker by how much attention it needs.
type condition int

const (
	failing condition = iota
	changing
	heldUp
	running
	resting
	// drawn is a manifold that is in no engine.
	drawn
)

func (r Report) condition(name string) condition {
	m := r.Manifolds[name]
	if root, ok := r.Manifolds[m.RootCause]; ok && root.ownCondition() < running {
		return heldUp
	}
	return m.ownCondition()
}

func (m manifold) ownCondition() condition {
	switch {
	case m.Stuck || m.Failures > 0:
		return failing
	case m.State == started:
		return running
	case m.State == "stopped":
		return resting
	case m.State == "":
		return drawn
	}
	return changing
}

// summary is such as "1 failing, 2 held up, 12 running".
func (r Report) summary() string {
	var counts [drawn + 1]int
	for name := range r.Manifolds {
		counts[r.condition(name)]++
	}
	var parts []string
	for condition, label := range [...]string{failing: "failing", changing: "starting or stopping", heldUp: "held up", running: "running", resting: "stopped"} {
		if counts[condition] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[condition], label))
		}
	}
	if counts[failing] == 0 {
		parts = append(parts, "none failing")
	}
	text := strings.Join(parts, ", ")
	if r.State != started {
		text += "; the engine is " + r.State
	}
	if r.Error != "" {
		text += ": " + r.Error
	}
	return text
}

func (r Report) heading(title string) string {
	if r.State != "" {
		title += ": " + r.summary()
	}
	return terminal.Line(title)
}

func (r Report) byCondition() []string {
	names := terminal.SortedKeys(r.Manifolds)
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(r.condition(a), r.condition(b)) })
	return names
}

func (m manifold) detail(now time.Time) string {
	var parts []string
	if why := cmp.Or(m.Reason, m.Error); why != "" {
		parts = append(parts, strings.TrimPrefix(strings.TrimPrefix(why, "it "), "is "))
	}
	if m.NextAttempt != "" {
		parts = append(parts, "next attempt in "+between(m.NextAttempt, now, -1))
	}
	if own := describe(m.Own); own != "" {
		parts = append(parts, own)
	}
	if m.State == started && m.LastError != "" {
		cause, _, _ := strings.Cut(m.LastError, "\n")
		parts = append(parts, terminal.Cut(fmt.Sprintf("last failed %s ago: %s", between(m.LastErrorTime, now, 1), cause), maxDetail))
	}
	return strings.Join(parts, "; ")
}

type child struct {
	name string
	manifold
}

// troubled reports whether the child has failed, or runs an engine in which something has.
func (c child) troubled() bool {
	nested, _ := Parse(c.Own)
	return c.Error != "" || slices.ContainsFunc(nested.byCondition(), func(name string) bool { return nested.condition(name) == failing })
}

// children returns the workers that a worker runs, such as a deployer's units.
func children(own json.RawMessage) []child {
	var runner struct {
		Workers map[string]manifold `json:"workers"`
	}
	if json.Unmarshal(own, &runner) != nil {
		return nil
	}
	var found []child
	for _, name := range terminal.SortedKeys(runner.Workers) {
		found = append(found, child{name, runner.Workers[name]})
	}
	return found
}

// describe puts a worker's own report on one line.
func describe(own json.RawMessage) string {
	if nested, err := Parse(own); err == nil && nested.Manifolds != nil {
		return nested.summary()
	}
	var fields map[string]any
	decoder := json.NewDecoder(bytes.NewReader(own))
	decoder.UseNumber()
	if decoder.Decode(&fields) != nil {
		return ""
	}
	if len(children(own)) > 0 {
		delete(fields, "workers")
	}
	return terminal.Cut(strings.Join(flatten("", fields), ", "), maxDetail)
}

func flatten(prefix string, fields map[string]any) []string {
	var pairs []string
	for _, key := range terminal.SortedKeys(fields) {
		if inner, ok := fields[key].(map[string]any); ok {
			pairs = append(pairs, flatten(prefix+key+".", inner)...)
		} else if value := fields[key]; value != nil && value != "" {
			pairs = append(pairs, fmt.Sprintf("%s%s=%v", prefix, key, value))
		}
	}
	return pairs
}

// between returns the time since a report's timestamp, or with sign -1 the
// time until it. Clocks that disagree give zero rather than a negative time.
func between(timestamp string, now time.Time, sign time.Duration) string {
	then, err := time.Parse(time.DateTime, timestamp)
	if err != nil {
		return ""
	}
	return terminal.Span(sign * now.Sub(then))
}
