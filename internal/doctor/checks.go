package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/vitals"
	"github.com/grigri-dev/grigri/names"
)

// A certificate is renewed years before its end, so one that comes this near has a problem.
const (
	certificateWarning = 365 * 24 * time.Hour
	certificateTrouble = 30 * 24 * time.Hour
)

func quorum(e *exam) string {
	voters, answering := 0, 0
	for _, c := range e.Controllers {
		if c.Voter {
			voters++
		}
		if c.Voter && c.Error == "" {
			answering++
		}
	}
	held := slices.ContainsFunc(e.Controllers, func(c Controller) bool { return c.Quorum })
	checkPort := params.Remedy{Advice: fmt.Sprintf("Check that the controllers reach each other on port %d", e.StatePort)}
	const stopped = "there is no quorum, so workloads run on but no hook does, and nothing can be changed"
	if !held && answering > voters/2 {
		e.find(Trouble, "no-quorum", stopped+": enough controllers answer, but their stores have not elected a leader", checkPort)
	} else if !held {
		e.find(Trouble, "no-quorum", fmt.Sprintf("%s: it takes %d of the %d controllers", stopped, voters/2+1, voters),
			append(slices.Clone(e.client.Restart), e.onController("If the others are gone for good", "recover-controller"))...)
	}
	for _, c := range e.Controllers {
		switch {
		case !c.Voter:
			e.find(Warning, "joining-controller", fmt.Sprintf("controller machine %s has no vote yet: %s", c.ID, cmp.Or(c.Joining, "it is joining")),
				e.inModel("To see what it waits for", "why", e.controllerModel(), c.ID))
		case c.Error != "" && held:
			e.find(Trouble, "controller-down", c.Error, append(slices.Clone(e.client.Restart),
				e.inModel("If it is gone for good, remove it", "remove-machine", e.controllerModel(), c.ID+" --force"),
				e.onController("Then replace it", "enable-ha"))...)
		case c.Error != "":
			e.find(Trouble, "controller-down", c.Error, params.Remedy{Advice: "Start it, or restore its network"})
		case held && !c.Quorum:
			e.find(Trouble, "controller-cut-off", fmt.Sprintf("controller machine %s answers, but its store is cut off from the others", c.ID), checkPort)
		}
	}
	if voters%2 == 0 && held {
		e.find(Warning, "even-voters", fmt.Sprintf("%d controllers survive no more losses than %d would", voters, voters-1), e.onController("To add one", "enable-ha"))
	}
	return fmt.Sprintf("%d of %s in touch", answering, count(voters, "controller"))
}

func disks(e *exam) string {
	hosts := e.hosts()
	for _, h := range hosts {
		for _, disk := range h.disks {
			if shortage := disk.Shortage(); shortage != "" {
				e.find(Trouble, "low-disk", fmt.Sprintf("%s has %s on the disk of %s", h.name, shortage, disk.Path),
					e.inModel("Free some space, or enlarge the disk. To see what fills it", "ssh", h.model, h.id+" sudo du -xh -d 2 /var"))
			}
		}
	}
	var fullest Controller
	for _, c := range e.answering() {
		if c.StoreSize >= fullest.StoreSize {
			fullest = c
		}
	}
	used := fmt.Sprintf("the store holds %s of %s", humanize.IBytes(uint64(fullest.StoreSize)), humanize.IBytes(uint64(fullest.StoreQuota)))
	remove := e.onController("Remove models or applications that are not in use. To list the models", "models")
	if fullest.StoreSize > fullest.StoreQuota {
		e.find(Trouble, "full-store", used+", and refuses large writes", remove)
	} else if fullest.StoreSize > fullest.StoreQuota/5*4 {
		e.find(Warning, "full-store", used, remove)
	}
	return count(len(hosts), "machine") + "; " + used
}

func certificates(e *exam) string {
	var first time.Time
	for _, c := range e.answering() {
		for _, kind := range slices.Sorted(maps.Keys(c.Certificates)) {
			end := c.Certificates[kind]
			if first.IsZero() || end.Before(first) {
				first = end
			}
			left := end.Sub(e.Time)
			if left > certificateWarning || kind == Authority && c.ID != e.Asked {
				continue
			}
			status, ends := Warning, "ends on "
			if left < certificateTrouble {
				status = Trouble
			}
			if left < 0 {
				ends = "ended on "
			}
			if ends += end.UTC().Format(time.DateOnly); kind == Authority {
				e.find(status, "expiring-authority", "the CA that was supplied at bootstrap "+ends+", and Grigri renews only its own",
					params.Remedy{Advice: "Have its issuer renew it for the same key, and replace cacert in each agent.conf and ca-cert in each controllers.yaml"})
				continue
			}
			e.find(status, "expiring-certificate", fmt.Sprintf("the %s certificate of controller machine %s %s, and has not been renewed", kind, c.ID, ends),
				e.inModel("Check its clock and its disk. Its log has the reason", "debug-log", e.controllerModel(), "--replay --no-tail --level WARNING --include "+names.NewMachineTag(c.ID).String()))
		}
	}
	return "the first to end does so on " + first.UTC().Format(time.DateOnly)
}

