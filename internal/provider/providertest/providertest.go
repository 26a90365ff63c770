// Package providertest is the conformance suite: what package provider promises,
// checked in the same way against each real cloud.
//
// It bootstraps a real controller, and works in models that the controller does
// not know, so that no provisioner interferes.
package providertest

import (
	"context"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/internal/bootstrap"
	"github.com/grigri-dev/grigri/internal/provider"
	"github.com/grigri-dev/grigri/names"
)

const patience = 10 * time.Minute

// Target is a cloud to check.
type Target struct {
	// Provider opens the cloud from where the test runs.
	Provider provider.Provider
	// Args would bootstrap a controller there.
	Args bootstrap.Args
	// EnrolsOnly says that the cloud starts no instances of its own.
	EnrolsOnly bool
	// Footprint lists, by the cloud's own means, everything in it that Grigri could make or change.
	Footprint func() []string
}

// run is one pass over a Target.
type run struct {
	Target
	*gc.C
	ctx        context.Context
	controller bootstrap.Result
}

// Run checks a cloud, and leaves it as it found it.
func Run(c *gc.C, target Target) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	r := &run{Target: target, C: c, ctx: ctx}

	r.leavesNothing("An interrupted bootstrap", r.interruptBootstrap)
	r.leavesNothing("A controller's life", func() {
		var err error
		r.controller, err = bootstrap.Run(ctx, r.Args)
		r.Assert(err, jc.ErrorIsNil)
		defer r.destroyController()

		r.controllerOutlivesItsModel()
		r.leavesNothing("A refused start", r.refusals)
		if r.EnrolsOnly {
			return
		}
		r.leavesNothing("An instance's life", r.instanceLife)
		r.modelsAreApart()
	})
}

func (r *run) leavesNothing(what string, step func()) {
	r.Log(what)
	before := strings.Join(r.Footprint(), "\n")
	step()
	r.Check(strings.Join(r.Footprint(), "\n"), gc.Equals, before, gc.Commentf("%s left a trace", what))
}

// interruptBootstrap waits for the last step, when there is most to undo.
func (r *run) interruptBootstrap() {
	ctx, interrupt := context.WithCancel(r.ctx)
	defer interrupt()
	args := r.Args
	args.Progress = func(step string) {
		if strings.HasPrefix(step, "Waiting for the API") {
			interrupt()
		}
	}
	_, err := bootstrap.Run(ctx, args)
	r.Assert(errors.Is(err, context.Canceled), jc.IsTrue, gc.Commentf("%v", err))
}

func (r *run) destroyController() {
	for range 2 {
		r.Check(r.Provider.DestroyController(r.ctx, r.controller.Cloud, r.controller.ControllerUUID), jc.ErrorIsNil)
	}
	r.Check(r.login(), gc.NotNil)
}

func (r *run) login() error {
	conn, err := api.Open(r.ctx, api.Info{
		Addrs: r.controller.APIAddresses, CACert: r.controller.CACert, Tag: names.NewUserTag("admin"), Password: r.controller.AdminPassword,
	}, api.DialOpts{})
	if err == nil {
		_ = conn.Close()
	}
	return err
}

func (r *run) open(modelUUID string) model {
	settings, err := config.New(r.Args.ModelDefaults)
	r.Assert(err, jc.ErrorIsNil)
	environ, err := r.Provider.Open(provider.Spec{Cloud: r.controller.Cloud, ControllerUUID: r.controller.ControllerUUID, ModelUUID: modelUUID})
	r.Assert(err, jc.ErrorIsNil)
	// Whatever the cloud needs of the settings, it gets only after it is opened.
	r.Assert(environ.SetConfig(settings), jc.ErrorIsNil)
	return model{Environ: environ, run: r, uuid: modelUUID}
}

func (r *run) controllerOutlivesItsModel() {
	m := r.open(r.controller.ControllerModelUUID)
	r.Assert(m.Destroy(r.ctx), jc.ErrorIsNil)
	r.Check(r.login(), jc.ErrorIsNil)
	if !r.EnrolsOnly {
		r.Check(m.list(), gc.HasLen, 1)
	}
}

func (r *run) refusals() {
	m := r.open(uuid.NewString())
	for _, change := range []func(*provider.StartParams){
		func(args *provider.StartParams) { args.Placement = "zone=nowhere" },
		func(args *provider.StartParams) { args.Constraints.Arch = new("s390x") },
		func(args *provider.StartParams) {
			if !r.EnrolsOnly {
				args.Placement = "rack=7"
			}
		},
	} {
		args := m.params("0")
		change(&args)
		_, err := m.StartInstance(r.ctx, args)
		r.Check(errors.Is(err, errors.NotSupported), jc.IsTrue, gc.Commentf("%v", err))
	}
	r.Check(m.list(), gc.HasLen, 0)
	r.Check(m.StopInstance(r.ctx, provider.InstanceID(m.uuid, "0")), jc.ErrorIsNil)
	r.Check(m.Destroy(r.ctx), jc.ErrorIsNil)
}

func (r *run) instanceLife() {
	m := r.open(uuid.NewString())
	args := m.params("7")
	instance := m.start(args)
	r.Check(instance.ID, gc.Equals, provider.InstanceID(m.uuid, "7"))
	r.Check(instance.MachineID, gc.Equals, "7")
	r.Check(instance.Addresses, gc.Not(gc.HasLen), 0)
	r.Check(instance.Base, gc.Matches, `[a-z]+@[a-z0-9.]+`)
	r.Check(instance.Hardware, gc.Matches, `arch=\w+( [a-z-]+=\S+)*`)
	m.checkHas(instance)

	r.leavesNothing("Starting it again", func() { r.Check(m.start(args), jc.DeepEquals, instance) })
	r.Log("New credentials replace it.")
	m.checkHas(m.start(m.params("7")))

	for range 2 {
		r.Check(m.StopInstance(r.ctx, instance.ID), jc.ErrorIsNil)
	}
	m.checkHas()
	r.Check(m.Destroy(r.ctx), jc.ErrorIsNil)
}

// modelsAreApart leaves an instance running, for DestroyController to find.
func (r *run) modelsAreApart() {
	neighbour := r.open(uuid.NewString())
	kept := neighbour.start(neighbour.params("0"))
	r.leavesNothing("A model beside another", func() {
		m := r.open(uuid.NewString())
		m.checkHas(m.start(m.params("0")))
		r.Check(m.StopInstance(r.ctx, kept.ID), jc.ErrorIsNil)
		for range 2 {
			r.Check(m.Destroy(r.ctx), jc.ErrorIsNil)
		}
		m.checkHas()
	})
	neighbour.checkHas(kept)
}
