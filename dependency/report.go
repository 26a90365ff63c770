package dependency

import (
	"slices"
	"time"

	"github.com/juju/errors"
)

// Keys of an engine's report and of each manifold's entry in it. Times are in
// UTC, in the layout time.DateTime.
const (
	// KeyState is "starting", "started", "stopping" or "stopped".
	KeyState = "state"
	// KeyError is the text of the error that the engine or the worker ended
	// with. It stays until the worker has started again.
	KeyError = "error"
	// KeyManifolds holds each manifold's entry by name.
	KeyManifolds = "manifolds"
	// KeyInputs is the manifold's Inputs.
	KeyInputs = "inputs"
	// KeyStartCount is how many times the worker has started.
	KeyStartCount = "start-count"
	// KeyLastStart is when the worker last started.
	KeyLastStart = "started"
	// KeyReport is the worker's own report, if it is a Reporter.
	KeyReport = "report"

	// KeyReason says in words why the worker is not running.
	KeyReason = "reason"
	// KeySince is when the worker last ran, or was installed, or was asked to stop.
	KeySince = "since"
	// KeyWaitingFor names the manifold that the worker is waiting for.
	KeyWaitingFor = "waiting-for"
	// KeyRootCause names the manifold at the end of the chain of KeyWaitingFor.
	KeyRootCause = "root-cause"
	// KeyNextAttempt is when the engine will next call Start.
	KeyNextAttempt = "next-attempt"
	// KeyFailures counts the worker's unexpected errors in a row.
	KeyFailures = "failures"
	// KeyLastError is the worker's last unexpected error, which outlasts restarts.
	KeyLastError = "last-error"
	// KeyLastErrorTime is when KeyLastError happened.
	KeyLastErrorTime = "last-error-time"
	// KeyStuck is true for a worker that would not stop.
	KeyStuck = "stuck"

	// KeyName and KeyType appear in no report. They are for code written
	// against juju/worker, which exports them.
	KeyName = "name"
	KeyType = "type"
)

const (
	stateStarting = "starting"
	stateStarted  = "started"
	stateStopping = "stopping"
	stateStopped  = "stopped"
)

// reportTimeout is how long Report waits for the workers' own reports. It
// protects the caller, so it is real time.
const reportTimeout = time.Second

// Report describes the engine and each manifold. It works at any time, also
// after the engine has stopped, and waits at most a second for slow workers.
func (e *Engine) Report() map[string]any {
	report, asked := e.describe()
	for _, q := range asked {
		if own, err := q.call.wait(); err != nil {
			q.entry[KeyError] = err.Error()
		} else if len(own) > 0 {
			q.entry[KeyReport] = own
		}
	}
	return report
}

// question is a manifold's entry that still lacks its worker's own report.
type question struct {
	entry map[string]any
	call  *reportCall
}

func (e *Engine) describe() (map[string]any, []question) {
	e.mu.Lock()
	defer e.mu.Unlock()
	var asked []question
	why := newExplainer(e)
	manifolds := make(map[string]any, len(e.nodes))
	for name, n := range e.nodes {
		if !n.installed {
			continue
		}
		entry := e.entry(n)
		why.annotate(entry, n)
		manifolds[name] = entry
		if call := e.askWorker(n.attempt); call != nil {
			asked = append(asked, question{entry, call})
		}
	}
	report := map[string]any{KeyState: stateStarted, KeyManifolds: manifolds}
	if e.dying && e.unreleased == 0 {
		report[KeyState] = stateStopped
	} else if e.dying {
		report[KeyState] = stateStopping
	}
	if err := both(e.worst, e.abandoned); err != nil {
		report[KeyError] = err.Error()
	}
	return report, asked
}

func (e *Engine) entry(n *node) map[string]any {
	entry := map[string]any{KeyState: e.state(n), KeyInputs: slices.Clone(n.manifold.Inputs)}
	if n.err != nil {
		entry[KeyError] = n.err.Error()
	}
	if n.startCount > 0 {
		entry[KeyStartCount], entry[KeyLastStart] = n.startCount, timestamp(n.startedAt)
	}
	if n.pending != nil && !n.pending.held {
		entry[KeyNextAttempt] = timestamp(n.pending.at)
	}
	if n.failures > 0 && n.offer == nil {
		entry[KeyFailures] = n.failures
	}
	if n.lastFailure != nil {
		entry[KeyLastError], entry[KeyLastErrorTime] = n.lastFailure.Error(), timestamp(n.failedAt)
	}
	if n.stuck() {
		entry[KeyStuck] = true
	}
	return entry
}

func (e *Engine) state(n *node) string {
	switch a := n.attempt; {
	case a == nil && n.pending == nil:
		return stateStopped
	case a != nil && (a.aborted || e.dying):
		return stateStopping
	case n.offer == nil:
		return stateStarting
	}
	return stateStarted
}

func timestamp(t time.Time) string { return t.UTC().Format(time.DateTime) }

// reportCall is one call of a worker's Report. Callers share it while it
// lasts, so a Report that hangs costs one goroutine and one wait.
type reportCall struct {
	deadline time.Time
	done     chan struct{}
	report   map[string]any
	err      error
}

// askWorker returns nil if there is no worker, or it is no Reporter.
func (e *Engine) askWorker(a *attempt) *reportCall {
	if a == nil {
		return nil
	}
	reporter, ok := a.worker.(Reporter)
	if !ok || a.reporting != nil {
		return a.reporting
	}
	call := &reportCall{deadline: time.Now().Add(reportTimeout), done: make(chan struct{})}
	a.reporting = call
	go func() {
		defer close(call.done)
		call.err = e.protect(callee{"Report", a.name}, func() error {
			call.report = reporter.Report()
			return nil
		})
		e.mu.Lock()
		defer e.mu.Unlock()
		a.reporting = nil
	}()
	return call
}

func (call *reportCall) wait() (map[string]any, error) {
	select {
	case <-call.done:
	case <-time.After(time.Until(call.deadline)):
	}
	// Another call may have used up the time, so look again.
	select {
	case <-call.done:
		return call.report, call.err
	default:
		return nil, errors.Errorf("cannot get the worker's report: no answer in %v", reportTimeout)
	}
}
