package why

import (
	"slices"
	"strings"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/names"
)

// failingWorkers explains workers that keep failing, in any engine.
func failingWorkers(f *findings) {
	if !f.noteWorkers(modelEngine(), "grigri debug-log --replay --no-tail --level ERROR") && f.Status.Status == status.Available && f.Status.Message != "" {
		c := cause{kind: "failing-worker", state: "cannot use the model's cloud"}
		c.Error = f.Status.Message
		c.remedies = []remedy{run("Mend what the error names. To follow the retries", "grigri engine model")}
		f.root(modelEngine(), c)
	}
	for _, machine := range f.Machines {
		if entity := machineEntity(machine.ID); f.present(entity) {
			f.noteWorkers(entity, logOf(names.NewMachineTag(machine.ID)))
		}
	}
	for _, unit := range f.units {
		switch entity := unitEntity(unit.Name); {
		case f.present(entity):
			f.noteWorkers(entity, logOf(names.NewUnitTag(unit.Name)))
		case len(f.Failing[entity]) > 0 && f.Failing[entity][0].Name == agentapi.DeployerWorker && f.present(machineEntity(unit.MachineID)):
			f.noteWorkers(entity, logOf(names.NewMachineTag(unit.MachineID)))
		}
	}
}

func logOf(agent names.Tag) string {
	return "grigri debug-log --replay --no-tail --include " + agent.String()
}

// noteWorkers reports whether the entity's engine has any.
func (f *findings) noteWorkers(entity Entity, logCommand string) bool {
	for _, worker := range f.Failing[entity] {
		c := cause{kind: "failing-worker", state: "has a worker that keeps failing: " + worker.Name}
		c.Since, c.Error, c.Failures, c.NextRetry = worker.Since, worker.Error, worker.Failures, worker.NextAttempt
		c.remedies = []remedy{run("Mend what the error names, and the worker recovers by itself. For more", logCommand)}
		if c.incidental = isChore(worker.Name); !c.incidental {
			c.remedies = append(c.remedies, f.giveUp(entity, "If it cannot be mended, remove the "+entity.Kind)...)
		}
		f.root(entity, c)
	}
	return len(f.Failing[entity]) > 0
}

// isChore reports whether a worker is one that no hook, deployment or removal waits for.
func isChore(name string) bool {
	return strings.HasSuffix(name, "-pruner") || strings.HasSuffix(name, "-reporter") || strings.HasPrefix(name, "ssh-") ||
		slices.Contains([]string{
			"api-address-updater", "charm-revision-updater", "disk-manager", "firewaller", "host-firewall",
			"image-metadata-updater", "instance-poller", "log-sender", "logging-config-updater",
		}, name)
}