// clocks takes for right the clock that most others agree with, since the one that was asked may be the odd one.
func clocks(e *exam) string {
	all := append(e.hosts(), host{name: "this client", skew: e.client.Skew})
	skews := make([]time.Duration, len(all))
	for i, h := range all {
		skews[i] = h.skew
	}
	slices.Sort(skews)
	var right host
	most := 0
	for _, h := range all {
		from, _ := slices.BinarySearch(skews, h.skew-vitals.SkewLimit/2)
		to, _ := slices.BinarySearch(skews, h.skew+vitals.SkewLimit/2)
		if to-from > most {
			right, most = h, to-from
		}
	}
	for _, h := range all {
		skew := h.skew - right.skew
		if skew.Abs() <= vitals.SkewLimit {
			continue
		}
		const advice, command = "Set the clock, best by NTP", "sudo timedatectl set-ntp true"
		remedy := params.Remedy{Advice: advice, Command: command}
		if h.id != "" {
			remedy = e.inModel(advice+" (a container has its host's)", "ssh", h.model, h.id+" "+command)
		}
		e.find(Trouble, "clock-skew", fmt.Sprintf("the clock of %s is %s that of %s", h.name, vitals.Offset(skew), right.name), remedy)
	}
	return count(len(all)-1, "machine") + " and this client"
}

func versions(e *exam) string {
	newest := e.asked().Version
	for _, c := range e.answering() {
		if c.Version.Compare(newest) > 0 {
			newest = c.Version
		}
	}
	if e.Upgrade != "" {
		// Versions differ by design, and no other upgrade could begin.
		e.find(Warning, "upgrade", e.Upgrade, e.inModel("To see what it waits for", "why", e.controllerModel(), ""))
		return "the controller is being upgraded"
	}
	for _, c := range e.answering() {
		if c.Version != newest {
			e.find(Trouble, "controller-version", fmt.Sprintf("controller machine %s runs %s, and another runs %s", c.ID, c.Version, newest),
				e.inModel("To see what became of the last upgrade", "why", e.controllerModel(), ""))
		}
	}
	for _, model := range e.Models {
		if model.Version.Compare(newest) < 0 && !model.IsController {
			e.find(Warning, "model-version", fmt.Sprintf("model %s is at %s, and the controller at %s", model.Name, model.Version, newest),
				e.inModel("To bring it level", "upgrade-model", model.Name, ""))
		}
		for _, m := range model.Machines {
			if m.Upgrading {
				e.find(Warning, "upgrade", fmt.Sprintf("%s is being upgraded to %s", machineName(model, m.ID), model.Version),
					e.inModel("To see what it waits for", "why", model.Name, m.ID))
			} else if m.Connected && !m.IsController && m.Version != model.Version && m.Version != (version.Number{}) {
				e.find(Trouble, "agent-version", fmt.Sprintf("%s runs %s, and should run %s", machineName(model, m.ID), m.Version, model.Version),
					e.inModel("To see what holds up its upgrade", "why", model.Name, m.ID))
			}
		}
	}
	drift := fmt.Sprintf("this client is %s, and the controller %s", e.client.Version, newest)
	if order := e.client.Version.Compare(newest); order > 0 {
		e.find(Warning, "client-version", drift, e.onController("To bring the controller level", "upgrade-controller"))
	} else if order < 0 {
		e.find(Warning, "client-version", drift, params.Remedy{Advice: "Install Grigri " + newest.String() + " here"})
	}
	return "the controller runs " + newest.String()
}

func workers(e *exam) string {
	if e.partial = !e.HasQuorum(); e.partial {
		return "not checked: agents report only to a controller with quorum"
	}
	machines := 0
	for _, model := range e.Models {
		e.failing(model, "the engine of model "+model.Name, "model", model.Failing)
		for _, m := range model.Machines {
			if machines++; m.Connected {
				e.failing(model, machineName(model, m.ID), m.ID, m.Failing)
			} else if !m.Upgrading && (!m.IsController || slices.ContainsFunc(e.answering(), func(c Controller) bool { return c.ID == m.ID })) {
				e.find(Trouble, "lost-agent", "the agent of "+machineName(model, m.ID)+" is not connected", e.inModel("For the way back", "why", model.Name, m.ID))
			}
		}
		for _, unit := range model.Units {
			e.failing(model, fmt.Sprintf("unit %s of model %s", unit.ID, model.Name), unit.ID, unit.Failing)
		}
	}
	return count(machines, "machine") + " in " + count(len(e.Models), "model")
}

func (e *exam) failing(model Model, owner, target string, workers []agentapi.FailingWorker) {
	for _, w := range workers {
		e.find(Trouble, "failing-worker", fmt.Sprintf("worker %s of %s has failed %d times in a row: %s", w.Name, owner, w.Failures, w.Error),
			e.inModel("Mend what the error names, and it recovers by itself. To follow its retries", "engine", model.Name, target))
	}
}
