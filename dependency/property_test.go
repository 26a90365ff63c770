package dependency_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/synccheck"
	"github.com/grigri-dev/grigri/worker"
	"github.com/grigri-dev/grigri/worker/workertest"
)

type propertySuite struct{}

var _ = gc.Suite(propertySuite{})

const seeds = 150

// world is a random graph whose workers misbehave at random until its faults
// run out. The seed fixes the graph and the faults, and the scheduler adds the rest.
type world struct {
	*rig
	seed     uint64
	inputs   map[string][]string
	optional map[[2]string]bool

	mu       sync.Mutex
	random   *rand.Rand
	faults   int
	live     map[string]*inhabitant
	stopping bool // a shutdown from a settled state has begun
}

// inhabitant is a worker in a world.
type inhabitant struct {
	worker.Worker
	holds map[string]*inhabitant
}

func withWorlds(c *gc.C, test func(*world)) {
	for seed := uint64(0); seed < seeds && !c.Failed(); seed++ {
		withRig(c, func(r *rig) {
			w := &world{
				rig: r, seed: seed, random: rand.New(rand.NewPCG(seed, 0)), faults: 40,
				inputs: map[string][]string{}, optional: map[[2]string]bool{}, live: map[string]*inhabitant{},
			}
			w.populate()
			test(w)
		}, func(config *dependency.EngineConfig) {
			config.ErrorDelay, config.BackoffFactor, config.MaxDelay = time.Second, 1.5, 10*time.Second
			config.BounceDelay = time.Duration(seed%2) * bounceDelay
		})
	}
}

func (w *world) populate() {
	size := 2 + w.roll(14)
	for i := range size {
		name := strconv.Itoa(i)
		w.inputs[name] = nil
		for range min(i, w.roll(4)) {
			input := strconv.Itoa(w.roll(i))
			w.inputs[name] = append(w.inputs[name], input)
			w.optional[[2]string{name, input}] = w.roll(3) == 0
		}
	}
	for _, i := range w.random.Perm(size) {
		w.admit(strconv.Itoa(i))
		<-time.After(w.pause(20 * time.Millisecond))
	}
}

func (w *world) roll(n int) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.random.IntN(n)
}

func (w *world) pause(limit time.Duration) time.Duration {
	return limit * time.Duration(w.roll(4)) / 3
}

// fault picks one of n faults, or more often returns -1.
func (w *world) fault(n int) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.faults == 0 || w.random.IntN(3) > 0 {
		return -1
	}
	w.faults--
	return w.random.IntN(n)
}

func (w *world) sleep(d time.Duration) {
	select {
	case <-time.After(d):
	case <-w.ending:
	}
}

func (w *world) failf(format string, args ...any) {
	w.c.Errorf("seed %d: %s", w.seed, fmt.Sprintf(format, args...))
}

func (w *world) admit(name string) {
	w.c.Assert(w.Install(name, dependency.Manifold{
		Inputs: w.inputs[name],
		Start:  func(ctx dependency.Context) (worker.Worker, error) { return w.start(ctx, name) },
		Output: func(in worker.Worker, out any) error {
			if w.fault(4) == 0 {
				panic("in Output")
			}
			*out.(**inhabitant) = in.(*inhabitant)
			return nil
		},
		Filter: func(err error) error {
			if w.fault(4) == 0 {
				panic("in Filter")
			}
			return err
		},
	}), jc.ErrorIsNil)
}

func (w *world) start(ctx dependency.Context, name string) (worker.Worker, error) {
	self := &inhabitant{holds: map[string]*inhabitant{}}
	for _, input := range w.inputs[name] {
		var held *inhabitant
		if err := ctx.Get(input, &held); err != nil && (!errors.Is(err, dependency.ErrMissing) || !w.optional[[2]string{name, input}]) {
			return nil, err
		}
		self.holds[input] = held
	}
	switch w.fault(5) {
	case 0:
		return nil, errBoom
	case 1:
		panic("in Start")
	case 2:
		return nil, nil
	case 3:
		w.sleep(w.pause(time.Second))
	case 4:
		w.sleep(2 * stopTimeout)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.live[name] != nil {
		w.failf("%s has two live workers", name)
	}
	w.live[name] = self
	self.Worker = worker.Go(func(ctx context.Context) error { return w.inhabit(ctx, name) })
	return self, nil
}

func (w *world) inhabit(ctx context.Context, name string) error {
	defer func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.live, name)
	}()
	if fault := w.fault(3); fault >= 0 {
		select {
		case <-time.After(w.pause(3 * time.Second)):
		case <-ctx.Done():
		}
		return []error{errBoom, dependency.ErrBounce, dependency.ErrUninstall}[fault]
	}
	<-ctx.Done()
	w.checkStopOrder(name)
	if w.fault(3) == 0 {
		w.sleep(2 * stopTimeout)
	}
	w.sleep(w.pause(30 * time.Millisecond))
	return nil
}

func (w *world) checkStopOrder(killed string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for name := range w.live {
		if w.stopping && reachable(w.inputs, name)[killed] {
			w.failf("%s was killed before its dependent %s had stopped", killed, name)
		}
	}
}

// step lets some time pass, checks the report, and puts back whatever uninstalled itself.
func (w *world) step(d time.Duration) {
	synccheck.Advance(d)
	report := entries(w)
	for _, name := range slices.Sorted(maps.Keys(w.inputs)) {
		entry, installed := report[name].(fields)
		if !installed {
			w.admit(name)
			continue
		}
		if (entry["state"] == "started") != (entry["reason"] == nil) {
			w.failf("%s should have a reason exactly when it is not running: %v", name, entry)
		}
		if root, ok := entry["root-cause"].(string); ok && !reachable(w.inputs, name)[root] {
			w.failf("%s blames %s, which it does not depend on", name, root)
		}
	}
}

func (propertySuite) TestGraphSettlesAndThenStopsInOrder(c *gc.C) {
	withWorlds(c, func(w *world) {
		for range 20 {
			w.step(w.pause(time.Duration(1+w.roll(5000)) * time.Millisecond))
		}
		w.mu.Lock()
		w.faults = 0
		w.mu.Unlock()
		w.step(time.Hour)
		w.step(time.Hour)

		settled := w.Report()
		w.step(time.Hour)
		c.Check(w.Report(), jc.DeepEquals, settled)
		w.mu.Lock()
		for name, inputs := range w.inputs {
			for _, input := range inputs {
				if w.live[name] != nil && w.live[name].holds[input] != w.live[input] {
					w.failf("%s does not hold the current %s", name, input)
				}
			}
		}
		if len(w.live) != len(w.inputs) {
			w.failf("not every worker is running: %v", settled)
		}
		w.stopping = true
		w.mu.Unlock()
		workertest.CleanKill(c, w)
		c.Check(w.live, gc.HasLen, 0)
	})
}

func (propertySuite) TestKillAmidFaultsNamesEveryWorkerLeftRunning(c *gc.C) {
	withWorlds(c, func(w *world) {
		w.step(w.pause(3 * time.Second))
		err := worker.Stop(w)
		if err != nil && !errors.Is(err, worker.ErrStuck) {
			w.failf("unexpected result: %v", err)
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		for name := range w.live {
			if !strings.Contains(fmt.Sprint(err), strconv.Quote(name)) {
				w.failf("%s is still running, but the result is: %v", name, err)
			}
		}
	})
}
