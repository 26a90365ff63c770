package why

import (
	"fmt"
	"time"

	"github.com/grigri-dev/grigri/api/params"
)

// failureMemory is how long a migration that failed is worth a mention, since nothing else clears it.
const failureMemory = time.Hour

// failedMigration is for whoever did not wait for the outcome.
func failedMigration(f *findings) {
	m := f.Migration
	if m.Phase != params.PhaseAbortDone || m.Withdrawn || f.Now.Sub(m.Since) > failureMemory {
		return
	}
	c := cause{kind: "failed-migration", state: "has kept the model, which could not move to " + m.Target.Alias, incidental: true}
	c.Since, c.Error = m.Since, m.Problem
	c.remedies = []remedy{run("Once the cause is mended, try again", fmt.Sprintf("grigri migrate %s/%s %s", f.Model.Owner, f.Model.Name, m.Target.Alias))}
	f.root(controllerEntity(), c)
}

// migrating explains a model that is moving between controllers.
func migrating(f *findings) {
	m := f.Migration
	if !m.Phase.Running() {
		return
	}
	if m.Phase.Moved() || m.Phase == params.PhaseArrival {
		// The agents are between the two controllers, and nothing is wrong with them.
		f.Absent = nil
	}
	deadline := "due by"
	if f.Now.After(m.Deadline()) {
		deadline = "overdue since"
	}
	c := cause{
		kind:      "migration",
		state:     fmt.Sprintf("is migrating the model to %s: phase %s, %s %s, is %s", m.Target.Alias, m.Phase, deadline, m.Deadline().Format("15:04:05Z"), f.MigrationActivity),
		transient: m.Problem == "" && f.Now.Before(m.Deadline()),
	}
	c.Since, c.Error, c.Failures = m.Since, m.Problem, m.Failures
	switch abort := "grigri migrate --abort " + f.Model.Owner + "/" + f.Model.Name; {
	case m.Abortable():
		c.remedies = []remedy{run("To keep the model here", abort)}
	case c.transient || m.Phase == params.PhaseAbort:
	case m.Phase == params.PhaseArrival:
		c.remedies = []remedy{run("To go on without the instances", abort+" --force")}
	case m.Phase.Moved():
		c.remedies = []remedy{{advice: "Controller " + m.Target.Alias + " owns the model. See that it runs, and ask it why"}}
	default:
		c.remedies = []remedy{
			{advice: "Start controller " + m.Target.Alias + ", which alone knows whether it has taken the model"},
			run("Only if it is gone for good", abort+" --force"),
		}
	}
	f.root(controllerEntity(), c)
}
