package uniter

import (
	"context"
	"maps"
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/uniter/hook"
	"github.com/grigri-dev/grigri/internal/uniter/hookcontext"
	"github.com/grigri-dev/grigri/internal/uniter/resolver"
)

func (u *Uniter) enterRelation(ctx context.Context, d decision) error {
	entered, err := u.client.EnterRelation(ctx, d.Relation.ID)
	if err != nil {
		return errors.Annotatef(err, "cannot enter relation %s", d.Relation)
	}
	if !entered {
		u.refused[d.Relation.ID] = true
		return nil
	}
	u.progress.Apply(d.Operation, d.Remote)
	return u.save()
}

func (u *Uniter) leaveRelation(ctx context.Context, relation hook.Relation) error {
	return errors.Annotatef(u.client.LeaveRelation(ctx, relation.ID), "cannot leave relation %s", relation)
}

// withRefusals leaves out the relations that the unit was too late to enter.
func (u *Uniter) withRefusals(relations map[int]resolver.RemoteRelation) map[int]resolver.RemoteRelation {
	if len(u.refused) == 0 {
		return relations
	}
	relations = maps.Clone(relations)
	for id := range u.refused {
		if _, exists := relations[id]; !exists {
			delete(u.refused, id)
		}
		delete(relations, id)
	}
	return relations
}

// visibleRelations returns the relations as the hook tools show them during a hook.
func (u *Uniter) visibleRelations(d decision) []hookcontext.Relation {
	var visible []hookcontext.Relation
	for _, id := range slices.Sorted(maps.Keys(u.progress.Relations)) {
		known := u.progress.Relations[id]
		members := slices.Collect(maps.Keys(known.Members))
		if d.Hook.IsRelation() && d.Hook.Relation.ID == id {
			switch d.Hook.Kind {
			case hook.RelationJoined:
				members = append(members, d.Hook.RemoteUnit)
			case hook.RelationDeparted:
				members = slices.DeleteFunc(members, func(unit string) bool { return unit == d.Hook.RemoteUnit })
			}
		} else if !known.Created {
			continue
		}
		slices.Sort(members)
		visible = append(visible, hookcontext.Relation{
			Relation: known.Relation,
			Members:  members,
			Broken:   !known.Peer && !d.Relations[id].Alive && len(known.Members) == 0,
		})
	}
	return visible
}
