package state

import (
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/names"
)

// histories checks each index against its entries, and that no unit's or
// machine's status was written without being recorded.
func (a *audit) histories() {
	indexed := 0
	for _, h := range records[history](a.r, a.keys.histories()) {
		a.allow(a.keys.history(h.Tag))
		indexed += h.Next - h.First
		bytes, latest := 0, map[HistoryKind]PastStatus{}
		for n := h.First; n < h.Next; n++ {
			entry := a.pastStatus(h.Tag, n)
			bytes += entry.size()
			latest[entry.Kind] = entry
		}
		a.check(bytes == h.Bytes, "the history of %s counts %d bytes of %d", h.Tag, h.Bytes, bytes)

		tag, _ := names.ParseTag(h.Tag)
		if _, err := a.Life(tag); err != nil {
			continue
		}
		unit, machine := a.UnitStatus(tag.Id()), a.MachineStatus(tag.Id())
		current := []PastStatus{{AgentHistory, unit.Agent}, {WorkloadHistory, unit.Workload}}
		if tag.Kind() == names.MachineTagKind {
			current = []PastStatus{{AgentHistory, machine.Agent}, {InstanceHistory, machine.Instance}}
		}
		for _, now := range current {
			last, kept := latest[now.Kind]
			a.check(!kept || last.Status == now.Status && last.Message == abridge(now.Message), "the history of %s lacks %v", h.Tag, now)
		}
	}
	a.check(len(store.BulkKeys(a.r, a.keys.histories())) == indexed, "the histories index %d entries, and have others", indexed)
}
