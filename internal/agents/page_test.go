package agents_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"
)

var update = flag.Bool("update", false, "rewrite the generated parts of docs/workers.md")

// gate is a word for inputs that only say whether a worker may run.
type gate struct {
	word   string
	inputs []string
}

// gates has the longer of two that overlap first.
func gates() []gate {
	return []gate{
		{"upgraded", []string{"upgrade-check-flag", "upgrade-steps-flag"}},
		{"primary", []string{"is-primary-controller-flag"}},
		{"responsible", []string{"is-responsible-flag"}},
		{"not dead", []string{"not-dead-flag"}},
		{"not alive", []string{"not-alive-flag"}},
		{"not migrating", []string{"migration-inactive-flag", "migration-fortress"}},
		{"not migrating", []string{"migration-inactive-flag"}},
		{"spaces imported", []string{"spaces-imported-flag"}},
		{"metered", []string{"metered-flag"}},
	}
}

func (s set) table(g graph) string {
	var out strings.Builder
	out.WriteString("| Manifold | Job | Inputs | Gates |\n|---|---|---|---|\n")
	for _, e := range s.entries {
		inputs := slices.Clone(g[e.name])
		var words []string
		for _, gate := range gates() {
			rest := slices.DeleteFunc(slices.Clone(inputs), func(input string) bool { return slices.Contains(gate.inputs, input) })
			if len(inputs)-len(rest) == len(gate.inputs) {
				inputs, words = rest, append(words, gate.word)
			}
		}
		fmt.Fprintf(&out, "| `%s` | %s | %s | %s |\n", e.name, e.job, strings.Join(inputs, ", "), strings.Join(words, ", "))
	}
	return out.String()
}

// needs reports whether a manifold depends on another, however indirectly.
func (g graph) needs(name, other string) bool {
	return slices.ContainsFunc(g[name], func(input string) bool { return input == other || g.needs(input, other) })
}

// direct returns the inputs of a manifold that none of its others implies.
func (g graph) direct(name string) []string {
	return slices.DeleteFunc(slices.Clone(g[name]), func(input string) bool {
		return slices.ContainsFunc(g[name], func(other string) bool { return g.needs(other, input) })
	})
}

// diagram draws a set within the graph of its engine. Manifolds that have the same
// direct inputs, and that none depends on, share a box.
func (s set) diagram(g graph) string {
	isInput := map[string]bool{}
	for _, e := range s.entries {
		for _, input := range g[e.name] {
			isInput[input] = true
		}
	}
	var boxes [][]string
	drawn := map[string]bool{}
	for _, e := range s.entries {
		drawn[e.name] = true
		alike := slices.IndexFunc(boxes, func(box []string) bool {
			return !isInput[e.name] && !isInput[box[0]] && slices.Equal(g.direct(e.name), g.direct(box[0]))
		})
		if alike < 0 {
			boxes = append(boxes, []string{e.name})
		} else {
			boxes[alike] = append(boxes[alike], e.name)
		}
	}
	// Mermaid takes a hyphen in an id for the start of an arrow.
	id := strings.NewReplacer("-", "_").Replace
	var out strings.Builder
	out.WriteString("```mermaid\nflowchart LR\n")
	for _, input := range slices.Sorted(maps.Keys(isInput)) {
		if !drawn[input] {
			fmt.Fprintf(&out, "  %s([%q])\n", id(input), input)
		}
	}
	for _, box := range boxes {
		var arrow string
		if inputs := g.direct(box[0]); len(inputs) > 0 {
			arrow = id(strings.Join(inputs, " & ")) + " --> "
		}
		fmt.Fprintf(&out, "  %s%s[%q]\n", arrow, id(box[0]), strings.Join(box, "<br>"))
	}
	return out.String() + "```\n"
}

func (suite) TestThePageIsCurrent(c *gc.C) {
	const end = "<!-- end -->\n"
	path := filepath.Join(checkout, "docs", "workers.md")
	saved, err := os.ReadFile(path)
	c.Assert(err, jc.ErrorIsNil)
	page := string(saved)
	for _, s := range catalogue() {
		g := s.graph()
		if s.name == "controller" {
			// The two sets share an engine.
			maps.Copy(g, machineSet().graph())
		}
		begin := "<!-- generated: " + s.name + " -->\n"
		head, rest, _ := strings.Cut(page, begin)
		_, tail, found := strings.Cut(rest, end)
		c.Assert(found, jc.IsTrue, gc.Commentf("the page needs %q and then %q", begin, end))
		page = head + begin + "\n" + s.table(g) + "\n" + s.diagram(g) + "\n" + end + tail
	}
	for _, gate := range gates() {
		c.Check(strings.Contains(page, "\n| "+gate.word+" |"), jc.IsTrue, gc.Commentf("the page must explain the gate %q", gate.word))
	}
	if *update {
		c.Assert(os.WriteFile(path, []byte(page), 0o644), jc.ErrorIsNil)
	} else if page != string(saved) {
		c.Error(`docs/workers.md is out of date; run "go test ./internal/agents -update"`)
	}
}
