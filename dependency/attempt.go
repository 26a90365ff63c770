package dependency

import (
	"context"
	"reflect"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/worker"
)

// attempt is one call of a manifold's Start and the life of the worker that it
// returns. It is also that call's Context.
type attempt struct {
	engine   *Engine
	node     *node
	name     string
	manifold Manifold
	abort    chan struct{}
	done     chan struct{}

	// The engine's lock guards the rest.
	returned  bool          // Start has returned
	worker    worker.Worker // what it returned
	published bool          // the worker was offered to dependents
	aborted   bool
	abortedAt time.Time
	timer     *time.Timer
	slow      bool // starting or stopping has taken more than a moment
	stuck     bool // stopping has taken more than StopTimeout

	snapshot  map[*node]*offer // inputs that have changed since Start was called
	missing   *missingError    // the last Get that found nothing
	awaited   *missingError    // what Start says that it is waiting for
	reporting *reportCall
}

func (a *attempt) run() {
	e := a.engine
	// Deferred, so that the name is freed even by runtime.Goexit.
	var raw error = errors.ConstError("goroutine exited without returning")
	defer func() {
		err := raw
		if filter := a.manifold.Filter; filter != nil {
			err = e.protect(callee{"Filter", a.name}, func() error { return filter(raw) })
		}
		fatal := e.rank(err)
		e.mu.Lock()
		defer e.mu.Unlock()
		e.finished(a, raw, err, fatal)
	}()
	raw = a.startAndWait()
}

func (a *attempt) startAndWait() error {
	e := a.engine
	var w worker.Worker
	err := e.protect(callee{"Start", a.name}, func() (err error) {
		defer a.expire()
		w, err = a.manifold.Start(a)
		return err
	})
	if err != nil {
		return err
	}
	if value := reflect.ValueOf(w); w == nil || value.Kind() == reflect.Pointer && value.IsNil() {
		return errors.Errorf("%s returned neither a worker nor an error", callee{"Start", a.name})
	}
	offered := &offer{worker: w, output: a.manifold.Output}
	if w == worker.Worker(e) {
		// The engine cannot wait for itself, so this stands in for it.
		w = worker.Go(func(ctx context.Context) error {
			<-ctx.Done()
			return nil
		})
	}
	if e.started(a, w, offered) {
		e.recordStart(a.name)
	}
	err = e.protect(callee{"Wait", a.name}, w.Wait)
	if errors.HasType[panicError](err) {
		a.kill(w) // It may well be running still.
	}
	return err
}

// started takes over the worker, and reports whether it is still wanted.
func (e *Engine) started(a *attempt, w worker.Worker, offered *offer) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	a.worker = w
	if a.aborted {
		go a.kill(w)
		return false
	}
	a.timer.Stop()
	a.published, a.slow = true, false
	n := a.node
	n.startCount++
	n.startedAt, n.err, n.missing = e.config.Clock.Now(), nil, nil
	e.config.Logger.Debugf("%q manifold worker started", n.name)
	e.setOffer(n, offered)
	e.updateSettling(n)
	return true
}

func (e *Engine) recordStart(name string) {
	e.callbacks.Lock()
	defer e.callbacks.Unlock()
	_ = e.protect(callee{function: "Metrics"}, func() error { // protect logs the only possible error.
		e.config.Metrics.RecordStart(name)
		return nil
	})
}

// rank reports whether err is fatal, and if so weighs it against the worst so
// far. An engine that cannot judge errors must not go on, so a panic is fatal.
func (e *Engine) rank(err error) (fatal bool) {
	e.callbacks.Lock()
	defer e.callbacks.Unlock()
	fatal = true
	worst := e.protect(callee{function: "IsFatal or WorstError"}, func() error {
		if fatal = e.config.IsFatal(err); !fatal {
			return nil
		}
		return e.config.WorstError(err, e.worst) // Only this function writes e.worst.
	})
	if fatal {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.worst = worst
	}
	return fatal
}

// finished decides what follows an attempt, given its result before and after
// the manifold's Filter.
func (e *Engine) finished(a *attempt, raw, err error, fatal bool) {
	n := a.node
	if fatal {
		e.config.Logger.Infof("%q manifold worker ended the engine: %v", n.name, err)
		e.shutDown()
	}
	a.timer.Stop()
	close(a.done)
	n.attempt = nil
	e.record(a, raw, err, fatal)
	e.setOffer(n, nil)

	switch {
	case e.dying:
		e.stopIfFree(n)
	case n.leak != nil:
	case a.aborted:
		e.schedule(n, inputChanged)
	case err == nil, is(err, ErrMissing):
	case is(err, ErrBounce):
		e.schedule(n, askedToBounce)
	case is(err, ErrUninstall):
		e.updateSettling(n)
		e.nodes.remove(n)
		return
	default:
		e.recordFailure(n, err)
		e.schedule(n, failed)
	}
	e.updateSettling(n)
}

// record keeps what the backoff and the report need to know of an attempt.
func (e *Engine) record(a *attempt, raw, err error, fatal bool) {
	n, log := a.node, e.config.Logger
	log.Debugf("%q manifold worker stopped: %v", n.name, err)
	if a.stuck {
		log.Infof("%q manifold worker has stopped at last", n.name)
	}
	if is(raw, worker.ErrStuck) {
		n.leak = raw
		log.Errorf("%q manifold worker cannot start again in this process: %v", n.name, raw)
	}

	cutShort := a.aborted && !a.published
	lasted := a.published && e.config.Clock.Now().Sub(n.startedAt) >= e.config.BackoffResetTime
	switch {
	case cutShort, is(raw, ErrMissing), raw != nil && lasted:
		n.backoff = 1
	case raw == nil:
		n.backoff = 0
	default:
		n.backoff++
	}
	if cutShort && !fatal {
		return // Its error says only that it was aborted; the one before says more.
	}
	if lasted || err == nil || is(err, ErrMissing) {
		n.failures = 0
	}
	n.err, n.missing = err, a.blame(err)
}

func (e *Engine) recordFailure(n *node, err error) {
	n.failures++
	n.lastFailure, n.failedAt = err, e.config.Clock.Now()
	logf := e.config.Logger.Errorf
	if strings.Contains(err.Error(), "try again") {
		logf = e.config.Logger.Infof
	}
	logf("%q manifold worker returned unexpected error: %v", n.name, err)
}
