package why

import (
	"fmt"
	"strings"

	"github.com/grigri-dev/grigri/api/params"
)

// group gathers the causes that were asked about, putting together those that
// are alike: the same words and remedies, and for units the same application.
func (f *findings) group(asked question) [][]cause {
	var groups [][]cause
	index := map[string]int{}
	for _, c := range f.causes {
		if !asked.covers(c) {
			continue
		}
		var application string
		if c.at.Kind == "unit" {
			application, _, _ = strings.Cut(c.at.ID, "/")
		}
		key := fmt.Sprintf("%q %v %v", []string{c.kind, c.at.Kind, application, c.state, c.Error}, c.transient, c.remedies)
		i, seen := index[key]
		if !seen {
			i, index[key], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], c)
	}
	return groups
}

// trace finds what a group of causes holds up, and the chain that best shows it.
func (f *findings) trace(group []cause, asked question) params.Cause {
	roots := make(map[Entity]cause, len(group))
	var queue []Entity
	for _, c := range group {
		roots[c.at], queue = c, append(queue, c.at)
	}
	// Each waiter's way to a root: its own state, and the entity to go to next.
	type step struct {
		state string
		next  Entity
		depth int
	}
	steps := map[Entity]step{}
	top := queue[0]
	for i := 0; i < len(queue) && !group[0].incidental; i++ {
		entity := queue[i]
		if asked.prefers(entity, top, steps[entity].depth > steps[top].depth) {
			top = entity
		}
		for _, waiter := range f.node(entity).waiters {
			if _, isRoot := roots[waiter.CauseEntity]; !isRoot && steps[waiter.CauseEntity].depth == 0 {
				steps[waiter.CauseEntity] = step{waiter.State, entity, steps[entity].depth + 1}
				queue = append(queue, waiter.CauseEntity)
			}
		}
	}

	var chain []params.CauseLink
	shown := map[Entity]bool{top: true}
	for ; steps[top].depth > 0; top = steps[top].next {
		chain = append(chain, params.CauseLink{CauseEntity: top, State: steps[top].state})
		shown[steps[top].next] = true
	}
	root := roots[top]
	if n := f.node(top); len(chain) == 0 && n.leaving && !root.incidental && n.state != root.state {
		chain = append(chain, params.CauseLink{CauseEntity: top, State: n.state})
	}
	traced := params.Cause{
		Kind: root.kind, Transient: root.transient, Incidental: root.incidental, CauseDetails: root.CauseDetails,
		Chain: append(chain, params.CauseLink{CauseEntity: top, State: root.state}),
	}
	for i, entity := range queue {
		switch {
		case shown[entity]:
		case i < len(group):
			traced.Alike = append(traced.Alike, entity)
		default:
			traced.HoldsUp = append(traced.HoldsUp, entity)
		}
	}
	for _, r := range root.remedies {
		words := []string{r.command}
		for i := 0; r.forEach && i < len(group); i++ {
			words = append(words, group[i].at.ID)
		}
		traced.Remedies = append(traced.Remedies, params.Remedy{Advice: r.advice, Command: strings.Join(words, " ")})
	}
	return traced
}

// prefers reports whether a chain should begin at one entity rather than at
// another: at what was asked about if it can, and otherwise far from the root.
func (q question) prefers(entity, other Entity, farther bool) bool {
	for _, set := range []map[Entity]bool{q.named, q.within, q.reached} {
		if set[entity] != set[other] {
			return set[entity]
		}
	}
	return farther
}
