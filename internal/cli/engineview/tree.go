package engineview

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Tree puts each cause of trouble at the top, above the workers that wait for it.
// Any other worker is beneath the input with the longest chain of its own.
func (r Report) Tree(title string, now time.Time, colour bool) string {
	g := r.graph()
	parents := map[string]string{}
	below := map[string][]string{}
	for _, name := range r.byCondition() {
		parent := r.parent(g, name)
		// While an engine stops, workers wait for their dependents.
		for above := parent; above != ""; above = parents[above] {
			if above == name {
				parent = ""
				break
			}
		}
		parents[name], below[parent] = parent, append(below[parent], name)
	}

	rows := r.newRows(now, colour)
	var add func(name, branch, trunk string)
	add = func(name, branch, trunk string) {
		m, kids := r.Manifolds[name], below[name]
		if parent := parents[name]; parent != "" && parent == m.WaitingFor && (r.condition(name) == heldUp || parent != m.RootCause) {
			// The rows above give the cause.
			m.Reason, m.Error = fmt.Sprintf("waiting for %q", parent), ""
		}
		rows.add(branch, name, m)
		nested := children(m.Own)
		for i := range len(nested) + len(kids) {
			branch, next := "├─ ", "│  "
			if i == len(nested)+len(kids)-1 {
				branch, next = "└─ ", "   "
			}
			if i < len(nested) {
				rows.addChild(trunk+branch+"runs ", nested[i])
			} else {
				add(kids[i-len(nested)], trunk+branch, trunk+next)
			}
		}
	}
	for _, name := range below[""] {
		if name != "" {
			add(name, "", "")
		}
	}
	return rows.under(title)
}

func (r Report) parent(g graph, name string) string {
	waitingFor := r.Manifolds[name].WaitingFor
	if _, installed := r.Manifolds[waitingFor]; installed {
		return waitingFor
	}
	if r.condition(name) < heldUp || len(g.inputs[name]) == 0 {
		return ""
	}
	return slices.MaxFunc(g.inputs[name], func(a, b string) int { return cmp.Compare(g.depth[a], g.depth[b]) })
}
