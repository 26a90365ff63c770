package state_test

import (
	"strings"
	"time"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/status"
)

type modelSuite struct{ fixture }

var _ = gc.Suite(&modelSuite{})

func (s *modelSuite) lives(c *gc.C) map[string]life.Value {
	lives := make(map[string]life.Value)
	s.global(c, func(v state.View) {
		for _, model := range v.Models() {
			lives[model.Name] = model.Life
		}
	})
	return lives
}

func (s *modelSuite) TestInitialize(c *gc.C) {
	c.Check(s.lives(c), jc.DeepEquals, map[string]life.Value{"controller": life.Alive, "default": life.Alive})
	s.global(c, func(v state.View) {
		c.Check(v.APIAddresses(), jc.DeepEquals, []string{"127.0.0.1:17070"})
		machine := must(must(v.In(must(v.Controller())(c).ModelUUID))(c).Machine("0"))(c)
		c.Check(machine.IsController, jc.IsTrue)
		c.Check(machine.Instance, jc.DeepEquals, statetest.Instance("0"))
	})
	s.refused(c, errors.AlreadyExists, ".*already bootstrapped", func() error { return s.State.Initialize(s.ctx, statetest.Args()) })
}

func (s *modelSuite) TestAddModel(c *gc.C) {
	model := must(s.State.AddModel(s.ctx, state.ModelArgs{Name: "dev", Owner: "admin"}))(c)
	c.Check(model.AgentVersion, gc.Equals, version.Current())
	c.Check(statetest.Read(c, s.State.Model(model.UUID), state.ModelView.Model), jc.DeepEquals, model)

	for _, test := range []struct {
		args    state.ModelArgs
		kind    error
		pattern string
	}{
		{state.ModelArgs{Name: "dev", Owner: "admin"}, errors.AlreadyExists, `cannot add model "dev": model already exists\nChoose.*`},
		{state.ModelArgs{Name: "Dev", Owner: "admin"}, errors.NotValid, ".*only lowercase.*"},
		{state.ModelArgs{Name: strings.Repeat("a", 201), Owner: "admin"}, errors.NotValid, ".*at most 200 characters"},
		{state.ModelArgs{Name: "qa", Owner: "bob"}, errors.NotFound, `.*user "bob" not found`},
		{state.ModelArgs{Name: "qa", Owner: "admin", UUID: model.UUID}, errors.AlreadyExists, ".*is taken"},
		{state.ModelArgs{Name: "qa", Owner: "admin", UUID: model.UUID + "/x"}, errors.NotValid, ".*is not a UUID"},
	} {
		s.refused(c, test.kind, test.pattern, func() error { return errorOf(s.State.AddModel(s.ctx, test.args)) })
	}
}

func (s *modelSuite) TestConfigFallsBackOnWhatItInherited(c *gc.C) {
	const key = config.UpdateStatusHookIntervalKey
	s.reopen(c, func(args *state.InitializeArgs) {
		args.Controller.ModelDefaults = must(config.New(map[string]string{key: "7m"}))(c)
	})
	interval := func() time.Duration {
		return statetest.Read(c, s.Model, state.ModelView.Config).UpdateStatusHookInterval()
	}
	c.Check(interval(), gc.Equals, 7*time.Minute)
	ok(c, s.Model.UpdateConfig(s.ctx, map[string]any{key: "2m"}, nil))
	c.Check(interval(), gc.Equals, 2*time.Minute)
	s.refused(c, errors.NotValid, ".*"+key+".*", func() error { return s.Model.UpdateConfig(s.ctx, map[string]any{"other": 1, key: "soon"}, nil) })
	ok(c, s.Model.UpdateConfig(s.ctx, nil, []string{key}))
	c.Check(interval(), gc.Equals, 7*time.Minute)
}

func (s *modelSuite) TestDestroyWaitsForAgents(c *gc.C) {
	statetest.Deploy(c, s.Model, dbCharm(), 1)
	statetest.AddMachine(c, s.Model)
	s.refused(c, state.ErrTooEarly, ".*it is alive", func() error { return s.Model.MarkDead(s.ctx) })

	ok(c, s.Model.Destroy(s.ctx, gently))
	c.Check(s.snapshot(c, "db/0").Life, gc.Equals, life.Dying)
	const dying = `.*model "default" is being destroyed`
	s.refused(c, state.ErrNotAlive, dying, func() error { return errorOf(s.Model.AddMachine(s.ctx, state.MachineArgs{})) })
	s.refused(c, state.ErrNotAlive, dying, func() error { return errorOf(s.Model.AddUnits(s.ctx, "db", 1, nil)) })

	c.Check(s.clean(c), gc.Equals, time.Duration(0))
	c.Check(s.overview(c).Status, jc.DeepEquals,
		status.Info{Status: status.Destroying, Message: "waiting for 1 application, 2 machines", Since: s.clock.Now()})
	c.Check(s.machineLife(c, "0"), gc.Equals, life.Alive)
	c.Check(s.machineLife(c, "1"), gc.Equals, life.Dying)
	s.finishUnit(c, "db/0")
	s.finishMachine(c, "0")
	s.refused(c, state.ErrModelNotEmpty, ".*it still has 1 machine", func() error { return s.Model.MarkDead(s.ctx) })
	s.refused(c, state.ErrTooEarly, ".*it is dying", func() error { return s.Model.Remove(s.ctx) })
	s.finishMachine(c, "1")

	ok(c, s.Model.MarkDead(s.ctx))
	ok(c, s.Model.Remove(s.ctx))
	c.Check(s.dump(c, "model/"+statetest.ModelUUID), gc.HasLen, 0)
	failsWith(c, s.Model.Destroy(s.ctx, gently), state.ErrModelNotFound, ".*unknown model: .*")
	failsWith(c, s.Model.Destroy(s.ctx, gently), errors.NotFound, ".*")
}

