package engineview

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/cli/terminal"
)

// Formats are those that Render knows. The first is the default.
func Formats() []string { return []string{"tree", "tabular", "dot", "mermaid", "svg"} }

// Render shows the report in one of Formats, with ages as of now.
func (r Report) Render(format, title string, now time.Time, colour bool) string {
	switch format {
	case "tabular":
		return r.Table(title, now, colour)
	case "dot":
		return r.Dot(title, now)
	case "mermaid":
		return r.Mermaid(title, now)
	case "svg":
		return r.SVG(title, now)
	}
	return r.Tree(title, now, colour)
}

// Nested returns the report of an engine that one of data's workers runs, such as a unit's.
func Nested(data []byte, name string) (json.RawMessage, error) {
	report, err := Parse(data)
	if err != nil {
		return nil, err
	}
	var known []string
	for _, parent := range terminal.SortedKeys(report.Manifolds) {
		for _, child := range children(report.Manifolds[parent].Own) {
			if nested, err := Parse(child.Own); err != nil || nested.Manifolds == nil {
				continue
			}
			if child.name == name {
				return child.Own, nil
			}
			known = append(known, child.name)
		}
	}
	if len(known) == 0 {
		return nil, errors.Errorf("cannot find an engine for %q: the agent runs no other just now, and its own report says why", name)
	}
	return nil, errors.Errorf("cannot find an engine for %q: the agent runs those of %s", name, strings.Join(known, ", "))
}
