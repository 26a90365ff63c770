package why

import "github.com/grigri-dev/grigri/internal/status"

// workloads passes on what charms that are at rest say they lack.
func workloads(f *findings) {
	note := func(entity Entity, info status.Info) {
		if info.Status != status.Blocked && info.Status != status.Waiting && info.Status != status.Maintenance {
			return
		}
		c := cause{kind: "charm-status", incidental: true, transient: info.Status != status.Blocked && !f.overdue(info.Since)}
		c.state, c.Since = withReason("has a charm that says "+string(info.Status), info.Message), info.Since
		f.root(entity, c)
	}
	for _, application := range f.Applications {
		if entity := applicationEntity(application.Name); application.StatusSet && !f.node(entity).leaving {
			note(entity, application.Status)
		}
	}
	for _, unit := range f.working() {
		if unit.Agent.Status == status.Idle && !f.leaving(unit) {
			note(unitEntity(unit.Name), unit.Workload)
		}
	}
}
