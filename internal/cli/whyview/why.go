// Package whyview shows an explanation to a person.
//
// Each cause is a paragraph: the chain, what is known of its root, and the ways
// out. Charms wrote some of the text, so none of it reaches the terminal raw.
package whyview

import (
	"fmt"
	"strings"
	"time"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/cli/terminal"
)

// maxListed is how many entities a line names.
const maxListed = 6

// Text returns a paragraph for each cause, and is empty if there are none.
func Text(explanation params.Explanation) string {
	var paragraphs []string
	for _, cause := range explanation.Causes {
		paragraphs = append(paragraphs, paragraph(cause, explanation.Time))
	}
	if explanation.Omitted > 0 {
		paragraphs = append(paragraphs, fmt.Sprintf("... and %d more. Name an application, unit or machine to see its own.\n", explanation.Omitted))
	}
	return strings.Join(paragraphs, "\n")
}

func paragraph(cause params.Cause, now time.Time) string {
	var out strings.Builder
	line := func(format string, args ...any) {
		out.WriteString(strings.TrimRight(terminal.Line(fmt.Sprintf(format, args...)), " ") + "\n")
	}
	field := func(label string, lines ...string) {
		for _, text := range lines {
			line("    %-12s%s", label, text)
			label = ""
		}
	}
	for i, link := range cause.Chain {
		switch {
		case i == 0:
			line("%s %s", name(link.CauseEntity), link.State)
		case link.CauseEntity == cause.Chain[i-1].CauseEntity:
			line("  but it %s", link.State)
		default:
			line("  because %s %s", name(link.CauseEntity), link.State)
		}
	}
	if !cause.Since.IsZero() {
		field("Since:", fmt.Sprintf("%s (%s ago)", cause.Since.UTC().Format(time.DateTime+"Z"), terminal.Span(now.Sub(cause.Since))))
	}
	if cause.Error != "" {
		field("Error:", strings.Split(cause.Error, "\n")...)
	}
	if cause.Failures > 1 {
		field("Failures:", fmt.Sprintf("%d in a row", cause.Failures))
	}
	var quoted []string
	for _, text := range cause.Output {
		// The bar keeps a charm's lines from passing for ours.
		quoted = append(quoted, "| "+text)
	}
	field("Output:", quoted...)
	if wait := cause.NextRetry.Sub(now); wait >= time.Second {
		field("Next retry:", "in "+terminal.Span(wait))
	} else if !cause.NextRetry.IsZero() {
		field("Next retry:", "now")
	}
	field("Likewise:", list(cause.Alike)...)
	field("Holds up:", list(cause.HoldsUp)...)
	for _, remedy := range cause.Remedies {
		for _, text := range Remedy(remedy) {
			line("%s", text)
		}
	}
	return out.String()
}

// Remedy returns the indented lines of a way out, which have yet to be made harmless.
func Remedy(remedy params.Remedy) []string {
	if remedy.Command == "" {
		return []string{"  " + remedy.Advice + "."}
	}
	return []string{"  " + remedy.Advice + ":", "    " + remedy.Command}
}

func name(entity params.CauseEntity) string {
	switch {
	case entity.Kind == "engine":
		return "the model's engine"
	case entity.Kind == "relation":
		return fmt.Sprintf("relation %q", entity.ID)
	case entity.ID == "":
		return "the " + entity.Kind
	}
	return entity.Kind + " " + entity.ID
}

// list returns one line, or none for no entities.
func list(entities []params.CauseEntity) []string {
	if len(entities) == 0 {
		return nil
	}
	var names []string
	for _, entity := range entities[:min(len(entities), maxListed)] {
		names = append(names, name(entity))
	}
	text := strings.Join(names, ", ")
	if more := len(entities) - len(names); more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return []string{text}
}
