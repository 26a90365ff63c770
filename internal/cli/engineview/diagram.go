package engineview

import (
	"fmt"
	"strings"
	"time"

	"github.com/grigri-dev/grigri/internal/cli/terminal"
)

// causeWidth is where a cause wraps in a node.
const causeWidth = 48

// label is a worker's name, its condition and, if the trouble is its own, the cause.
func (r Report) label(name string, now time.Time) []string {
	lines := []string{terminal.Line(name)}
	if word := r.word(name); word != "" {
		lines = append(lines, word)
	}
	if r.condition(name) < heldUp {
		lines = append(lines, wrap(r.Manifolds[name].detail(now), causeWidth)...)
	}
	return lines
}

// wrap breaks text into harmless lines, at spaces where it can.
func wrap(text string, width int) []string {
	var lines []string
	for rest := []rune(terminal.Line(text)); len(rest) > 0; {
		end := min(width, len(rest))
		for space := end; end < len(rest) && space > width/2; space-- {
			if rest[space] == ' ' {
				end = space
				break
			}
		}
		lines, rest = append(lines, strings.TrimSpace(string(rest[:end]))), rest[end:]
	}
	return lines
}

// Dot returns the graph for Graphviz. Arrows lead from an input to what needs it.
func (r Report) Dot(title string, now time.Time) string {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;", "\n", `\n`)
	quote := func(lines ...string) string { return `"` + escape.Replace(strings.Join(lines, "\n")) + `"` }
	var out strings.Builder
	fmt.Fprintf(&out, "digraph engine {\n  label=%s; labelloc=t; rankdir=LR; concentrate=true; fontname=sans\n", quote(r.heading(title)))
	out.WriteString("  node [shape=box, fontname=sans]\n")
	g := r.graph()
	for _, name := range g.names {
		look, style := r.condition(name).look(), "rounded,filled"
		if look.dashes != "" {
			style += ",dashed"
		}
		fmt.Fprintf(&out, "  %s [label=%s, style=%q, fillcolor=%q, color=%q, penwidth=%d]\n",
			quote(terminal.Line(name)), quote(r.label(name, now)...), style, look.fill, look.stroke, look.weight)
		for _, input := range g.inputs[name] {
			fmt.Fprintf(&out, "  %s -> %s\n", quote(terminal.Line(input)), quote(terminal.Line(name)))
		}
	}
	return out.String() + "}\n"
}

// Mermaid returns the graph as a flowchart, in which workers with the same arrows share a box.
func (r Report) Mermaid(title string, now time.Time) string {
	escape := strings.NewReplacer("#", "#35;", `"`, "#34;", "&", "#38;", "<", "#60;", ">", "#62;", "`", "#96;", "%", "#37;", "\n", "<br>")
	var out strings.Builder
	fmt.Fprintf(&out, "flowchart LR\n  accTitle: %s\n", escape.Replace(r.heading(title)))
	used := map[condition]bool{}
	for _, group := range r.graph().groups() {
		node := func(indent, id, name string) {
			used[r.condition(name)] = true
			fmt.Fprintf(&out, "%s%s[\"%s\"]:::c%d\n", indent, id, escape.Replace(strings.Join(r.label(name, now), "\n")), r.condition(name))
		}
		if len(group.members) == 1 {
			node("  ", fmt.Sprintf("g%d", group.id), group.members[0])
		} else {
			fmt.Fprintf(&out, "  subgraph g%d [\" \"]\n    direction LR\n", group.id)
			for i, name := range group.members {
				node("    ", fmt.Sprintf("g%dn%d", group.id, i), name)
			}
			out.WriteString("  end\n")
		}
		for _, input := range group.inputs {
			fmt.Fprintf(&out, "  g%d --> g%d\n", input.id, group.id)
		}
	}
	for c := range drawn + 1 {
		if look := c.look(); used[c] {
			fmt.Fprintf(&out, "  classDef c%d color:#111111,fill:%s,stroke:%s,stroke-width:%dpx", c, look.fill, look.stroke, look.weight)
			if look.dashes != "" {
				out.WriteString(",stroke-dasharray:" + look.dashes)
			}
			out.WriteString("\n")
		}
	}
	return out.String()
}
