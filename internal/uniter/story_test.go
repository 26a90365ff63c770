package uniter_test

import (
	"slices"
	"strings"
)

// story is what a charm has learnt from the runs that committed. It checks each against those before.
type story struct {
	require func(ok bool, rule string)

	hooks, actions []string
	config         string
	relations      map[string]*relationView
}

type relationView struct {
	broken bool
	// owed is the unit that has joined and not yet changed.
	owed    string
	members map[string]string
}

func (s *story) hear(hook, relation, unit, value string) {
	if hook == "action" {
		s.actions = append(s.actions, value)
		return
	}
	heard := func(hook string) bool { return slices.Contains(s.hooks, hook) }
	s.require((hook == "install") == (len(s.hooks) == 0), "install comes first, and once")
	s.require((hook == "start") == (heard("config-changed") && !heard("start")), "start directly follows the first config-changed, once")
	s.require((hook == "remove") == heard("stop") && !heard("remove"), "remove directly follows stop, and is last")
	switch event, ofRelation := strings.CutPrefix(hook, "in-relation-"); {
	case ofRelation:
		s.require(event == "created" || heard("start"), "only created comes before start")
		s.hearRelation(event, relation, unit, value)
	case hook == "config-changed":
		s.require(value != s.config || !heard(hook), "config-changed has a cause, and commits once")
		s.config = value
	case hook == "stop":
		for _, view := range s.relations {
			s.require(view.broken, "relations end before the unit stops")
		}
	}
	s.hooks = append(s.hooks, hook)
}

func (s *story) hearRelation(event, relation, unit, value string) {
	view := s.relations[relation]
	s.require((view == nil) == (event == "created"), "created comes first, and once")
	if view == nil {
		s.relations[relation] = &relationView{members: map[string]string{}}
		return
	}
	s.require(!view.broken, "broken comes last")
	s.require(view.owed == "" || event == "changed" && unit == view.owed, "changed follows joined")
	view.owed = ""
	_, member := view.members[unit]
	switch event {
	case "joined":
		s.require(!member, "a unit joins once")
		view.members[unit], view.owed = "", unit
	case "changed":
		s.require(member, "only a member changes")
		view.members[unit] = value
	case "departed":
		s.require(member, "only a member departs")
		delete(view.members, unit)
	case "broken":
		s.require(len(view.members) == 0, "broken follows every departure")
		view.broken = true
	}
}
