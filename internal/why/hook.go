package why

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/status"
)

// failedHooks explains units in error.
func failedHooks(f *findings) {
	for _, unit := range f.working() {
		failure := unit.Workload
		if failure.Status != status.Error {
			continue
		}
		c := cause{kind: "failed-hook", CauseDetails: lastFailure(failure.Data)}
		c.Since = cmp.Or(parseTime(failure.Data[status.KeyFailingSince]), failure.Since)
		c.NextRetry = parseTime(failure.Data[status.KeyNextRetry])
		outcome := "failed"
		if c.ExitCode != 0 {
			outcome = fmt.Sprintf("exited %d", c.ExitCode)
		}
		c.state = fmt.Sprintf("is in error: its %s hook %s", failure.Data[status.KeyHook], outcome)
		c.remedies = []remedy{
			runOnEach("Once the cause is mended, run the hook again", "grigri resolved"),
			runOnEach("To go on without the hook", "grigri resolved --no-retry"),
		}
		f.root(unitEntity(unit.Name), c)
	}
}

func lastFailure(data map[string]string) params.CauseDetails {
	details := params.CauseDetails{
		Error: data[status.KeyError], Failures: parseCount(data[status.KeyFailures]), ExitCode: parseCount(data[status.KeyExitCode]),
	}
	if output := data[status.KeyOutput]; output != "" {
		details.Output = strings.Split(output, "\n")
	}
	return details
}

// runningHooks explains units that are in a hook. Only its agent can say that
// one is slow: a long run of hooks of one name leaves the status as it was.
func runningHooks(f *findings) {
	for _, unit := range f.working() {
		agent := unit.Agent
		if agent.Status != status.Executing || agent.Data[status.KeyHook] == "" {
			continue
		}
		c := cause{kind: "running-hook", state: "is running its " + agent.Data[status.KeyHook] + " hook", CauseDetails: lastFailure(agent.Data)}
		started := parseTime(agent.Data[status.KeyStarted])
		c.Since = cmp.Or(started, agent.Since)
		if c.Failures > 0 {
			c.state += " again, after it failed"
		}
		c.transient = started.IsZero() && c.Failures == 0
		c.remedies = []remedy{runOnEach("If the hook will never finish, end it", "grigri cancel-hook")}
		f.root(unitEntity(unit.Name), c)
	}
}
