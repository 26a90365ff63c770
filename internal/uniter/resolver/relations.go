package resolver

import (
	"maps"
	"slices"

	"github.com/grigri-dev/grigri/internal/uniter/hook"
)

// relationCreated enters each new relation and then announces it.
func relationCreated(local Local, remote Remote) Operation {
	for _, id := range slices.Sorted(maps.Keys(remote.Relations)) {
		known, now := local.Relations[id], remote.Relations[id]
		switch {
		case !now.Alive:
		case known == nil:
			return Operation{Action: EnterRelation, Relation: now.Relation}
		case !known.Created && !now.Implicit:
			return run(hook.Hook{Kind: hook.RelationCreated, Relation: now.Relation})
		}
	}
	return Operation{}
}

// relationHooks takes relations in order of id, with peer relations last.
func relationHooks(local Local, remote Remote) Operation {
	ids := slices.Sorted(maps.Keys(local.Relations))
	for _, peer := range []bool{false, true} {
		for _, id := range ids {
			if known := local.Relations[id]; known.Peer == peer {
				if op := nextInRelation(known, remote); op.Action != Wait {
					return op
				}
			}
		}
	}
	return Operation{}
}

func nextInRelation(known *LocalRelation, remote Remote) Operation {
	now, exists := remote.Relations[known.ID]
	ending := remote.Dying || !now.Alive
	announce := func(kind hook.Kind, unit string, version int64) Operation {
		return run(hook.Hook{Kind: kind, Relation: known.Relation, RemoteUnit: unit, Version: version})
	}

	if now.Implicit && !ending {
		return Operation{}
	}
	// Any other relation that the charm has not heard of is here only if it is ending.
	if !known.Created {
		return Operation{Action: LeaveRelation, Relation: known.Relation}
	}
	if unit := known.ChangedOwed; unit != "" && exists {
		return announce(hook.RelationChanged, unit, now.Members[unit])
	}
	if unit := firstUnit(known.Members, func(unit string) bool { return ending || !has(now.Members, unit) }); unit != "" {
		op := announce(hook.RelationDeparted, unit, 0)
		op.Hook.DepartingUnit = unit
		if remote.Dying {
			op.Hook.DepartingUnit = remote.Unit
		}
		return op
	}
	if ending && known.Peer {
		// Peer relations are never broken: stop and remove can still read them.
		return Operation{}
	}
	if ending {
		return announce(hook.RelationBroken, "", 0)
	}
	if now.ApplicationVersion != known.ApplicationVersion {
		return announce(hook.RelationChanged, "", now.ApplicationVersion)
	}
	if unit := firstUnit(now.Members, func(unit string) bool { return !has(known.Members, unit) }); unit != "" {
		return announce(hook.RelationJoined, unit, now.Members[unit])
	}
	if unit := firstUnit(now.Members, func(unit string) bool { return now.Members[unit] != known.Members[unit] }); unit != "" {
		return announce(hook.RelationChanged, unit, now.Members[unit])
	}
	return Operation{}
}

// firstUnit returns the first matching unit in string order, or "".
func firstUnit(members map[string]int64, matches func(string) bool) string {
	var found string
	for unit := range members {
		if (found == "" || unit < found) && matches(unit) {
			found = unit
		}
	}
	return found
}

func has(members map[string]int64, unit string) bool {
	_, ok := members[unit]
	return ok
}
