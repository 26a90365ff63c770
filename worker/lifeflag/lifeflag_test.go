package lifeflag_test

import (
	"context"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/dependency"
	dt "github.com/grigri-dev/grigri/dependency/testing"
	"github.com/grigri-dev/grigri/worker"
	"github.com/grigri-dev/grigri/worker/lifeflag"
	"github.com/grigri-dev/grigri/worker/workertest"
)

type lifeflagSuite struct{}

var _ = gc.Suite(lifeflagSuite{})

// entity's watch delivers each life.Value sent to it, and ends with any error.
type entity chan any

func newEntity(events ...any) entity {
	e := make(entity, 5)
	for _, event := range events {
		e <- event
	}
	return e
}

func (e entity) watch(ctx context.Context, changed func(life.Value) error) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case event := <-e:
			value, ok := event.(life.Value)
			if !ok {
				err, _ := event.(error)
				return err
			}
			if err := changed(value); err != nil {
				return errors.Trace(err)
			}
		}
	}
}

func (e entity) manifold() dependency.Manifold {
	return lifeflag.Manifold(lifeflag.ManifoldConfig{
		NewWatch: func(dependency.Context) (lifeflag.Watch, error) { return e.watch, nil },
		Result:   life.IsNotDead,
	})
}

func (e entity) start(c *gc.C, want bool) worker.Worker {
	w, err := e.manifold().Start(dt.StubContext(nil, nil))
	c.Assert(err, jc.ErrorIsNil)
	var flag engine.Flag
	c.Assert(e.manifold().Output(w, &flag), jc.ErrorIsNil)
	c.Check(flag.Check(), gc.Equals, want)
	return w
}

func (lifeflagSuite) TestEndsOnlyWhenTheAnswerChanges(c *gc.C) {
	bubbles.Run(func() {
		e := newEntity(life.Alive, life.Dying)
		w := e.start(c, true)
		workertest.CheckAlive(c, w)
		e <- life.Dead
		c.Check(w.Wait(), gc.Equals, lifeflag.ErrValueChanged)
		c.Check(e.manifold().Filter(w.Wait()), gc.Equals, dependency.ErrBounce)
		workertest.CleanKill(c, newEntity(life.Dead).start(c, false))
	})
}

func (lifeflagSuite) TestWatchFailsBeforeOrAfterTheFirstValue(c *gc.C) {
	for want, failure := range map[string]error{
		lifeflag.ErrNotFound.Error():         errors.NotFoundf("model"),
		"cannot watch life: boom":            errors.New("boom"),
		"cannot watch life: the watch ended": nil,
	} {
		bubbles.Run(func() {
			_, err := newEntity(failure).manifold().Start(dt.StubContext(nil, nil))
			c.Check(err, gc.ErrorMatches, want)
			c.Check(newEntity(life.Alive, failure).start(c, true).Wait(), gc.ErrorMatches, want)
		})
	}
}

func (lifeflagSuite) TestAbortEndsTheFirstRead(c *gc.C) {
	bubbles.Run(func() {
		abort := make(chan struct{})
		close(abort)
		_, err := newEntity().manifold().Start(dt.StubContext(abort, nil))
		c.Check(errors.Is(err, context.Canceled), jc.IsTrue)
	})
}
