package dependency_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing/synctest"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/synccheck"
	"github.com/grigri-dev/grigri/worker"
)

const (
	errFatal = errors.ConstError("fatal")
	errBoom  = errors.ConstError("boom")

	errorDelay  = time.Minute
	bounceDelay = 10 * time.Millisecond
	stopTimeout = dependency.DefaultStopTimeout
)

// settle leaves time for every bounce, but not for a retry or a stop timeout.
func settle() { synccheck.Advance(time.Second) }

// journal is a list of lines that many goroutines write. It is also a Logger.
type journal struct {
	mu    sync.Mutex
	lines []string
}

func (j *journal) add(format string, args ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lines = append(j.lines, fmt.Sprintf(format, args...))
}

// take returns the lines written since it was last called.
func (j *journal) take() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	lines := j.lines
	j.lines = nil
	return lines
}

func (j *journal) Tracef(string, ...any)             {}
func (j *journal) Debugf(string, ...any)             {}
func (j *journal) Infof(format string, args ...any)  { j.add("INFO "+format, args...) }
func (j *journal) Errorf(format string, args ...any) { j.add("ERROR "+format, args...) }

func validConfig() dependency.EngineConfig {
	return dependency.EngineConfig{
		IsFatal:     func(err error) bool { return errors.Is(err, errFatal) },
		WorstError:  func(err, _ error) error { return err },
		ErrorDelay:  errorDelay,
		BounceDelay: bounceDelay,
		Clock:       clock.WallClock,
		Metrics:     dependency.DefaultMetrics(),
		Logger:      &journal{},
	}
}

// rig is an engine in a bubble.
type rig struct {
	*dependency.Engine
	c      *gc.C
	log    journal
	events journal
	// ending closes when the test is over, to free whatever it left blocked.
	ending chan struct{}
}

func withRig(c *gc.C, test func(*rig), adjust ...func(*dependency.EngineConfig)) {
	bubbles.Run(func() {
		r := &rig{c: c, ending: make(chan struct{})}
		config := validConfig()
		config.Logger = &r.log
		for _, f := range adjust {
			f(&config)
		}
		var err error
		r.Engine, err = dependency.NewEngine(config)
		c.Assert(err, jc.ErrorIsNil)
		defer func() {
			close(r.ending)
			_ = worker.Stop(r)
		}()
		test(r)
	})
}

func (r *rig) install(name string, manifold dependency.Manifold) {
	r.c.Assert(r.Install(name, manifold), jc.ErrorIsNil)
	settle()
}

// probe is a manifold whose worker does as the test says. It outputs its name.
type probe struct {
	dependency.Manifold
	exit chan error
	// onKill gives the result of a worker that was killed.
	onKill func() error
}

func (p *probe) end(err error) {
	p.exit <- err
	settle()
}

// probe requires each of its inputs, except those that end in "?".
func (r *rig) probe(name string, inputs ...string) *probe {
	p := &probe{exit: make(chan error), onKill: func() error { return nil }}
	for _, input := range inputs {
		p.Inputs = append(p.Inputs, strings.TrimSuffix(input, "?"))
	}
	p.Output = func(_ worker.Worker, out any) error {
		*out.(*string) = name
		return nil
	}
	p.Start = func(ctx dependency.Context) (worker.Worker, error) {
		for _, input := range inputs {
			if !strings.HasSuffix(input, "?") {
				if err := ctx.Get(input, nil); err != nil {
					return nil, errors.Trace(err)
				}
			}
		}
		r.events.add("start %s", name)
		return worker.Go(func(ctx context.Context) error {
			defer r.events.add("end %s", name)
			select {
			case err := <-p.exit:
				return err
			case <-ctx.Done():
				return p.onKill()
			}
		}), nil
	}
	return p
}

func (r *rig) add(name string, inputs ...string) *probe {
	p := r.probe(name, inputs...)
	r.install(name, p.Manifold)
	return p
}

// hang makes the probe ignore Kill until release is called.
func (r *rig) hang(p *probe) (release func()) {
	released := make(chan struct{})
	p.onKill = func() error {
		select {
		case <-released:
		case <-r.ending:
		}
		return nil
	}
	return func() {
		close(released)
		settle()
	}
}

// expect checks what the probes have done, in order, since the last check.
func (r *rig) expect(events ...string) {
	synctest.Wait()
	r.c.Check(r.events.take(), jc.DeepEquals, events)
}

func (r *rig) expectInAnyOrder(events ...string) {
	r.c.Check(r.events.take(), jc.SameContents, events)
}

func (r *rig) expectLogged(text string) {
	lines := r.log.take()
	found := slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, text) })
	r.c.Check(found, jc.IsTrue, gc.Commentf("%q is not in %q", text, lines))
}

func entries(engine dependency.Reporter) map[string]any {
	return engine.Report()[dependency.KeyManifolds].(map[string]any)
}

func (r *rig) entry(name string) map[string]any {
	entry, _ := entries(r)[name].(map[string]any)
	return entry
}

type fields = map[string]any

// check compares some fields of a manifold's entry. A nil stands for an absent one.
func (r *rig) check(name string, want fields) {
	entry := r.entry(name)
	for key, value := range want {
		r.c.Check(entry[key], jc.DeepEquals, value, gc.Commentf("%s of %s in %v", key, name, entry))
	}
}

func starts(start dependency.StartFunc, inputs ...string) dependency.Manifold {
	return dependency.Manifold{Inputs: inputs, Start: start}
}

func fails(err error, inputs ...string) dependency.Manifold {
	return starts(func(dependency.Context) (worker.Worker, error) { return nil, err }, inputs...)
}

func runs(w worker.Worker) dependency.Manifold {
	return starts(func(dependency.Context) (worker.Worker, error) { return w, nil })
}
