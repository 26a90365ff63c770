// Package vitals is what an agent tells its controller of its own health: its
// clock, its disks, and counts of hooks and of workers' restarts.
//
// A Report travels in the ping that keeps a connection alive, and the controller
// holds it in memory. So an idle agent makes no call and no write for it.
package vitals

import (
	"sync"
	"time"
)

// Report is the argument of an agent's ping.
type Report struct {
	// Time and Disks come only from a machine's agent.
	Time  time.Time `json:"time,omitzero"`
	Disks []Disk    `json:"disks,omitempty"`
	Counts
}

// Counts is what has happened in an agent's process since its last Report.
type Counts struct {
	// Hooks is by kind, such as "relation-joined".
	Hooks map[string]HookCount `json:"hooks,omitempty"`
	// Workers is by manifold name.
	Workers map[string]WorkerCount `json:"workers,omitempty"`
}

// HookCount is the runs of one kind of hook.
type HookCount struct {
	Succeeded uint32        `json:"succeeded,omitempty"`
	Failed    uint32        `json:"failed,omitempty"`
	Time      time.Duration `json:"time,omitempty"`
}

// WorkerCount is the history of the workers of one name.
type WorkerCount struct {
	Restarts uint32 `json:"restarts,omitempty"`
	Failures uint32 `json:"failures,omitempty"`
}

// Tally gathers Counts. The engines of a process share one, so that a unit's
// last hooks are reported after it has gone. A nil Tally counts nothing.
type Tally struct {
	mu     sync.Mutex
	counts Counts
}

// Take returns the counts so far, and begins again.
func (t *Tally) Take() (taken Counts) {
	t.edit(func(counts *Counts) { taken, *counts = *counts, Counts{} })
	return taken
}

// HookRan counts a hook that ran to its end.
func (t *Tally) HookRan(kind string, took time.Duration, failed bool) {
	t.edit(func(counts *Counts) {
		count := counts.Hooks[kind]
		if count.Time += max(took, 0); failed {
			count.Failed++
		} else {
			count.Succeeded++
		}
		counts.Hooks[kind] = count
	})
}

func (t *Tally) countWorker(name string, more WorkerCount) {
	t.edit(func(counts *Counts) {
		count := counts.Workers[name]
		counts.Workers[name] = WorkerCount{Restarts: count.Restarts + more.Restarts, Failures: count.Failures + more.Failures}
	})
}

func (t *Tally) edit(change func(*Counts)) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts.Hooks == nil {
		t.counts = Counts{Hooks: map[string]HookCount{}, Workers: map[string]WorkerCount{}}
	}
	change(&t.counts)
}

// Engine is the dependency.Metrics of one engine.
type Engine struct {
	tally   *Tally
	started map[string]bool
}

// Engine returns the metrics for a new engine.
func (t *Tally) Engine() Engine { return Engine{tally: t, started: map[string]bool{}} }

// RecordStart counts each start of a worker but its first.
func (e Engine) RecordStart(name string) {
	if e.started[name] {
		e.tally.countWorker(name, WorkerCount{Restarts: 1})
	}
	e.started[name] = true
}

// RecordFailure counts a worker that ended with an error, or could not start. It is safe for concurrent use.
func (e Engine) RecordFailure(name string) { e.tally.countWorker(name, WorkerCount{Failures: 1}) }
