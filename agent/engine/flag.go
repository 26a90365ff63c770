package engine

import "github.com/grigri-dev/grigri/worker"

// Flag is a condition that other workers can be made to wait for. Its value is
// fixed for the life of its worker, which exits when the truth changes.
type Flag interface {
	Check() bool
}

// FlagOutput is the OutputFunc for any worker that is a Flag.
func FlagOutput(in worker.Worker, out any) error { return Output[Flag]()(in, out) }

// NewStaticFlagWorker returns a Flag whose truth never changes.
func NewStaticFlagWorker(value bool) worker.Worker { return NewFlagWorker(value, hold(value)) }

// FlagWorker is a worker that is a Flag, and shows its value in the report.
type FlagWorker struct {
	worker.Worker
	value bool
}

// NewFlagWorker makes a Flag of watcher, which must end when value is no longer the truth.
func NewFlagWorker(value bool, watcher worker.Worker) *FlagWorker { return &FlagWorker{watcher, value} }

// Check returns the flag's value.
func (w *FlagWorker) Check() bool { return w.value }

// Report gives the flag's value under the key "set".
func (w *FlagWorker) Report() map[string]any { return map[string]any{"set": w.value} }
