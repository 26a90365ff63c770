package why

import (
	"fmt"
	"strings"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/status"
)

// machineLock notes who waits for a machine's lock, and who holds it.
func machineLock(f *findings) {
	for _, unit := range f.working() {
		// A unit in error may be waiting to retry.
		for _, info := range []status.Info{unit.Agent, unit.Workload} {
			if holder := info.Data[status.KeyLockHolder]; holder != "" {
				f.waits(unitEntity(unit.Name), "is waiting for the machine lock, which "+holder+" holds", info.Since, lockHolder(holder))
			}
		}
	}
	for _, agent := range f.Agents() {
		entity := EntityOf(agent)
		for _, task := range f.Tasks[entity] {
			_, holder, waiting := strings.Cut(task.Message, agentapi.HeldBy)
			if waiting && task.Status == agentapi.TaskPending && f.present(entity) {
				holder, _, _ = strings.Cut(holder, " (")
				f.waits(entity, fmt.Sprintf("is waiting to run task %d, for a lock that %s holds", task.ID, holder), task.Enqueued, lockHolder(holder))
			}
		}
	}
}

func lockHolder(name string) Entity {
	if id, isMachine := strings.CutPrefix(name, "machine "); isMachine {
		return machineEntity(id)
	}
	return unitEntity(name)
}
