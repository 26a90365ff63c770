package state

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/names"
)

const (
	// maxHistoryLength bounds an entity's history as it is written, so that a
	// restless charm cannot crowd out the others, or outrun the pruner.
	maxHistoryLength = 1000
	// maxHistoryText is how much of a message, or of a detail, is kept.
	maxHistoryText = 1 << 10
	// historyOverhead is what an entry counts for when it has no text, so that the budget bounds their number too.
	historyOverhead = 1 << 10
)

// HistoryKind says which of an entity's statuses is meant.
type HistoryKind string

// A unit has the first two kinds, a machine the first and third, and an application the last.
const (
	AgentHistory       HistoryKind = "agent"
	WorkloadHistory    HistoryKind = "workload"
	InstanceHistory    HistoryKind = "instance"
	ApplicationHistory HistoryKind = "application"
)

// PastStatus is a status as it was set.
type PastStatus struct {
	Kind HistoryKind `json:"kind"`
	status.Info
}

func (p PastStatus) size() int {
	size := historyOverhead + len(p.Message)
	for key, value := range p.Data {
		size += len(key) + len(value)
	}
	return size
}

// history indexes one entity's past statuses, which lie outside the mirror and
// outlast the entity. No record counts the whole model's, since every change of
// status would then conflict with every other.
type history struct {
	Tag string `json:"tag"`
	// The entries are numbered from First up to Next.
	First int `json:"first"`
	Next  int `json:"next"`
	Bytes int `json:"bytes"`
	// Oldest is when the first entry was set.
	Oldest time.Time `json:"oldest"`
}

func (k modelKeys) histories() string         { return k.root() + "history/" }
func (k modelKeys) history(tag string) string { return k.histories() + tag }
func (k modelKeys) pastStatus(tag string, n int) string {
	return k.history(tag) + "/" + strconv.Itoa(n)
}

func (v ModelView) pastStatus(tag string, n int) PastStatus {
	entry, _ := store.GetBulk[PastStatus](v.r, v.keys.pastStatus(tag, n))
	return entry
}

// putUnitStatus is the only way to write a unit's status.
func (t modelTxn) putUnitStatus(name string, next UnitStatus) {
	old, tag := t.UnitStatus(name), names.NewUnitTag(name)
	t.recordStatus(tag, AgentHistory, old.Agent, next.Agent)
	t.recordStatus(tag, WorkloadHistory, old.Workload, next.Workload)
	t.tx.Put(t.keys.unitStatus(name), next)
}

// putMachineStatus is the only way to write a machine's status.
func (t modelTxn) putMachineStatus(id string, next MachineStatus) {
	old, tag := t.MachineStatus(id), names.NewMachineTag(id)
	t.recordStatus(tag, InstanceHistory, old.Instance, next.Instance)
	t.recordStatus(tag, AgentHistory, old.Agent, next.Agent)
	t.tx.Put(t.keys.machineStatus(id), next)
}

// recordStatus adds next to an entity's history, if it reads differently from old.
func (t modelTxn) recordStatus(entity names.Tag, kind HistoryKind, old, next status.Info) {
	if next.Status == old.Status && next.Message == old.Message {
		return
	}
	entry := PastStatus{kind, status.Info{Status: next.Status, Message: abridge(next.Message), Data: map[string]string{}, Since: t.now}}
	for key, value := range next.Data {
		entry.Data[key] = abridge(value)
	}
	h, ok := store.Get[history](t.r, t.keys.history(entity.String()))
	if !ok {
		h = history{Tag: entity.String(), Oldest: t.now}
	}
	t.tx.PutBulk(t.keys.pastStatus(h.Tag, h.Next), entry)
	h.Next++
	h.Bytes += entry.size()
	t.trimHistory(h, h.Next-maxHistoryLength)
}

func abridge(text string) string {
	if len(text) <= maxHistoryText {
		return text
	}
	return strings.ToValidUTF8(text[:maxHistoryText], "") + "..."
}

// withoutFirst returns the index as it would be once its first entry had gone.
func (v ModelView) withoutFirst(h history) history {
	h.Bytes -= v.pastStatus(h.Tag, h.First).size()
	h.First++
	h.Oldest = v.pastStatus(h.Tag, h.First).Since
	return h
}

