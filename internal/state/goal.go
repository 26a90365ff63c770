package state

import (
	"maps"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/agentapi"
)

// GoalState returns the units of a unit's application, and what is at the far
// end of its relations, whether or not they have started.
func (v ModelView) GoalState(name string) (agentapi.GoalState, error) {
	unit, err := v.Unit(name)
	if err != nil {
		return agentapi.GoalState{}, err
	}
	goal := agentapi.GoalState{Units: v.unitGoals(v.Units(unit.Application())), Relations: map[string]agentapi.Goals{}}
	for _, relation := range v.unitRelations(unit) {
		if relation.IsPeer() {
			continue
		}
		own, other, _ := relation.Ends(unit.Application())
		goals := v.unitGoals(v.counterparts(relation, unit))
		goals[other.Application] = agentapi.Goal{Status: string(v.relationStatus(relation)), Since: relation.Created}
		maps.Copy(goals, goal.Relations[own.Name])
		goal.Relations[own.Name] = goals
	}
	return goal, nil
}

func (v ModelView) unitGoals(units []Unit) agentapi.Goals {
	goals := agentapi.Goals{}
	for _, unit := range units {
		workload := v.unitOverview(unit).Workload
		switch v.effectiveLife(unit) {
		case life.Alive:
			goals[unit.Name] = agentapi.Goal{Status: string(workload.Status), Since: workload.Since}
		case life.Dying:
			goals[unit.Name] = agentapi.Goal{Status: string(life.Dying), Since: workload.Since}
		}
	}
	return goals
}
