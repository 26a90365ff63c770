package state

import (
	"context"
	"maps"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/names"
)

// annotated is a copy of an entity's record, with its key and a pointer to its annotations.
type annotated struct {
	key         string
	record      any
	life        life.Value
	annotations *map[string]string
}

func (v ModelView) annotated(tag names.Tag) (annotated, error) {
	switch id := tag.Id(); tag.(type) {
	case names.ApplicationTag:
		application, err := v.Application(id)
		return annotated{v.keys.application(id), &application, application.Life, &application.Annotations}, err
	case names.MachineTag:
		machine, err := v.Machine(id)
		return annotated{v.keys.machine(id), &machine, machine.Life, &machine.Annotations}, err
	case names.UnitTag:
		unit, err := v.Unit(id)
		return annotated{v.keys.unit(id), &unit, unit.Life, &unit.Annotations}, err
	case names.ModelTag:
		model := v.Model()
		if model.UUID != id {
			return annotated{}, refuse(errors.NotFound, "model %s is not the one that this connection is to", id)
		}
		return annotated{modelKey(id), &model, model.Life, &model.Annotations}, nil
	}
	return annotated{}, refuse(errors.NotSupported, "this controller does not support annotations on a %s", tag.Kind())
}

// Annotations returns those of the model, or of one of its applications, units or machines.
func (v ModelView) Annotations(tag names.Tag) (map[string]string, error) {
	entity, err := v.annotated(tag)
	if err != nil {
		return nil, err
	}
	return *entity.annotations, nil
}

// Annotate changes the given annotations. An empty value deletes its key.
func (m *ModelState) Annotate(ctx context.Context, tag names.Tag, changes map[string]string) error {
	err := m.update(ctx, func(t modelTxn) error {
		entity, err := t.annotated(tag)
		if err != nil {
			return err
		}
		if entity.life != life.Alive {
			return refuse(ErrNotAlive, "it is being removed")
		}
		merged := map[string]string{}
		maps.Copy(merged, *entity.annotations)
		maps.Copy(merged, changes)
		maps.DeleteFunc(merged, func(_, value string) bool { return value == "" })
		*entity.annotations = merged
		t.tx.Put(entity.key, entity.record)
		return checkSize("an entity's annotations", merged, params.MaxAnnotationsSize)
	})
	return errors.Annotatef(err, "cannot annotate %s %s", tag.Kind(), tag.Id())
}