func (s *modelSuite) TestForcedDestroyNeedsNoAgents(c *gc.C) {
	s.related(c)
	ok(c, s.Model.Destroy(s.ctx, inMinute))
	c.Check(s.clean(c), gc.Equals, time.Minute)
	c.Check(s.unitLife(c, "db/0"), gc.Equals, life.Dying)

	s.clock.Advance(time.Minute)
	s.clean(c)
	c.Check(statetest.Read(c, s.Model, state.ModelView.Remaining), gc.Equals, state.Remaining{Machines: 3})
	for _, machine := range s.overview(c).Machines {
		c.Check(machine.Life, gc.Equals, life.Dead)
	}
}

func (s *modelSuite) TestDestroyController(c *gc.C) {
	controller := s.State.Model(statetest.ControllerModelUUID)
	s.refused(c, errors.Forbidden, ".*grigri destroy-controller.*", func() error { return controller.Destroy(s.ctx, forced) })
	statetest.AddMachine(c, s.Model)
	s.refused(c, state.ErrHasHostedModels, ".* in model admin/default\n.*--destroy-all-models.", func() error {
		return s.State.DestroyController(s.ctx, false, gently)
	})

	ok(c, s.State.DestroyController(s.ctx, true, gently))
	c.Check(s.lives(c), jc.DeepEquals, map[string]life.Value{"controller": life.Dying, "default": life.Dying})
	s.refused(c, state.ErrNotAlive, ".*the controller is being destroyed", func() error {
		return errorOf(s.State.AddModel(s.ctx, state.ModelArgs{Name: "late", Owner: "admin"}))
	})

	// Asking again, with force, reaches the models that are already dying.
	ok(c, s.State.DestroyController(s.ctx, false, forced))
	s.clean(c)
	c.Check(s.machineLife(c, "0"), gc.Equals, life.Dead)
	must(controller.RunCleanups(s.ctx))(c)
	s.refused(c, state.ErrModelNotEmpty, ".*1 hosted model", func() error { return controller.MarkDead(s.ctx) })
	s.finishMachine(c, "0")
	ok(c, s.Model.MarkDead(s.ctx))
	ok(c, s.Model.Remove(s.ctx))

	ok(c, controller.MarkDead(s.ctx))
	s.refused(c, errors.Forbidden, ".*the controller's own", func() error { return controller.Remove(s.ctx) })
	c.Check(statetest.Read(c, controller, state.ModelView.Machines)[0].Life, gc.Equals, life.Alive)
}

func (s *modelSuite) TestEmptyModelsDoNotHoldUpTheController(c *gc.C) {
	ok(c, s.State.DestroyController(s.ctx, false, gently))
	c.Check(s.lives(c)["default"], gc.Equals, life.Dying)
}

func (s *modelSuite) TestDryRunsChangeNothing(c *gc.C) {
	s.related(c)
	dry := state.Removal{Force: true, DryRun: true}
	s.unchanged(c, func() {
		ok(c, s.Model.DestroyUnit(s.ctx, "web/0", dry))
		ok(c, s.Model.DestroyRelation(s.ctx, dbID, dry))
		c.Check(must(s.Model.DestroyApplication(s.ctx, "web", dry))(c), jc.DeepEquals, []string{"web/0", "web/1"})
		c.Check(must(s.Model.DestroyMachine(s.ctx, "2", dry))(c), jc.DeepEquals, []string{"db/0"})
		ok(c, s.Model.Destroy(s.ctx, dry))
		ok(c, s.State.DestroyController(s.ctx, true, dry))
	})
}

func (s *modelSuite) TestFencedWritesNeedTheLease(c *gc.C) {
	addAs := func(holder string) func() error {
		return func() error { return errorOf(s.Model.Fenced(holder).AddMachine(s.ctx, state.MachineArgs{})) }
	}
	const refusal = ".* is not responsible for the model"
	first, second := s.Model.Responsibility("machine-0"), s.Model.Responsibility("machine-1")
	s.refused(c, state.ErrNotResponsible, refusal, addAs("machine-0"))

	c.Check(must(first.Claim(s.ctx, state.MaxLease))(c), jc.IsTrue)
	c.Check(must(second.Claim(s.ctx, state.MaxLease))(c), jc.IsFalse)
	vacant := func(l state.Lease) bool {
		return statetest.Read(c, s.Model, func(v state.ModelView) bool { return l.Vacant(v.View) })
	}
	c.Check(vacant(first), jc.IsTrue)
	ok(c, second.Release(s.ctx))
	ok(c, addAs("machine-0")())
	s.refused(c, state.ErrNotResponsible, refusal, addAs("machine-1"))

	c.Check(vacant(second), jc.IsFalse)
	ok(c, first.Release(s.ctx))
	c.Check(vacant(second), jc.IsTrue)
	s.refused(c, state.ErrNotResponsible, refusal, addAs("machine-0"))
	failsWith(c, errorOf(second.Claim(s.ctx, time.Hour)), errors.NotValid, ".*at most 5m0s")
}
