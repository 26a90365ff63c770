package facade_test

import (
	"context"
	"testing"

	"github.com/juju/errors"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/store"
)

func Test(t *testing.T) { gc.TestingT(t) }

type facadeSuite struct{}

var _ = gc.Suite(facadeSuite{})

func nop(context.Context, *facade.Context) error { return nil }

func (facadeSuite) TestTheDefaultIsNobody(c *gc.C) {
	r := facade.NewRegistry()
	facade.Trigger(r.Facade("F", facade.OnController, 1), "M", 0, nop)
	everything := &facade.Context{Caller: facade.Caller{Roles: ^facade.Role(0)}}
	_, err := r.Call(context.Background(), everything, "F", 1, "M", nil)
	c.Check(err, gc.Equals, facade.ErrPermission)
	c.Check(r.Offered(everything), gc.HasLen, 0)
}

func (facadeSuite) TestASecondRegistrationCannotReplaceACheck(c *gc.C) {
	r := facade.NewRegistry()
	f := r.Facade("F", facade.OnModel, 1)
	facade.Trigger(f, "M", facade.Superuser, nop)
	c.Check(func() { facade.Trigger(f, "M", facade.User, nop) }, gc.PanicMatches, "method F.M is registered twice")
	c.Check(func() { r.Facade("F", facade.OnModel, 2) }, gc.PanicMatches, "facade F is registered twice")
}

func (facadeSuite) TestWireError(c *gc.C) {
	c.Check(facade.WireError(nil), gc.IsNil)
	for err, code := range map[error]string{
		errors.WithType(state.ErrModelNotFound, errors.NotFound): "model not found",

		state.ErrDead:           "dead",
		state.ErrNotLeader:      "not leader",
		state.ErrNotResponsible: "lease not held",
		store.ErrNoQuorum:       "no quorum",
		errors.NotValid:         "not valid",
		errors.New("plain"):     "",
	} {
		wire := facade.WireError(errors.Annotate(err, "cannot"))
		c.Check(wire.Code, gc.Equals, code)
		c.Check(wire.Message, gc.Equals, "cannot: "+err.Error())
	}
}
