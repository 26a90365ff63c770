package why

import (
	"fmt"

	"github.com/grigri-dev/grigri/internal/vitals"
)

// Vitals is what a machine has told the controller that it is connected to.
type Vitals struct {
	vitals.Machine
	// Controller is the id of that controller's machine.
	Controller string
}

// skewedClocks explains why a machine's times look wrong. Nothing waits for a
// clock to be set: leases and retries count elapsed time.
func skewedClocks(f *findings) {
	for _, machine := range f.Machines {
		heard := f.Vitals[machine.ID]
		if heard.Skew.Abs() <= vitals.SkewLimit {
			continue
		}
		f.root(machineEntity(machine.ID), cause{
			kind: "clock-skew", incidental: true,
			state: fmt.Sprintf("has a clock that is %s that of controller machine %s, so its log times and its secrets' deadlines are out by as much",
				vitals.Offset(heard.Skew), heard.Controller),
			remedies: []remedy{run("To see which clock is wrong, and how to set it", "grigri doctor")},
		})
	}
}
