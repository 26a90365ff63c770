package dependency

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"
)

// Install installs a set of manifolds, inputs first. An Engine takes either
// all of them or none.
func Install(installer Installer, manifolds Manifolds) error {
	order := inputsFirst(manifolds)
	if engine, ok := installer.(*Engine); ok {
		return engine.install(order, manifolds)
	}
	for _, name := range order {
		if err := installer.Install(name, manifolds[name]); err != nil {
			return errors.Trace(err)
		}
	}
	return nil
}

// Validate returns an error if the set has a cycle.
func Validate(manifolds Manifolds) error {
	nodes := graph{}
	for _, name := range inputsFirst(manifolds) {
		if _, err := nodes.add(name, manifolds[name]); err != nil {
			return err
		}
	}
	return nil
}

// CheckInputs returns an error that names every input which no manifold in the
// set provides. An engine accepts such inputs, since they may be installed
// afterwards, so call this in a test to catch a misspelling.
func CheckInputs(manifolds Manifolds) error {
	var unknown []string
	for _, name := range slices.Sorted(maps.Keys(manifolds)) {
		for _, input := range manifolds[name].Inputs {
			if _, ok := manifolds[input]; !ok {
				unknown = append(unknown, fmt.Sprintf("%q (an input of %q)", input, name))
			}
		}
	}
	if len(unknown) > 0 {
		return errors.Errorf("no manifold provides %s", strings.Join(unknown, ", "))
	}
	return nil
}

// inputsFirst returns the set's names, each after its inputs unless they form
// a cycle. In that order no name has dependents yet, so graph.add need not search.
func inputsFirst(manifolds Manifolds) []string {
	order := make([]string, 0, len(manifolds))
	seen := make(map[string]bool, len(manifolds))
	var visit func(name string)
	visit = func(name string) {
		manifold, ok := manifolds[name]
		if !ok || seen[name] {
			return
		}
		seen[name] = true
		for _, input := range manifold.Inputs {
			visit(input)
		}
		order = append(order, name)
	}
	for _, name := range slices.Sorted(maps.Keys(manifolds)) {
		visit(name)
	}
	return order
}
