package dependency_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/worker"
	"github.com/grigri-dev/grigri/worker/workertest"
)

type installSuite struct{}

var _ = gc.Suite(installSuite{})

func (installSuite) TestInvalidConfig(c *gc.C) {
	type config = dependency.EngineConfig
	for want, spoil := range map[string]func(*config){
		"IsFatal not specified":          func(c *config) { c.IsFatal = nil },
		"WorstError not specified":       func(c *config) { c.WorstError = nil },
		"ErrorDelay is negative":         func(c *config) { c.ErrorDelay = -1 },
		"BounceDelay is negative":        func(c *config) { c.BounceDelay = -1 },
		"BackoffFactor 0.9 must be >= 1": func(c *config) { c.BackoffFactor = 0.9 },
		"BackoffFactor NaN must be >= 1": func(c *config) { c.BackoffFactor = math.NaN() },
		"BackoffResetTime is negative":   func(c *config) { c.BackoffResetTime = -1 },
		"MaxDelay is negative":           func(c *config) { c.MaxDelay = -1 },
		"StopTimeout is negative":        func(c *config) { c.StopTimeout = -1 },
		"missing Clock not valid":        func(c *config) { c.Clock = nil },
		"missing Metrics not valid":      func(c *config) { c.Metrics = nil },
		"missing Logger not valid":       func(c *config) { c.Logger = nil },
	} {
		spoilt := validConfig()
		spoil(&spoilt)
		_, err := dependency.NewEngine(spoilt)
		c.Check(err, gc.ErrorMatches, "invalid config: "+want)
	}
}

func (installSuite) TestOrderDoesNotMatter(c *gc.C) {
	withRig(c, func(r *rig) {
		r.add("c", "b")
		r.add("b", "a")
		r.expect()
		r.add("a")
		r.expect("start a", "start b", "start c")
	})
}

func (installSuite) TestRefusals(c *gc.C) {
	withRig(c, func(r *rig) {
		r.add("a", "b?")
		r.add("b", "c?")
		c.Check(r.Install("a", fails(errBoom)), gc.ErrorMatches, `"a" manifold already installed`)
		c.Check(r.Install("c", dependency.Manifold{}), gc.ErrorMatches, `cannot install "c" manifold: it has no Start function`)
		c.Check(r.Install("c", fails(errBoom, "a")), gc.ErrorMatches,
			`cannot install "c" manifold: cycle detected at "c" \("c" needs "a" needs "b" needs "c"\)`)
		c.Check(r.Install("d", fails(errBoom, "d")), gc.ErrorMatches,
			`cannot install "d" manifold: cycle detected at "d" \("d" needs "d"\)`)
		c.Check(entries(r), gc.HasLen, 2)

		r.add("c")
		r.check("b", fields{"start-count": 2})
		r.Kill()
		c.Check(r.Install("e", fails(errBoom)), gc.ErrorMatches, "engine is shutting down")
	})
}

func (installSuite) TestSetIsInstalledWholeOrNotAtAll(c *gc.C) {
	withRig(c, func(r *rig) {
		r.add("z", "y")
		set := dependency.Manifolds{"x": r.probe("x").Manifold, "y": r.probe("y", "x", "z").Manifold}
		c.Check(dependency.Install(r.Engine, set), gc.ErrorMatches, `cannot install "y" manifold: cycle detected .*`)
		settle()
		r.expect()

		set["y"] = r.probe("y", "x").Manifold
		c.Check(dependency.Install(r.Engine, set), jc.ErrorIsNil)
		settle()
		r.expect("start x", "start y", "start z")
	})
}

type installerFunc func(name string) error

func (f installerFunc) Install(name string, _ dependency.Manifold) error { return f(name) }

func (installSuite) TestOtherInstallersGetInputsFirst(c *gc.C) {
	var order []string
	err := dependency.Install(installerFunc(func(name string) error {
		if order = append(order, name); name == "a" {
			return errBoom
		}
		return nil
	}), dependency.Manifolds{"a": {Inputs: []string{"c"}}, "b": {}, "c": {}})
	c.Check(errors.Is(err, errBoom), jc.IsTrue)
	c.Check(order, jc.DeepEquals, []string{"c", "a"})
}

