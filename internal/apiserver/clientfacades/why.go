package clientfacades

import (
	"context"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/why"
	"github.com/grigri-dev/grigri/names"
)

// absencePatience is how long an explanation waits for what other controllers know of agents.
const absencePatience = time.Second

// explainer answers "grigri why".
type explainer struct {
	absences facade.Question[struct{}, map[string]why.Absence]
	vitals   vitalsQuestion
}

func registerWhy(r *facade.Registry) {
	e := explainer{facade.NewQuestion(r, "absences", func(_ context.Context, c *facade.Context, _ struct{}) (map[string]why.Absence, error) {
		return c.Absences.In(c.ModelUUID), nil
	}), newVitalsQuestion(r)}
	facade.Method(r.Facade("Why", facade.OnModel, 1), "Explain", facade.ModelReader, e.explain)
}

func (e explainer) explain(ctx context.Context, c *facade.Context, args params.WhyArgs) (params.Explanation, error) {
	snapshot, err := state.ReadModel(ctx, c.Model, func(v state.ModelView) (why.Snapshot, error) { return why.Read(v), nil })
	if err != nil {
		return params.Explanation{}, err
	}
	absent := slices.DeleteFunc(snapshot.Agents(), func(agent names.Tag) bool { return c.Presence.Connected(c.ModelUUID, agent) })
	if len(absent) > 0 {
		known := e.gatherAbsences(ctx, c)
		for _, agent := range absent {
			snapshot.Absent[why.EntityOf(agent)] = known[agent.String()]
		}
	}
	snapshot.Vitals = e.vitals.ask(ctx, c)
	snapshot.Now = c.Clock.Now().UTC()
	return why.Explain(snapshot, args.Subjects...), nil
}

// gatherAbsences does without a controller that is slow to answer.
func (e explainer) gatherAbsences(ctx context.Context, c *facade.Context) map[string]why.Absence {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer c.Clock.AfterFunc(absencePatience, cancel).Stop()
	known := map[string]why.Absence{}
	for answer := range e.absences.AskAll(ctx, c, struct{}{}) {
		for tag, absence := range answer.Value {
			known[tag] = known[tag].With(absence)
		}
	}
	return known
}

func cancelHook(ctx context.Context, c *facade.Context, args params.Entity) (result params.CancelledHook, _ error) {
	tag, err := parseTag(names.ParseUnitTag, args.Tag)
	if err != nil {
		return result, err
	}
	if _, err := state.ReadModel(ctx, c.Model, func(v state.ModelView) (state.Unit, error) { return v.Unit(tag.Id()) }); err != nil {
		return result, err
	}
	if !c.Presence.Connected(c.ModelUUID, tag) {
		return result, refuse(errors.NotValid, "cannot cancel the hook of %[1]s: its agent is not connected\nSee why with \"grigri why %[1]s\".", tag.Id())
	}
	result.Hook, err = c.Model.CancelHook(ctx, tag.Id())
	return result, err
}
