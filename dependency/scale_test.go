package dependency_test

import (
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/synccheck"
	"github.com/grigri-dev/grigri/worker"
	"github.com/grigri-dev/grigri/worker/workertest"
)

type scaleSuite struct{}

var _ = gc.Suite(scaleSuite{})

// shape gives the inputs of each of size manifolds, by number.
type shape struct {
	name   string
	inputs func(i, size int) []int
}

func shapes() []shape {
	return []shape{
		{"flat", func(int, int) []int { return nil }},
		{"star", func(i, _ int) []int { return []int{0}[:min(i, 1)] }},
		{"tree", func(i, _ int) []int { return []int{(i - 1) / 2}[:min(i, 1)] }},
		{"chain", func(i, _ int) []int { return []int{i - 1}[:min(i, 1)] }},
		{"mesh", func(i, _ int) []int { return []int{i - 1, i - 2, i / 2}[:min(i, 3)] }},
		{"funnel", func(i, size int) []int {
			if i < size-1 {
				return nil
			}
			return rand.New(rand.NewPCG(1, 0)).Perm(i)
		}},
	}
}

// crowd is a large set of manifolds that counts the calls of their Start.
type crowd struct {
	names      []string
	manifolds  dependency.Manifolds
	calls      atomic.Int64
	notStarted sync.WaitGroup
}

func newCrowd(s shape, size int, required bool) *crowd {
	cr := &crowd{manifolds: dependency.Manifolds{}}
	cr.notStarted.Add(size)
	for i := range size {
		var inputs []string
		for _, input := range s.inputs(i, size) {
			inputs = append(inputs, strconv.Itoa(input))
		}
		started := sync.OnceFunc(cr.notStarted.Done)
		cr.names = append(cr.names, strconv.Itoa(i))
		cr.manifolds[strconv.Itoa(i)] = starts(func(ctx dependency.Context) (worker.Worker, error) {
			cr.calls.Add(1)
			for _, input := range inputs {
				if err := ctx.Get(input, nil); err != nil && required {
					return nil, err
				}
			}
			started()
			return workertest.NewErrorWorker(nil), nil
		}, inputs...)
	}
	return cr
}

// Counting calls shows the growth without timing anything.
func (scaleSuite) TestRestartAtTheRootCostsAFewStartsPerManifold(c *gc.C) {
	const size = 300
	for _, s := range shapes() {
		for _, required := range []bool{true, false} {
			withRig(c, func(r *rig) {
				cr := newCrowd(s, size, required)
				root := r.probe("0")
				cr.manifolds["0"] = root.Manifold
				c.Assert(dependency.Install(r.Engine, cr.manifolds), jc.ErrorIsNil)
				synccheck.Advance(time.Minute)
				root.end(dependency.ErrBounce)
				synccheck.Advance(time.Minute)

				about := gc.Commentf("%s, required %v: %d calls", s.name, required, cr.calls.Load())
				c.Check(cr.calls.Load() <= 6*size, jc.IsTrue, about)
				for _, entry := range entries(r) {
					c.Assert(entry.(fields)["state"], gc.Equals, "started", about)
				}
			})
		}
	}
}

// BenchmarkStart times from the first install until every worker has started,
// with the manifolds installed as a set, or singly in a shuffled order. It also
// gives the CPU time, which other work on the machine disturbs less.
func BenchmarkStart(b *testing.B) {
	for _, how := range []string{"set", "singly"} {
		for _, s := range shapes() {
			for _, size := range []int{1000, 10000} {
				b.Run(fmt.Sprintf("%s/%s/%d", how, s.name, size), func(b *testing.B) {
					var cpu time.Duration
					for range b.N {
						cpu += startCrowd(b, s, size, how == "singly")
					}
					b.ReportMetric(float64(cpu)/float64(b.N), "cpu-ns/op")
				})
			}
		}
	}
}

func startCrowd(b *testing.B, s shape, size int, singly bool) (cpu time.Duration) {
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	used := func() time.Duration {
		var usage syscall.Rusage
		must(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	b.StopTimer()
	cr := newCrowd(s, size, true)
	order := rand.New(rand.NewPCG(2, 0)).Perm(size)
	config := validConfig()
	config.BounceDelay = 0 // or a chain would time nothing else
	engine, err := dependency.NewEngine(config)
	must(err)
	// Otherwise the smaller size would run in memory left warm by the run before.
	debug.FreeOSMemory()

	b.StartTimer()
	before := used()
	if singly {
		for _, i := range order {
			must(engine.Install(cr.names[i], cr.manifolds[cr.names[i]]))
		}
	} else {
		must(dependency.Install(engine, cr.manifolds))
	}
	cr.notStarted.Wait()
	cpu = used() - before
	b.StopTimer()
	must(worker.Stop(engine))
	return cpu
}
