package dependency

import (
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"
)

// graph has a node for every name that is installed or is wanted as an input.
// It never has a cycle.
type graph map[string]*node

type nodeSet map[*node]struct{}

type node struct {
	name       string
	installed  bool
	manifold   Manifold
	inputs     nodeSet
	dependents nodeSet
	// rank is higher than that of every installed input.
	rank float64

	// settlingInputs counts the inputs whose settling is set.
	settlingInputs int
	// holders counts, during shutdown, the dependents not yet released.
	holders int

	progress
}

func (g graph) node(name string) *node {
	n := g[name]
	if n == nil {
		n = &node{name: name, dependents: nodeSet{}}
		g[name] = n
	}
	return n
}

// add installs a manifold under a free name, unless that would make a cycle.
func (g graph) add(name string, manifold Manifold) (*node, error) {
	n := g.node(name)
	manifold.Inputs = slices.Clone(manifold.Inputs)
	n.installed, n.manifold, n.inputs = true, manifold, nodeSet{}
	for _, inputName := range manifold.Inputs {
		input := g.node(inputName)
		if _, repeated := n.inputs[input]; !repeated && input.settling {
			n.settlingInputs++
		}
		n.inputs[input], input.dependents[n] = struct{}{}, struct{}{}
	}
	if cycle := g.place(n); cycle != nil {
		g.remove(n)
		return nil, errors.Errorf("cycle detected at %q (%s)", name, strings.Join(cycle, " needs "))
	}
	return n, nil
}

// remove uninstalls an idle node. Its dependents keep their edges to the name.
func (g graph) remove(n *node) {
	inputs := n.inputs
	*n = node{name: n.name, dependents: n.dependents}
	for input := range inputs {
		delete(input.dependents, n)
		g.dropIfUnused(input)
	}
	g.dropIfUnused(n)
}

func (g graph) dropIfUnused(n *node) {
	if !n.installed && len(n.dependents) == 0 {
		delete(g, n.name)
	}
}

// sorted returns the nodes in order of name.
func (s nodeSet) sorted() []*node {
	return slices.SortedFunc(maps.Keys(s), func(a, b *node) int { return strings.Compare(a.name, b.name) })
}
