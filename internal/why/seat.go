package why

import (
	"time"

	"github.com/grigri-dev/grigri/internal/state"
)

// seats notes the controller machines that are joining or leaving the store.
func seats(f *findings) {
	for _, machine := range f.Machines {
		switch entity, seat := machineEntity(machine.ID), machine.Seat; {
		case !machine.IsController:
		case seat.Leaving != nil:
			f.waits(entity, withReason("is leaving the controllers", seat.Problem), time.Time{})
		case seat.Stage != state.Voting:
			f.waits(entity, withReason("is joining the controllers", seat.Problem), machine.Status.Agent.Since)
		case seat.Problem != "":
			f.waits(entity, withReason("is a controller that is held up", seat.Problem), time.Time{})
		}
	}
}
