package state

import (
	"fmt"
	"slices"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/internal/store"
)

// AssignableUnits names the waiting units that can have a machine now, oldest first.
func (v ModelView) AssignableUnits() []string {
	units := v.UnassignedUnits()
	if len(units) == 0 || v.startsMachines() {
		return units
	}
	hosts := v.matchHosts(units)
	return slices.DeleteFunc(units, func(unit string) bool { return hosts[unit].ID == "" })
}

// emptyHosts returns the enrolled machines that host nothing.
func (v ModelView) emptyHosts() []Machine {
	return slices.DeleteFunc(v.Machines(), func(machine Machine) bool {
		return !machine.Enrolled || machine.IsController || machine.Life != life.Alive ||
			store.Any(v.r, v.keys.hosted(machine.ID)) || v.HasContainers(machine.ID)
	})
}

// matchHosts gives each waiting unit in turn the first empty host that suits it, while any does.
func (v ModelView) matchHosts(units []string) map[string]Machine {
	matched, unlucky := make(map[string]Machine), make(map[string]bool)
	hosts := v.emptyHosts()
	for _, unit := range units {
		name := applicationOf(unit)
		if unlucky[name] || !store.Has(v.r, v.keys.unassigned()+unit) {
			continue
		}
		application := lookup[Application](v.r, v.keys.application(name))
		i := slices.IndexFunc(hosts, func(host Machine) bool { return v.unsuitable(host, application) == "" })
		if i < 0 || application.Life != life.Alive || v.Model().Life != life.Alive {
			unlucky[name] = true
			continue
		}
		matched[unit] = hosts[i]
		hosts = slices.Delete(hosts, i, i+1)
	}
	return matched
}

// unsuitable says why a host cannot take a unit of the application, or is empty if it can.
func (v ModelView) unsuitable(host Machine, application Application) string {
	// Until its agent has started, its enrolment may yet be undone.
	if v.MachineStatus(host.ID).Agent.Status != status.Started {
		return "has not started"
	}
	ch := lookup[Charm](v.r, v.keys.charm(application.CharmURL))
	if !application.Forced && host.Base != application.Base && len(ch.Bases()) > 0 {
		return fmt.Sprintf("runs %s, not %s", host.Base, application.Base)
	}
	if arch := host.Instance.Specs().Arch; arch != nil && !application.Forced && !ch.RunsOn(host.Base, *arch) {
		return "is " + *arch + ", for which the charm was not built"
	}
	if v.checkPlacement(application, host) != nil {
		return "cannot run the application's subordinates"
	}
	want := application.Constraints.WithFallbacks(v.Model().Constraints)
	if want.Tags != nil {
		for _, tag := range *want.Tags {
			if host.Constraints.Tags == nil || !slices.Contains(*host.Constraints.Tags, tag) {
				return "lacks the tag " + tag
			}
		}
	}
	return host.Instance.Shortfall(want)
}

// whyNoHost says what keeps an application's waiting units from having a
// machine. It is empty if nothing does.
func (v ModelView) whyNoHost(application Application) string {
	if v.startsMachines() || !store.Any(v.r, v.keys.unassigned()+application.Name+"/") {
		return ""
	}
	hosts := v.emptyHosts()
	if len(hosts) == 0 {
		return "there is no empty machine; enrol one with " + enrolCommand
	}
	if slices.ContainsFunc(hosts, func(host Machine) bool { return v.unsuitable(host, application) == "" }) {
		return ""
	}
	return fmt.Sprintf("no empty machine suits: machine %s %s", hosts[0].ID, v.unsuitable(hosts[0], application))
}