// trimHistory deletes the entries numbered below first, and saves the index.
func (t modelTxn) trimHistory(h history, first int) {
	for h.First < min(first, h.Next) {
		key := t.keys.pastStatus(h.Tag, h.First)
		h = t.withoutFirst(h)
		t.tx.DeleteBulk(key)
	}
	if h.First == h.Next {
		t.tx.Delete(t.keys.history(h.Tag))
	} else {
		t.tx.Put(t.keys.history(h.Tag), h)
	}
}

// StatusHistory returns the latest of an entity's statuses that are wanted, at
// most limit of them unless that is zero, oldest first.
func (v ModelView) StatusHistory(entity names.Tag, limit int, wanted func(PastStatus) bool) ([]PastStatus, error) {
	h, ok := store.Get[history](v.r, v.keys.history(entity.String()))
	if !ok && entity.Kind() == names.ApplicationTagKind {
		_, err := v.Application(entity.Id())
		return nil, err
	} else if !ok {
		_, err := v.Life(entity)
		return nil, err
	}
	var found []PastStatus
	for n := h.Next - 1; n >= h.First && (limit == 0 || len(found) < limit); n-- {
		if entry := v.pastStatus(h.Tag, n); wanted(entry) {
			found = append(found, entry)
		}
	}
	slices.Reverse(found)
	return found, nil
}

// HistoryBudget returns the limits on the model's past statuses.
func (v ModelView) HistoryBudget() agentapi.HistoryBudget {
	size := v.shareOf(allHistorySize, v.Config().MaxStatusHistorySize())
	return agentapi.HistoryBudget{MaxAge: v.Config().MaxStatusHistoryAge(), MaxBytes: size}
}

// PruneHistory deletes the model's oldest past statuses, until none is too old and the rest fit.
func (m *ModelState) PruneHistory(ctx context.Context) error {
	for {
		// Choosing in the transaction would make it conflict with every change of status.
		firsts, err := ReadModel(ctx, m, func(v ModelView) (map[string]int, error) { return v.planPruning(m.st.clock.Now()), nil })
		if err == nil && len(firsts) > 0 {
			err = m.remove(ctx, func(t modelTxn) error {
				for tag, first := range firsts {
					if h, ok := store.Get[history](t.r, t.keys.history(tag)); ok {
						t.trimHistory(h, first)
					}
				}
				return nil
			})
		}
		if err != nil || len(firsts) == 0 {
			return errors.Annotate(err, "cannot prune the status history")
		}
	}
}

// planPruning chooses one transaction's worth of entries to delete. It returns,
// by tag, the number of the first entry to keep.
func (v ModelView) planPruning(now time.Time) map[string]int {
	budget := v.HistoryBudget()
	excess := -budget.MaxBytes
	queue := records[history](v.r, v.keys.histories())
	for _, h := range queue {
		excess += int64(h.Bytes)
	}
	byAge := func(a, b history) int { return a.Oldest.Compare(b.Oldest) }
	slices.SortStableFunc(queue, byAge)
	queue = queue[:min(len(queue), batchSize)]

	firsts := map[string]int{}
	for room := batchSize; room > 0 && len(queue) > 0; room-- {
		oldest := queue[0]
		if excess <= 0 && (budget.MaxAge == 0 || now.Sub(oldest.Oldest) <= budget.MaxAge) {
			break
		}
		rest := v.withoutFirst(oldest)
		firsts[rest.Tag] = rest.First
		excess -= int64(oldest.Bytes - rest.Bytes)
		if queue = queue[1:]; rest.First < rest.Next {
			at, _ := slices.BinarySearchFunc(queue, rest, byAge)
			queue = slices.Insert(queue, at, rest)
		}
	}
	return firsts
}

// sweepHistory deletes a batch of a removed model's histories, and reports whether
// that was all. It goes by the indexes, as sweepBulk would list every entry for each batch.
func sweepHistory(tx *store.Tx, keys modelKeys) bool {
	room := 4 * batchSize
	for _, key := range store.FirstKeys(tx, keys.histories(), room) {
		h := lookup[history](tx, key)
		for n := h.First; n < h.Next; n++ {
			tx.DeleteBulk(keys.pastStatus(h.Tag, n))
		}
		tx.Delete(key)
		if room -= 1 + h.Next - h.First; room <= 0 {
			return false
		}
	}
	return true
}
