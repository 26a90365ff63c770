package charm

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/yamlin"
)

// Assumption is a feature that a charm needs, or a group of them.
type Assumption struct {
	// Feature is such as "juju" or "k8s-api", and empty in a group.
	Feature string `json:"feature,omitempty"`
	// Operator is ">=" or "<", or empty if any version will do.
	Operator string         `json:"operator,omitempty"`
	Version  version.Number `json:"version,omitzero"`

	AnyOf []Assumption `json:"any-of,omitempty"`
	AllOf []Assumption `json:"all-of,omitempty"`
}

// CheckSupported returns an errors.NotSupported if the charm cannot run on
// machines whose agents have the given version.
func (m Meta) CheckSupported(agent version.Number) error {
	if len(m.Containers) > 0 || slices.Contains(m.Series, "kubernetes") {
		return errors.NewNotSupported(nil, fmt.Sprintf("charm %q is for Kubernetes, and Grigri runs machine charms", m.Name))
	}
	for _, a := range m.Assumes {
		if !a.met(agent) {
			return errors.NewNotSupported(nil, fmt.Sprintf("charm %q assumes %s, and this model offers juju %s on machines", m.Name, a, agent))
		}
	}
	return nil
}

func (a Assumption) met(agent version.Number) bool {
	switch {
	case len(a.AnyOf) > 0:
		return slices.ContainsFunc(a.AnyOf, func(a Assumption) bool { return a.met(agent) })
	case a.Feature == "":
		return !slices.ContainsFunc(a.AllOf, func(a Assumption) bool { return !a.met(agent) })
	case a.Feature != "juju":
		return false
	}
	return (agent.Compare(a.Version) < 0) == (a.Operator == "<")
}

func (a Assumption) String() string {
	if a.Operator != "" {
		return fmt.Sprintf("%s %s %s", a.Feature, a.Operator, a.Version)
	} else if a.Feature != "" {
		return a.Feature
	}
	group, joint := a.AllOf, " and "
	if len(a.AnyOf) > 0 {
		group, joint = a.AnyOf, " or "
	}
	parts := make([]string, len(group))
	for i, member := range group {
		parts[i] = member.String()
	}
	return "(" + strings.Join(parts, joint) + ")"
}

func (p *parser) assumptions(list yamlin.Node) []Assumption {
	var all []Assumption
	for _, item := range p.items(list) {
		if !item.IsMap() {
			all = append(all, p.feature(item, p.text(item)))
			continue
		}
		for _, group := range p.entries(item) {
			switch group.Key {
			case "any-of":
				all = append(all, Assumption{AnyOf: p.assumptions(group.Value)})
			case "all-of":
				all = append(all, Assumption{AllOf: p.assumptions(group.Value)})
			default:
				p.fail(group.Value.Errorf("want any-of or all-of"))
			}
		}
	}
	return all
}

var featurePattern = regexp.MustCompile(`^([a-z][a-z0-9-]*)\s*(?:(>=|<)\s*(\d{1,6})(\.\d{1,6})?(\.\d{1,6})?([.-][\w.]+)?)?$`)

func (p *parser) feature(n yamlin.Node, text string) Assumption {
	match := featurePattern.FindStringSubmatch(strings.TrimSpace(text))
	if match == nil {
		p.fail(n.Errorf(`want a feature such as "juju >= 3.1", got %.60q`, text))
		return Assumption{}
	}
	a := Assumption{Feature: match[1], Operator: match[2]}
	if a.Operator != "" {
		number := match[3] + match[4] + match[5]
		a.Version = version.MustParse(number + strings.Repeat(".0", 2-strings.Count(number, ".")))
	}
	return a
}
