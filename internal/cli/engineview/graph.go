package engineview

import (
	"slices"
	"strings"

	"github.com/grigri-dev/grigri/internal/cli/terminal"
)

// graph is the engine's dependencies, less those that a longer path implies.
// Nearly every worker needs the agent and the connection, and a line for each would hide the rest.
type graph struct {
	names []string
	// depth is the length of a worker's longest chain of inputs.
	depth  map[string]int
	inputs map[string][]string
}

func (r Report) graph() graph {
	g := graph{names: terminal.SortedKeys(r.Manifolds), depth: map[string]int{}, inputs: map[string][]string{}}
	ancestors := map[string]map[string]bool{}
	entered := map[string]bool{}
	var visit func(name string)
	visit = func(name string) {
		if _, installed := r.Manifolds[name]; !installed || entered[name] {
			return
		}
		entered[name] = true
		all := map[string]bool{}
		var direct []string
		for _, input := range slices.Compact(slices.Sorted(slices.Values(r.Manifolds[name].Inputs))) {
			// An input that is left unvisited is not installed, or would close a cycle.
			if visit(input); ancestors[input] != nil {
				direct = append(direct, input)
				g.depth[name] = max(g.depth[name], g.depth[input]+1)
				for ancestor := range ancestors[input] {
					all[ancestor] = true
				}
			}
		}
		g.inputs[name] = slices.DeleteFunc(direct, func(input string) bool { return all[input] })
		for _, input := range g.inputs[name] {
			all[input] = true
		}
		ancestors[name] = all
	}
	for _, name := range g.names {
		visit(name)
	}
	return g
}

// group is workers with the same inputs and the same dependents, which can share their arrows.
type group struct {
	id      int
	members []string
	inputs  []*group
	depth   int
}

// groups returns each after its inputs.
func (g graph) groups() []*group {
	dependents := map[string][]string{}
	for _, name := range g.names {
		for _, input := range g.inputs[name] {
			dependents[input] = append(dependents[input], name)
		}
	}
	var groups []*group
	byEdges, byMember := map[[2]string]*group{}, map[string]*group{}
	for _, name := range slices.SortedStableFunc(slices.Values(g.names), func(a, b string) int { return g.depth[a] - g.depth[b] }) {
		edges := [2]string{strings.Join(g.inputs[name], "\n"), strings.Join(dependents[name], "\n")}
		own := byEdges[edges]
		if own == nil {
			own = &group{id: len(groups), depth: g.depth[name]}
			for _, input := range g.inputs[name] {
				if !slices.Contains(own.inputs, byMember[input]) {
					own.inputs = append(own.inputs, byMember[input])
				}
			}
			byEdges[edges], groups = own, append(groups, own)
		}
		own.members, byMember[name] = append(own.members, name), own
	}
	return groups
}

// look is how a condition is drawn. The word and the border each tell it without the colour.
type look struct {
	word         string
	fill, stroke string
	weight       int
	dashes       string
}

func (c condition) look() look {
	return [...]look{
		failing:  {"FAILING", "#ffd6d1", "#b3261e", 3, ""},
		changing: {"changing", "#dbeafe", "#1d4ed8", 2, "2 2"},
		heldUp:   {"held up", "#fff0c2", "#a15c00", 2, "6 3"},
		running:  {"running", "#dff3e3", "#2e7d43", 1, ""},
		resting:  {"stopped", "#f1f1f1", "#777777", 1, "2 3"},
		drawn:    {"", "#ffffff", "#444444", 1, ""},
	}[c]
}

// word says a worker's condition.
func (r Report) word(name string) string {
	if r.condition(name) == changing {
		return terminal.Line(r.Manifolds[name].State)
	}
	return r.condition(name).look().word
}
