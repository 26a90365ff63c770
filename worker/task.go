package worker

import (
	"context"
	"time"

	"github.com/juju/errors"
)

// task is one id in a Runner, across the restarts of its worker.
type task struct {
	id    string
	start func() (Worker, error)
	ctx   context.Context
	stop  context.CancelFunc
	ended chan struct{}

	// The Runner's lock guards the rest.
	worker  Worker
	up      chan struct{} // closed while worker is set
	started time.Time
	lastErr error
	result  error // final once ended is closed
}

func (r *Runner) supervise(t *task) {
	result := r.keepRunning(t)
	t.stop()
	r.mu.Lock()
	defer r.mu.Unlock()
	t.result = result
	if errors.Is(result, ErrStuck) {
		t.lastErr = result
	} else {
		delete(r.tasks, t.id)
	}
	close(t.ended)
}

func (r *Runner) keepRunning(t *task) error {
	log := r.params.Logger
	for {
		// Go turns a panic in the start function into an error.
		err := Go(func(context.Context) error { return r.runOnce(t) }).Wait()
		switch {
		case err == nil:
			log.Debugf("%q stopped", t.id)
			return nil
		case r.params.IsFatal(err):
			log.Errorf("%q failed, so every worker must stop: %v", t.id, err)
			r.fail(err)
			return err
		case errors.Is(err, ErrStuck):
			log.Errorf("%q cannot start again in this process: %v", t.id, err)
			return err
		case t.ctx.Err() != nil || !r.params.ShouldRestart(err):
			log.Infof("%q stopped: %v", t.id, err)
			return err
		}
		log.Errorf("%q failed and will restart in %v: %v", t.id, r.params.RestartDelay, err)
		r.mu.Lock()
		t.lastErr = err
		r.mu.Unlock()
		select {
		case <-t.ctx.Done():
			return nil
		case <-r.params.Clock.After(r.params.RestartDelay):
		}
	}
}

func (r *Runner) runOnce(t *task) error {
	w, err := t.start()
	if err != nil {
		return err
	}
	if w == nil {
		return errors.Errorf("cannot start %q: its start function returned neither a worker nor an error", t.id)
	}
	r.params.Logger.Debugf("%q started", t.id)
	r.mu.Lock()
	t.worker, t.started, t.lastErr = w, r.params.Clock.Now(), nil
	close(t.up)
	r.mu.Unlock()
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		t.worker, t.up = nil, make(chan struct{})
	}()

	disarm := context.AfterFunc(t.ctx, w.Kill)
	defer disarm()
	return w.Wait()
}

func (r *Runner) fail(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.fatal == nil || r.params.MoreImportant(err, r.fatal) {
		r.fatal = err
	}
	r.kill()
}

func (t task) report() map[string]any {
	report := map[string]any{KeyState: "started"}
	switch {
	case t.ctx.Err() != nil && t.result == nil:
		report[KeyState] = "stopping"
	case t.worker == nil:
		report[KeyState] = "stopped"
	}
	if !t.started.IsZero() {
		report[KeyLastStart] = t.started.UTC().Format(time.DateTime)
	}
	if t.lastErr != nil {
		report["error"] = t.lastErr.Error()
	}
	if reporter, ok := t.worker.(Reporter); ok {
		if own := reporter.Report(); len(own) > 0 {
			report[KeyReport] = own
		}
	}
	return report
}
