package why

import (
	"strings"

	"github.com/grigri-dev/grigri/internal/status"
)

// busyAgents notes, in its own words, what any other unit that is not idle is doing.
func busyAgents(f *findings) {
	for _, unit := range f.working() {
		entity, agent := unitEntity(unit.Name), unit.Agent
		n := f.node(entity)
		switch {
		case n.hasCause || len(n.waitsFor) > 0:
		case agent.Status == status.Failed:
			f.waits(entity, withReason("is restarting its uniter, which failed", agent.Message), agent.Since)
		case agent.Status == status.Rebooting || agent.Status == status.Executing && strings.HasPrefix(agent.Message, "waiting for machine"):
			f.waits(entity, "is "+agent.Message, agent.Since, machineEntity(unit.MachineID))
		case agent.Status == status.Executing:
			f.waits(entity, "is "+agent.Message, agent.Since)
		}
	}
}
