package clientfacades

import (
	"context"

	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/vitals"
	"github.com/grigri-dev/grigri/internal/why"
)

// ping takes in the vitals that an agent sends along.
func ping(_ context.Context, c *facade.Context, report vitals.Report) error {
	if c.Caller.Is(facade.Machine | facade.Unit) {
		c.Metrics.Add(report.Counts)
	}
	if c.Caller.Is(facade.Machine) {
		c.Vitals.Note(c.ModelUUID, c.Caller.Tag.Id(), report, c.Clock.Now())
	}
	return nil
}

// fullDisk is a status message for a machine that has told this controller of a full disk, or is empty.
func fullDisk(c *facade.Context, id string) string {
	if disk, full := c.Vitals.Machine(c.ModelUUID, id).FullDisk(); full {
		return "disk full: " + disk.String()
	}
	return ""
}

// vitalsQuestion asks for the vitals of a model's machines.
type vitalsQuestion struct {
	facade.Question[struct{}, []vitals.Machine]
}

func newVitalsQuestion(r *facade.Registry) vitalsQuestion {
	return vitalsQuestion{facade.NewQuestion(r, "vitals", func(_ context.Context, c *facade.Context, _ struct{}) ([]vitals.Machine, error) {
		return c.Vitals.Machines(c.ModelUUID), nil
	})}
}

// ask returns them by machine id, from the controllers that answer in time.
func (q vitalsQuestion) ask(ctx context.Context, c *facade.Context) map[string]why.Vitals {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer c.Clock.AfterFunc(absencePatience, cancel).Stop()
	all := map[string]why.Vitals{}
	for answer := range q.AskAll(ctx, c, struct{}{}) {
		for _, machine := range answer.Value {
			all[machine.ID] = why.Vitals{Machine: machine, Controller: answer.Controller}
		}
	}
	return all
}