func (installSuite) TestValidateAndCheckInputs(c *gc.C) {
	set := dependency.Manifolds{"api": {}, "a": {Inputs: []string{"api", "apu"}}, "b": {Inputs: []string{"A"}}}
	c.Check(dependency.Validate(set), jc.ErrorIsNil)
	c.Check(dependency.CheckInputs(set), gc.ErrorMatches,
		`no manifold provides "apu" \(an input of "a"\), "A" \(an input of "b"\)`)

	set["apu"], set["A"] = dependency.Manifold{Inputs: []string{"a"}}, dependency.Manifold{}
	c.Check(dependency.CheckInputs(set), jc.ErrorIsNil)
	c.Check(dependency.Validate(set), gc.ErrorMatches, `cycle detected at "a" .*`)
}

func (installSuite) TestCyclesAreRefusedExactly(c *gc.C) {
	for seed := range uint64(20) {
		withRig(c, func(r *rig) {
			const size = 60
			random := rand.New(rand.NewPCG(seed, 0))
			accepted := map[string][]string{}
			for _, i := range random.Perm(size) {
				name := strconv.Itoa(i)
				for range random.IntN(5) {
					accepted[name] = append(accepted[name], strconv.Itoa(random.IntN(size)))
				}
				cyclic := reachable(accepted, name)[name]
				err := r.Install(name, fails(dependency.ErrMissing, accepted[name]...))
				c.Assert(err != nil, gc.Equals, cyclic, gc.Commentf("seed %d, manifold %s: %v", seed, name, err))
				if cyclic {
					delete(accepted, name)
				}
			}
		})
	}
}

// Each manifold goes between the first and the latest, which halves the room for its rank.
func (installSuite) TestCyclesAreFoundHoweverTightlyManifoldsAreWedged(c *gc.C) {
	withRig(c, func(r *rig) {
		install := func(name string, inputs ...string) error {
			return r.Install(name, fails(dependency.ErrMissing, inputs...))
		}
		c.Assert(install("first"), jc.ErrorIsNil)
		for i := range 200 {
			c.Assert(install(strconv.Itoa(i), "first", strconv.Itoa(i+1), "loop"), jc.ErrorIsNil)
			c.Assert(install("loop", "0"), gc.ErrorMatches, ".* cycle detected .*")
			c.Assert(install(strconv.Itoa(i+1), "first", "0"), gc.ErrorMatches, ".* cycle detected .*")
		}
	})
}

// reachable returns the names that one or more edges lead to.
func reachable(edges map[string][]string, from string) map[string]bool {
	seen := map[string]bool{}
	for queue := slices.Clone(edges[from]); len(queue) > 0; queue = queue[1:] {
		if !seen[queue[0]] {
			seen[queue[0]] = true
			queue = append(queue, edges[queue[0]]...)
		}
	}
	return seen
}

func (installSuite) TestWorkerInstallsThroughSelfManifold(c *gc.C) {
	withRig(c, func(r *rig) {
		r.install("self", dependency.SelfManifold(r.Engine))
		r.install("parent", starts(func(ctx dependency.Context) (worker.Worker, error) {
			var installer dependency.Installer
			var reporter dependency.Reporter
			c.Check(ctx.Get("self", &installer), jc.ErrorIsNil)
			c.Check(ctx.Get("self", &reporter), jc.ErrorIsNil)
			c.Check(ctx.Get("self", new(int)), gc.ErrorMatches, `out should be a \*Installer or a \*Reporter; is .*`)
			c.Check(entries(reporter), gc.HasLen, 2)
			c.Check(installer.Install("child", r.probe("child").Manifold), jc.ErrorIsNil)
			return nil, dependency.ErrUninstall
		}, "self"))
		r.expect("start child")
		r.check("self", fields{"state": "started", "report": nil, "error": nil})
		workertest.CleanKill(c, r)
	})
}
